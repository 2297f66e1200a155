"""Filling in the templates. Whatever is put into a page is escaped."""

import json
import re
from functools import cache

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from etazh.lanes.windows import local_time
from etazh.messages import Message
from etazh.model.fields import CHECKS, RESULT_FIELDS
from etazh.model.sources import OSM_CREDIT
from etazh.settings.durations import duration
from etazh.tables.results import ORIGIN
from etazh.web.charts import BANDS, band_of
from etazh.web.languages import COOKIE, PageLanguage, language_of
from etazh.web.list_names import list_title
from etazh.web.search import IN_WORDS

# Pages show these fields in places of their own, or not at all. Any other is listed under its label.
SHOWN_APART = {
    *("status", "score", "note", "lat", "lon", "point_source", "matched_address", "osm_id", "osm_tags", "updated_at"),
    "attribution",
    *(name for name in RESULT_FIELDS if name.startswith("floors")),
}


@cache
def _templates(code: str) -> jinja2.Environment:
    language = PageLanguage(code)
    loader = jinja2.PackageLoader("etazh.web")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: "" if value is None else language.word(value) if isinstance(value, Message) else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        zip=zip,
        _=language.text,
        language=code,
        cookie=COOKIE,
        bands=BANDS,
        sheet_of_origin=ORIGIN,
        attribution=OSM_CREDIT,
    )
    templates.globals["listed_fields"] = [
        *(name for name in (*RESULT_FIELDS, *(check.name for check in CHECKS)) if name not in SHOWN_APART),
        "attribution",
    ]
    templates.filters.update(
        field=language.field,
        label=language.label,
        number=language.number,
        share=language.share,
        duration=duration,
        band=band_of,
        tags=lambda text: json.loads(text or "{}"),
        title=list_title,
    )
    templates.tests["in_words"] = lambda address: re.search(IN_WORDS, address or "")
    return templates


def render(request: Request, page: str, status: int = 200, /, **values: object) -> HTMLResponse:
    state = request.app.state.etazh
    html = (
        _templates(language_of(request).code)
        .get_template(f"{page}.html")
        .render(
            {
                "web": state.settings.web,
                "active": state.runs.active,
                "listing": None,
                "when": lambda moment: f"{local_time(moment, state.settings):%d.%m.%Y %H:%M}",
                **values,
            }
        )
    )
    return HTMLResponse(html, status)
