"""Lookups keep their sources open, and still notice every change."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

import etazh
from etazh.pipeline.lookup import Geocoder
from etazh.settings import load_settings
from tests.drawing import Drawing


def drawn(levels, name="Тула", lat=54.2):
    drawing = Drawing(lat)
    drawing.place(name, 0, 0, "city")
    drawing.house(0, 0, "улица Мира", "1", levels=levels)
    return drawing


def floors(address="Тула, ул. Мира, 1", **options):
    return etazh.lookup(address, **options)["floors"]


def test_a_changed_map_register_setting_or_cache_is_noticed(home, monkeypatch):
    drawn(5).save("map.osm")
    register = Path("register.csv")
    register.write_text("адрес;этажность\nТула, ул. Мира, 1;7", encoding="utf-8")
    Path("etazh.toml").write_text('osm = ["map.osm"]')
    assert [floors(), floors()] == [5, 5]
    drawn(6).save("map.osm")
    assert floors() == 6
    monkeypatch.setenv("ETAZH_REGISTERS", '["register.csv"]')
    assert floors() == 7
    register.write_text("адрес;этажность\nТула, ул. Мира, 1;8", encoding="utf-8")
    assert floors() == 8
    shutil.rmtree(home)
    assert floors() == 8
    Path("etazh.toml").write_text('osm = ["map.osm"]\nmerge_order = ["osm"]')
    assert floors() == 6


def test_a_newly_indexed_map_and_a_downloaded_register_are_used(home):
    assert floors(osm=drawn(5).save("tula.osm")) == 5
    assert (floors(), floors("Омск, ул. Мира, 1")) == (5, None)
    floors(osm=drawn(9, "Омск", 55).save("omsk.osm"))
    assert floors("Омск, ул. Мира, 1") == 9
    (folder := home / "open_data/RU-TUL").mkdir(parents=True)
    (folder / "export.csv").write_text("address;floor_count_max\nг. Тула, ул. Мира, д. 1;12", encoding="utf-8")
    assert (floors(), floors(osm="tula.osm")) == (12, 5)


def test_one_address_a_batch_and_a_list_give_the_same_rows(example, town):
    listed = etazh.enrich(example, osm=town)
    addresses = pl.read_csv(example, infer_schema=False, separator=",").to_series(1).fill_null("").to_list()
    geocoder = Geocoder(load_settings(), [town])
    together = [found.worded(explain=True) for found in geocoder.look_up(addresses)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda address: etazh.lookup(address, osm=town, explain=True), addresses))
    assert together == alone
    shared = [name for name in together[0] if name in listed.columns[-26:]]
    assert [[row[name] for name in shared] for row in together] == list(map(list, listed.select(shared).rows()))
