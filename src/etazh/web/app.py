"""The dashboard as an ASGI application, and how its failures are answered."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from etazh.errors import EtazhError
from etazh.settings import Settings
from etazh.web import api, metrics, nominatim, pages
from etazh.web.access import HEALTH, AccessControl
from etazh.web.failures import NeedsConsent, as_refusal
from etazh.web.languages import language_of
from etazh.web.rendering import render
from etazh.web.state import AppState


def create_app(settings: Settings, own_host: str = "localhost") -> FastAPI:
    state = AppState(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        state.close()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="etazh", lifespan=lifespan, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.state.etazh = state
    for router in (api.router, nominatim.router, metrics.router, pages.router):
        app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which browsers refuse
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_api_route(HEALTH, _answer_health_check, methods=["GET", "HEAD"], include_in_schema=False)
    for failure in (EtazhError, HTTPException, RequestValidationError, sa.exc.OperationalError):
        app.add_exception_handler(failure, _answer_failure)
    app.add_middleware(AccessControl, web=settings.web, own_host=own_host)
    return app


async def _answer_health_check() -> Response:
    return PlainTextResponse("ok")


def _answer_failure(request: Request, error: Exception) -> Response:
    refusal = as_refusal(error)
    if request.url.path.startswith(("/api/", "/search", "/reverse")):
        consent = {"needs_consent": True} if isinstance(refusal, NeedsConsent) else {}
        return JSONResponse({"error": language_of(request).word(refusal.message), **consent}, refusal.status_code)
    return render(request, "error", refusal.status_code, message=refusal.message)
