"""Lists and lookups that give a ФИАС GUID or a cadastral number in place of an address."""

from pathlib import Path

import polars as pl
import pytest

import etazh

FIRST, THIRD, UNKNOWN = (f"0b1c2d3e-1111-4222-8333-44445555000{number}" for number in (1, 3, 9))
REGISTER = f"""address;houseguid;Кадастровый номер;floor_count_max;living_quarters_count;elevators_count
г. Тула, ул. Мира, д. 1;{FIRST};71:30:0010203:15;;60;0
г. Тула, ул. Мира, д. 3;{THIRD};71:30:0010203:99;9;72;2
Тула, Мира ул, 3;{THIRD};;9;;
г. Тула, ул. Мира, д. 5;;71:30:0010203:99;2;;
"""


@pytest.fixture
def sources(tula):
    Path("register.csv").write_text(REGISTER, encoding="utf-8")
    return {"osm": tula.save("tula.osm"), "register": "register.csv"}


def outcomes(text, **sources):
    Path("list.csv").write_text(text, encoding="utf-8")
    return etazh.enrich("list.csv", **sources).select("status", "floors").rows()


@pytest.mark.parametrize(
    "text",
    [
        f"ФИАС\n{FIRST}\n{THIRD.upper()}\n{UNKNOWN}",
        f"{FIRST}\n{{{THIRD}}}\n{UNKNOWN}",
        f"guid;Жителей\n{FIRST};10\n{THIRD};20\n{UNKNOWN};30",
        f"Кадастровый номер;Код ФИАС\n71:30:010203:15;\n;{THIRD}\n71:30:0010203:16;",
        f"Адрес\nТула, ул. Мира, 1\n{THIRD}\n71:30:0010203:16",
        f"Адрес;fias_id\nТула, ул. Мира, 1;{THIRD}\n;{THIRD}\n;{UNKNOWN}",
    ],
)
def test_an_id_finds_its_house_through_a_register(sources, text):
    assert outcomes(text, **sources) == [("matched", 5), ("matched", 9), ("not_found", None)]


def test_a_lists_own_uuids_are_not_taken_for_a_missing_address(sources):
    assert outcomes(f"uuid;Адрес\n{FIRST};Тула, ул. Мира, 3\n{THIRD};", **sources) == [
        ("matched", 9),
        ("invalid", None),
    ]


def test_a_lookup_by_id_gives_the_passport_or_says_why_not(sources):
    row = etazh.lookup(THIRD, add="passport", **sources)
    assert (row["address"], row["matched_address"], row["flats"], row["lifts"]) == (THIRD, "Тула, улица Мира, 3", 72, 2)
    assert (row["footprint_m2"], row["fias_id"], row["cadastral_number"]) == (240, THIRD, "71:30:0010203:99")
    assert row["attribution"] == "© OpenStreetMap contributors, ODbL; Фонд развития территорий"
    shared = etazh.lookup("71:30:0010203:99", **sources)
    assert (shared["status"], shared["floors"]) == ("ambiguous", None)
    assert "д. 3; г. Тула, ул. Мира, д. 5" in shared["note"]
    assert "only in a register" in etazh.lookup(THIRD, osm=sources["osm"])["note"]


def test_the_passport_is_stored_with_the_list_and_added_only_when_asked(sources, etazh):
    Path("list.csv").write_text("Адрес\nТула, ул. Мира, 3", encoding="utf-8")
    etazh("run", "list.csv", "--osm", sources["osm"], "--register", "register.csv", "-o", "plain.csv")
    Path("register.csv").unlink()
    etazh("export", "--add", "passport", "-o", "passport.csv")
    plain, passport = pl.read_csv("plain.csv"), pl.read_csv("passport.csv")
    assert passport.drop(plain.columns).row(0, named=True) == {
        **{"year_built": None, "flats": 72, "entrances": None, "lifts": 2, "walls": None, "footprint_m2": 240},
        **{"fias_id": THIRD, "cadastral_number": "71:30:0010203:99"},
    }


CADASTRE = """Кадастровый номер;Адрес;Назначение здания;Площадь, кв.м;Год завершения строительства;Этажность
71:30:1:10;Тула, ул. Мира, 3;Нежилое;20;1990;1
71:30:1:11;г. Тула, улица Мира, д. 3;Многоквартирный дом;2000;2005;10
71:30:1:12;Тула, ул. Мира, 1;Нежилое;25;1991;1
"""


def test_an_address_means_the_main_one_of_the_buildings_that_a_cadastral_list_has_there(run):
    rows = run(["Тула, Мира 3", "Тула, Мира 1"], CADASTRE, add="passport")
    assert [(row["floors"], row["floors_source"], row["year_built"], row["cadastral_number"]) for row in rows] == [
        (10, "register", 2005, "71:30:1:11"),
        (5, "osm", None, None),  # the list has only its shed
    ]


def test_a_sheds_number_does_not_get_the_house_that_has_its_address(run):
    rows = run(["71:30:1:10", "71:30:1:11", "71:30:1:12"], CADASTRE, add="passport")
    assert [(row["status"], row["floors_best"], row["year_built"], row["cadastral_number"]) for row in rows] == [
        ("probable", 1, 1990, "71:30:1:10"),
        ("matched", 10, 2005, "71:30:1:11"),
        ("probable", 1, 1991, "71:30:1:12"),
    ]
    assert "another building" in rows[0]["note"]
