import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.atlas.purposes import PURPOSES, purpose_from_words
from etazh.atlas.tags import FACT_KEYS, describe
from etazh.messages import ENGLISH
from etazh.model.fields import MAX_FLOORS


@pytest.mark.parametrize(
    ("levels", "floors", "remark"),
    [
        ("9", 9, None),
        (" 09 ", 9, None),
        ("5.0", 5, None),
        ("5 этажей", 5, None),
        ("95", 95, None),
        ("5;9", 9, "5 to 9"),
        ("14;10", 14, "10 to 14"),
        ("2-3", 3, "2 to 3"),
        ("3, 4", 4, "3 to 4"),
        ("5,9", 9, "5 to 9"),
        ("2,5", 2, "counted as 2"),
        ("1.5", 1, "counted as 1"),
        ("0.5", 1, "counted as 1"),
        (">3", None, "no exact count"),
        ("3+", None, "no exact count"),
        ("5?", None, "no exact count"),
        ("много", None, "no exact count"),
        ("555", None, "implausible"),
        ("5;555", None, "implausible"),
        ("0", None, "implausible"),
        ("-1", None, "implausible"),
    ],
)
def test_levels_are_read_in_their_untidy_forms(levels, floors, remark):
    facts = describe({"building": "yes", "building:levels": levels})
    assert facts.floors == floors
    assert (remark in ENGLISH.note(facts.note) and levels in ENGLISH.note(facts.note)) if remark else facts.note is None


def test_roof_and_basement_levels_are_not_floors():
    assert describe({"building:levels": "5", "roof:levels": "1", "building:levels:underground": "2"}).floors == 5


def test_a_cottage_is_not_a_tower():
    assert describe({"building": "detached", "building:levels": "27"}).floors is None


@pytest.mark.parametrize(
    ("height", "metres"),
    [
        ("12", 12),
        ("12 m", 12),
        ("2m", 2),
        ("5,5", 5.5),
        ("15 м.", 15),
        ("15 метров", 15),
        ("100 ft", 30.48),
        ("30'", 9.14),
        ("30'6\"", 9.3),
        ("950 cm", 9.5),
        ("12;15", 15),
        ("0", None),
        ("-5", None),
        ("9000", None),
        ("high", None),
        ("5 floors", None),
    ],
)
def test_heights_are_read_in_any_unit(height, metres):
    assert describe({"building": "yes", "height": height}).height_m == metres


def test_a_height_too_low_for_the_floors_is_dropped():
    facts = describe({"building": "yes", "building:levels": "9", "height": "9"})
    assert (facts.floors, facts.height_m) == (9, None)
    assert "too low" in ENGLISH.note(facts.note)


@pytest.mark.parametrize(
    ("tags", "state"),
    [
        ({"building": "ruins"}, "a ruin"),
        ({"building": "apartments", "ruins": "yes"}, "a ruin"),
        ({"demolished:building": "house"}, "a ruin"),
        ({"building": "construction"}, "a building site"),
        ({"landuse": "construction"}, "a building site"),
        ({"building": "roof"}, "a roof"),
        ({"building:part": "roof"}, "a roof"),
    ],
)
def test_what_does_not_stand_has_no_floors(tags, state):
    facts = describe(tags | {"building:levels": "5", "height": "15"})
    assert (facts.standing, facts.floors, facts.height_m) == (False, None, None)
    assert state in ENGLISH.note(facts.note)


@pytest.mark.parametrize(
    ("tags", "purpose"),
    [
        ({"building": "yes"}, None),
        ({"building": "detached"}, "house"),
        ({"building": "yes", "amenity": "school"}, "school"),
        ({"building": "commercial", "shop": "bakery"}, "retail"),
        ({"building": "apartments", "shop": "bakery"}, "apartments"),
        ({"building": "apartments", "building:use": "residential"}, "apartments"),
        ({"building": "industrial", "building:use": "office"}, "office"),
        ({"building": "residential", "residential": "apartments"}, "apartments"),
        ({"building": "yes", "amenity": "atm"}, None),
        ({"building": "yes", "shop": "vacant"}, None),
    ],
)
def test_purpose_comes_from_the_most_telling_tag(tags, purpose):
    assert describe(tags).purpose == purpose


@pytest.mark.parametrize(
    ("words", "purpose"),
    [
        ("Жилой дом", "apartments"),
        ("Жилой дом с административными помещениями", "apartments"),
        ("Частный дом", "house"),
        ("Малоэтажный жилой дом", "residential"),
        ("Административное здание", "office"),
        ("Детский сад, ясли", "kindergarten"),
        ("Торгово-развлекательный центр", "retail"),
        ("Автотранспортное предприятие", None),
        ("Нежилое здание", None),
    ],
)
def test_purpose_from_russian_words(words, purpose):
    assert purpose_from_words(words) == purpose


@given(st.dictionaries(st.sampled_from(FACT_KEYS), st.text("0123456789٣²;,.-'\" mftэ>") | st.text()))
def test_any_tags_give_plausible_facts(tags):
    facts = describe(tags)
    assert facts.floors is None or 1 <= facts.floors <= MAX_FLOORS
    assert facts.height_m is None or 1 < facts.height_m < 600
    assert facts.purpose in (None, *PURPOSES)


def test_reading_tags_and_checking_a_file_import_nothing_heavy():
    code = "import sys, etazh.atlas.tags, etazh.atlas.osm.layers; print({'polars', 'osmium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
