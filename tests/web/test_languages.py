"""Russian and English."""

import re
from pathlib import Path

import jinja2
import pytest

import etazh.web
from etazh.atlas.purposes import PURPOSES
from etazh.pipeline.summary import STATUSES
from tests.review.town import AT
from tests.test_messages import arguments, entries


@pytest.mark.parametrize(
    ("accepted", "code"),
    [
        ("ru-RU,ru;q=0.9,en;q=0.8", "ru"),
        ("en-GB, ru;q=0.5", "en"),
        ("tt, en;q=0.3, RU;q=0.7", "ru"),
        ("ru;q=0, de", "en"),
        (";q=x,,", "en"),
    ],
)
def test_the_browser_chooses_unless_the_user_has(dashboard, accepted, code):
    client = dashboard()
    assert f'<html lang="{code}">' in client.get("/", headers={"Accept-Language": accepted}).text
    client.cookies.set("etazh_language", "ru")
    assert '<html lang="ru">' in client.get("/", headers={"Accept-Language": accepted}).text


def test_every_text_of_a_template_is_in_a_catalogue_and_gets_its_arguments():
    texts = {code: forms for name in ("web", "labels", "common") for (code, _), forms in entries("en", name).items()}
    for file in Path(etazh.web.__file__).parent.glob("templates/*.html"):
        for call in jinja2.Environment().parse(file.read_text(encoding="utf-8")).find_all(jinja2.nodes.Call):
            if getattr(call.node, "name", None) == "_" and isinstance(call.args[0], jinja2.nodes.Const):
                assert arguments(texts[call.args[0].value]) <= {given.key for given in call.kwargs}, call


def test_every_status_and_purpose_has_a_label():
    wanted = [*(f"status_{one}" for one in STATUSES), *(f"purpose_{one}" for one in PURPOSES)]
    assert {f"labels.{name}" for name in wanted} <= {code for code, _ in entries("ru", "labels")}


@pytest.mark.parametrize(
    "path",
    [
        *("/lists/1/rows?page=0", "/lists/1/rows?size=99999", "/lists/1/rows?floors=x", "/lists/x", "/lists/9"),
        *("/lists/1/rows?only=x", "/lists/1/rows?q=" + "я" * 301, "/lists/1/rows/99", "/runs/5", "/nowhere"),
    ],
    ids=lambda path: path[:30],
)
def test_a_bad_value_is_refused_in_russian(town, dashboard, path):
    reply = dashboard().get(path, headers={"Accept-Language": "ru"})
    reason = re.search(r'id="reason">(.*)</p>', reply.text)[1]
    assert reply.status_code in (404, 422)
    assert re.search("[а-я]{3}", reason) and not re.search("[a-z]+ [a-z]+", reason), reason


def test_the_cores_notes_and_refusals_are_shown_in_russian(town, dashboard):
    client = dashboard()
    client.headers["Accept-Language"] = "ru"
    for name in ("matched", "probable", "ambiguous", "street", "invalid"):
        page = client.get(f"/lists/1/rows/{AT[name]}").text
        text = re.sub(r"<[^>]*>", "|", page[page.index("<main") :])
        assert (
            re.findall(
                r"[a-z]+ [a-z]+|[a-z]+\.[a-z_]{3,}",
                text.replace("OpenStreetMap contributors", "").replace(f"id {name}", ""),
            )
            == []
        )
    refusal = client.post("/api/lists/1/rows/1/decision", json={"floors": "{0}"}).json()["error"]
    assert refusal == "этажность должна быть целым числом от 1 до 110, а не «{0}»"
