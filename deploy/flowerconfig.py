"""Flower's settings. Flower serves /metrics to anyone, so that route is replaced by one that needs the login."""

from flower.urls import handlers
from flower.views.monitor import Metrics
from tornado.web import authenticated


class MetricsWithLogin(Metrics):
    get = authenticated(Metrics.get)


handlers.insert(0, ("/metrics", MetricsWithLogin))

read_only = True
purge_offline_workers = 600
