"""Filling in the templates. Whatever is put into a page is escaped."""

import json
from functools import cache
from pathlib import PureWindowsPath

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from etazh.lanes.windows import local_time
from etazh.model.sources import OSM_CREDIT
from etazh.web.charts import BANDS, band_of
from etazh.web.languages import COOKIE, language, language_of


@cache
def _templates(code: str) -> jinja2.Environment:
    speech = language(code)
    loader = jinja2.PackageLoader("etazh.web")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: "" if value is None else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(zip=zip, _=speech.text, language=code, cookie=COOKIE, bands=BANDS, attribution=OSM_CREDIT)
    templates.filters.update(
        label=speech.label,
        message=speech.message,
        number=speech.number,
        share=speech.share,
        duration=speech.duration,
        band=band_of,
        tags=lambda text: json.loads(text or "{}"),
        title=lambda stored: PureWindowsPath(stored.name).name or stored.name,  # either kind of slash
    )
    return templates


def render(request: Request, page: str, status: int = 200, /, **values: object) -> HTMLResponse:
    desk = request.app.state.desk
    html = (
        _templates(language_of(request).code)
        .get_template(f"{page}.html")
        .render(
            {
                "web": desk.settings.web,
                "active": desk.runs.active,
                "listing": None,
                "when": lambda moment: f"{local_time(moment, desk.settings):%d.%m.%Y %H:%M}",
                **values,
            }
        )
    )
    return HTMLResponse(html, status)
