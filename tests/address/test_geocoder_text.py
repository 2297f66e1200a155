"""What a geocoder is sent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etazh.address.geocoder_text import geocoder_house, geocoder_text
from etazh.address.parser import parse


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("ул. Парковая 9-я", "9-я Парковая улица"),
        ("пер. 2 Обыденский", "2-й Обыденский переулок"),
        ("ул. Б. Покровская", "Большая Покровская улица"),
        ("пр-кт. Ленина", "проспект Ленина"),
        ("ш. Каширское", "Каширское шоссе"),
        ("ул. им. М.Горького", "улица Горького"),
        ("ул. Академика И.Н.Блохиной", "улица Академика Блохиной"),
        ("ул. Маршала И. Конева", "улица Маршала Конева"),
        ("ул. И. Франко", "улица Франко"),
        ("пл. Минина и Пожарского", "площадь Минина и Пожарского"),
        ("ул. 40 лет Октября", "улица 40 лет Октября"),
        ("ул. Окский Съезд", "Окский съезд"),
        ("ул. Сибирский тракт", "Сибирский тракт"),
        ("ул. Набережная", "Набережная улица"),
    ],
)
def test_a_street_is_spelt_as_maps_spell_it(written, sent):
    assert geocoder_text(parse(f"г. Тула, {written}, д. 5").where) == f"Тула, {sent}"


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("109029, Россия, г. Москва, ул. Талалихина, 8, кв. 4", "Москва, улица Талалихина"),
        ("обл. Тульская, р-н Ленинский, г. Тула, ул. Мира, 1", "Тульская область, Тула, улица Мира"),
        ("обл. Омская, р-н Омский, с. Троицкое, ул. Мира, 1", "Омская область, Омский район, Троицкое, улица Мира"),
        ("обл. Омская, р-н Омский, с. Троицкое, д. 1", "Омская область, Омский район, Троицкое"),
    ],
)
def test_places_lose_their_type_words_and_only_a_village_keeps_its_district(written, sent):
    assert geocoder_text(parse(written).where) == sent


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("д. 142, корп. 3, стр. 2", "142 к3 с2"),
        ("д. 15 / 14", "15/14"),
        ("д. 12, к. А", "12А"),
        ("д. 12, стр. Б", "12Б"),
        ("д. 12, к. А, стр. 1", "12А с1"),
        ("д. 12Б, к. А", "12Б кА"),
        ("д. 53, лит. А", "53 литА"),
    ],
)
def test_a_house_is_spelt_as_maps_spell_it(written, sent):
    assert geocoder_house(parse(f"г. Тула, ул. Мира, {written}").house) == sent


@given(
    st.lists(st.sampled_from(["ул.", "г.", "Тула", "и", "И.", "съезд", "им.", "1-я", "Б.", "мкр", ",", "Мира", "5"]))
)
def test_any_text_gives_a_line_with_no_empty_part(words):
    sent = geocoder_text(parse(" ".join(words)).where)
    assert not sent or all(part and part == part.strip() for part in sent.split(", "))
