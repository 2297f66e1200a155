"""The dashboard: pages, a JSON API and metrics over the same core as the command line."""
