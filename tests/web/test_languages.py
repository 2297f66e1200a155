"""Russian and English."""

import re
from pathlib import Path

import pytest

import etazh.web
from etazh.atlas.tags import PURPOSES
from etazh.pipeline.summary import STATUSES
from etazh.web.languages import language
from tests.review.town import AT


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


def test_every_text_has_a_translation_with_as_many_values():
    folder, russian = Path(etazh.web.__file__).parent, language("ru")
    files = [*folder.glob("templates/*.html"), folder / "languages.py"]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    used = {text for _, text in re.findall(r"""(?:\b_|self\.text)\((["'])(.+?)\1""", source)}
    assert used == set(russian.texts)
    assert [text for text in used if text.count("{}") != russian.texts[text].count("{}")] == []
    assert {*STATUSES, *PURPOSES, *language("en").labels} <= set(russian.labels)


def test_the_cores_notes_and_refusals_are_shown_in_russian(town, dashboard):
    client = dashboard()
    client.headers["Accept-Language"] = "ru"
    for name in ("matched", "probable", "ambiguous", "street", "invalid"):
        explanation = client.get(f"/api/lists/1/rows/{AT[name]}").json()["explanation"]
        shown = language("ru").message(f"{explanation['why']}; {explanation['read_as'] or ''}")
        assert not re.search(r"[a-z]{2}", shown.replace("way/", "")), shown
    refusal = client.post("/api/lists/1/rows/1/decision", json={"floors": "{0}"}).json()["error"]
    assert refusal == "этажность должна быть целым числом от 1 до 110, а не «{0}»"


def test_an_unknown_message_stays_as_it_is():
    assert language("ru").message("a: b {0}; the file is empty") == "a: b {0}; файл пуст"
