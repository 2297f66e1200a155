import json
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
import shapely

import etazh as library
from tests.tables.saving import text_file


def test_a_russian_run_speaks_russian_and_its_result_runs_again(etazh, example, town):
    done = etazh("run", example, "--osm", town, "--lang", "ru", "-o", "ru.csv")
    assert "Результат: ru.csv" in done.stdout and "заголовок в строке 1" in done.stderr
    first = pl.read_csv("ru.csv", separator=";", infer_schema=False)
    assert {"Найден", "Под вопросом", "Нет адреса"} <= set(first["Статус"])
    assert (
        first["Пояснение"].count() and first["Пояснение"].drop_nulls().str.contains("^[а-яё«]|[а-яё]{4} [а-яё]").all()
    )
    etazh("--lang", "ru", "run", "ru.csv", "--osm", town, "-o", "again.csv")
    again = pl.read_csv("again.csv", separator=";", infer_schema=False)
    assert again.drop("Обновлено").equals(first.drop("Обновлено"))
    text_file('lang = "ru"', name="etazh.toml")
    assert "с этажностью" in etazh("stats").stdout
    assert "with floors" in etazh("stats", "--lang", "en").stdout
    assert "такого файла нет" in etazh("run", "нет.csv", "--lang", "ru", code=2).stderr


def test_export_chooses_rows_and_columns(etazh, example, town, database):
    whole = library.enrich(example, osm=town)
    flags = ("--status", "matched,probable", "--floors", "9-", "--in", "г. Липоборск", "--columns", "floors_best,id")
    etazh("export", *flags, "-o", "tall.xlsx")
    rows, summary = openpyxl.load_workbook("tall.xlsx").worksheets
    tall = whole.filter(
        pl.col("status").is_in(["matched", "probable"]), pl.col("floors_best") >= 9, settlement="Липоборск"
    )
    assert 0 < tall.height < whole.height
    assert list(rows.values) == [("floors_best", "id", "attribution"), *tall["floors_best", "id", "attribution"].rows()]
    assert ("rows", tall.height) in summary.values
    assert library.export(basis="stated").equals(whole.filter(floors_basis="stated"))
    assert library.export(status="Найден", basis="оценка").equals(
        whole.filter(status="matched", floors_basis="estimated")
    )
    assert library.export("none.csv", floors="100-").is_empty()
    with pytest.raises(library.BadInput, match='found in "Омск"'):
        library.export(place="Омск")


def test_outlines_take_the_place_of_points_in_a_run_an_export_and_a_frame(etazh, example, town):
    etazh("run", example, "--osm", town, "--add", "footprint,passport", "-o", "run.geojson")
    frame = library.export("export.geojson", add=["footprint", "passport"])
    assert Path("export.geojson").read_bytes() == Path("run.geojson").read_bytes()
    features = json.loads(Path("run.geojson").read_bytes())["features"]
    shapes = [feature["geometry"] and shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapes == shapely.from_wkb(frame["geometry"].to_list()).tolist()
    for shape, row in zip(shapes, frame.to_dicts(), strict=True):
        assert (shape is None) == (row["lat"] is None)
        assert shape is None or shape.intersects(shapely.Point(row["lon"], row["lat"]))
        assert not row["footprint_m2"] or shape.area > 0
    assert frame["footprint_m2"].count() > 10
    assert "needs a format with geometry" in etazh("run", example, "--osm", town, "--add", "footprint", code=2).stderr


def test_python_has_the_languages_the_groups_and_the_buildings(example, town):
    asked = pd.DataFrame({"адрес": ["Липоборск, ул. Горького, 3", "нет"]})
    found = library.enrich(asked, osm=town, lang="ru", add="footprint")
    assert (found["Этажей"][0], found["Статус"][0], found["Обновлено"].dt.year[0] > 2000) == (5, "Найден", True)
    assert shapely.from_wkb(found["geometry"][0]).area > 0
    tall = library.buildings("tall.gpkg", osm=town, place="Липоборск", floors="9-")
    assert tall["floors_best"].min() == 9 and tall["geometry"].null_count() == 0 and Path("tall.gpkg").exists()


def test_a_run_replaces_no_file_of_the_users_and_no_other_lists_result(etazh, example, town):
    mine = text_file("смета", name="out.csv")
    assert "--overwrite" in etazh("run", example, "--osm", town, "-o", mine, code=2).stderr
    assert mine.read_text(encoding="utf-8") == "смета"
    etazh("run", example, "--osm", town, "-o", mine, "--overwrite")
    twin = text_file("Липоборск, ул. Горького, 3", name="addresses.txt")
    results = [etazh("run", file, "--osm", town).stdout.rpartition("/")[2].strip() for file in (example, twin, example)]
    assert results == ["addresses.etazh.xlsx", "addresses.txt.etazh.xlsx", "addresses.etazh.xlsx"]
