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

from etazh.errors import BadInput, EtazhError
from etazh.settings import Settings
from etazh.web import api, metrics, pages
from etazh.web.desk import Desk
from etazh.web.guard import HEALTH, Guard
from etazh.web.languages import language_of
from etazh.web.rendering import render


def create_app(settings: Settings, own_host: str = "localhost") -> FastAPI:
    desk = Desk(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        desk.close()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="etazh", lifespan=lifespan, docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.state.desk = desk
    for router in (api.router, metrics.router, pages.router):
        app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which browsers refuse
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_api_route(HEALTH, _alive, methods=["GET", "HEAD"], include_in_schema=False)
    for failure in (EtazhError, HTTPException, RequestValidationError, sa.exc.OperationalError):
        app.add_exception_handler(failure, _failed)
    app.add_middleware(Guard, web=settings.web, own_host=own_host)
    return app


async def _alive() -> Response:
    return PlainTextResponse("ok")


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    elif isinstance(error, EtazhError):
        status, message = 400 if isinstance(error, BadInput) else 503, str(error)
    else:
        status, message = 503, "the database does not answer"
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": language_of(request).message(message)}, status)
    return render(request, "error", status, message=message)
