"""`--add address`: one spelling, the parts and a key for every readable row."""

import polars as pl
import pytest

from tests.drawing import Drawing

SPELT = {
    "г. Ростов-на-Дону, ул. 50 лет ВЛКСМ, 3": "Ростовская область, г. Ростов-на-Дону, улица 50 лет ВЛКСМ, д. 3",
    "Москва, 26 Бакинских Комиссаров ул, вл 3 стр 1": "г. Москва, улица 26 Бакинских Комиссаров, вл. 3, стр. 1",
    "спб невский пр-т 1 лит а": "г. Санкт-Петербург, Невский проспект, д. 1, лит. А",
    "Тверская обл, Бежецкий р-н, Ольховка д, дом № 9": "Тверская область, Бежецкий район, д. Ольховка, д. 9",
    "Тула, ул. Озерная, 99": "Тульская область, г. Тула, Озёрная улица, д. 99",
    "Москва, 3-й пр. Перова Поля, 5": "г. Москва, 3-й пр. Перова Поля, д. 5",
    "Москва, Северное Чертаново микрорайон, к. 810": "г. Москва, микрорайон Северное Чертаново, корп. 810",
    "г.Зеленоград, Прудная ул., д. 11": "г. Москва, г. Зеленоград, Прудная улица, д. 11",
    "Тула, Полевая ул, севернее д. 14": "Тульская область, г. Тула, Полевая улица, д. 14 (севернее)",
    "Тула, ул. Парковая 3-я": "Тульская область, г. Тула, 3-я Парковая улица",
}


@pytest.fixture
def cleaned(etazh, tmp_path):
    drawing = Drawing()
    drawing.place("Тула", 0, 0, "city")
    drawing.house(0, 0, "улица Максима Горького", "5А к2", levels=9)
    drawing.house(0, 90, "Озёрная улица", "14/9", {"addr:street2": "Липовая улица"})
    drawing.house(0, 190, "Озёрная улица", "3")
    extract = drawing.save(tmp_path / "town.osm")

    def run(addresses, *flags):
        pl.DataFrame({"Адрес": addresses}).write_csv("list.csv")
        etazh("run", "list.csv", "--osm", extract, "--add", "address", "-o", "out.csv", *flags)
        return pl.read_csv("out.csv", infer_schema=False, separator=";" if "ru" in flags else ",")

    return run


def test_every_readable_row_is_standardised(cleaned):
    found = ["300041, Тула г, Горького ул, дом № 5 а корп 2, кв. 17б", "тула м.горького 5ак2"]
    corner, absent = ["Тула, Озерная 14", "Тула, Липовая 9"], ["Орёл, Мира 7 кв 1", "г. Орел, ул. Мира, д. 7"]
    others = ["Орёл, ул. Мира, 7А", "Орёл, ул. Мира, 7, флигель", "???"]
    result = cleaned([*found, *corner, *absent, *others, *SPELT])
    assert result.select("^address_.*$").row(0) == (
        *("300041", "Тульская область", None, "г. Тула", "улица Максима Горького", "5А", "2", None, None, "17Б"),
    )
    spelt, keys = result["standard_address"].to_list(), result["building_key"].to_list()
    assert spelt[0] == spelt[1] == "Тульская область, г. Тула, улица Максима Горького, д. 5А, корп. 2"
    assert spelt[8:] == [None, *SPELT.values()]
    assert (keys[0], keys[2], keys[4]) == (keys[1], keys[3], keys[5])
    assert len(set(keys[:8])) == 5 and keys[8] is None and keys[-1] is None


def test_a_russian_result_with_the_parts_reads_back_and_exports(cleaned, etazh, tmp_path):
    first = cleaned(["Тула, ул. Горького, 5А к2"], "--lang", "ru")
    etazh("export", "--add", "address", "-o", "exported.csv")
    assert pl.read_csv("exported.csv")["address_korpus"].to_list() == [2]
    etazh("run", "out.csv", "--osm", "town.osm", "--add", "address", "--lang", "ru", "-o", "again.csv")
    assert pl.read_csv("again.csv", separator=";").columns == first.columns


def test_addresses_are_cleaned_with_no_map_or_register(etazh):
    pl.DataFrame({"Адрес": list(SPELT)[:3]}).write_csv("list.csv")
    etazh("run", "list.csv", "--no-osm", "--add", "address", "-o", "out.csv")
    assert pl.read_csv("out.csv")["standard_address"].to_list() == list(SPELT.values())[:3]
