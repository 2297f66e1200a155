"""A town with one row of each kind that a reviewer meets."""

import csv
from dataclasses import dataclass
from pathlib import Path

from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.settings import load_settings
from tests.drawing import Drawing

SCRIPT = "<script>document.title='taken'</script><img src=none onerror=alert()>"
ROWS = {
    "matched": "г. Тула, ул. Мира, 1",
    "probable": "г. Тула, ул. Мира, 3Б",
    "ambiguous": "г. Тула, ул. Мира, 5",
    "conflict": "г. Тула, ул. Мира, 7",
    "street": "г. Тула, ул. Мира, 99",
    "twin": "г Тула, улица Мира, дом 3б, кв. 4",
    "invalid": "",
    "marked": f"г. Тула, ул. Мира, 14, кв. {SCRIPT}",
}
AT = {name: position for position, name in enumerate(ROWS, 1)}


@dataclass(frozen=True)
class Town:
    map: Path
    ids: dict


def draw_town(path, probable_floors=9, second_five=True):
    town = Drawing()
    town.place("Тула", 0, 0, "city", size=4000)
    town.street("улица Мира", (-50, -20), (900, -20))
    ids = {
        "matched": town.house(0, 0, "улица Мира", "1", levels=5),
        "probable": town.house(60, 0, "улица Мира", "3", levels=probable_floors),
        "near five": town.house(120, 0, "улица Мира", "5", levels=2),
        "conflict": town.house(180, 0, "улица Мира", "7", levels=5),
        "marked": town.house(240, 0, "улица Мира", "14", {"name": SCRIPT}, levels=3),
        "unnumbered": town.house(60, 40, levels=16),
        "far five": town.house(700, 0, "улица Мира", "5" if second_five else "55", levels=12),
    }
    return Town(town.save(path), ids)


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return Path(path)


def write_list(path="list.csv", rows=ROWS):
    return write_rows(path, [("id", "адрес"), *rows.items()])


def write_register():
    return write_rows("register.csv", [("адрес", "этажей"), (ROWS["conflict"], 10)])


def run(town, path="list.csv", rows=ROWS):
    """The result's rows by id."""
    job = Job(write_list(path, rows), osm=[town.map], registers=[write_register()])
    return dict(zip(rows, run_list(job, load_settings()).published.result.to_dicts(), strict=True))
