"""The spellings that people use, by kind, on one drawn map with a near miss beside each right house."""

import random

import pytest

from etazh.address.parser import parse
from tests.drawing import Drawing
from tests.match.conftest import mapped  # noqa: F401

STREETS = {
    "Липовая улица": "7; 7Б; 7 к2; 7 с3; 9 к1; 9 к2; 4; 4А; 11; 11 с2",
    "Садовая улица": "8",
    "Лесная улица": "8",
    "Лесной проезд": "8",
    "улица Крупской": "8",
    "улица Горького": "8",
    "улица Ленина": "8",
    "Большая Ямская улица": "8",
    "5-я Парковая улица": "8",
    "Октябрьская улица": "8",
    "Центральная улица": "8",
    "Советская улица": "8",
    "улица Победы": "8",
    "проспект Победы": "8",
    "Невский проспект": "8",
    "Тверской бульвар": "8",
    "Калужское шоссе": "8",
    "Южный проезд": "8",
    "Южный переулок": "8",
    "Южная улица": "8",
    "Дворцовая набережная": "8",
    "улица Лесной Проспект, Олимпийская Деревня": "8",
    "Лесной проспект": "8",
    "Набережная улица": "8",
    "Верхне-Волжская набережная": "8",
}
ELSEWHERE = {
    "Ольховка": ("village", 30_000),
    "СНТ Берёзка": ("allotments", 40_000),
    "СНТ Берёзка-2": ("allotments", 50_000),
}


@pytest.fixture(scope="module")
def town(mapped):  # noqa: F811
    drawing, ids = Drawing(), {}
    drawing.boundary("Тульская область", 4, 0, 0, 200_000)
    drawing.place("Тула", 0, 0, "city", size=20_000)
    for row, (street, numbers) in enumerate(STREETS.items()):
        for column, number in enumerate(numbers.split("; ")):
            ids[f"{street}, {number}"] = drawing.house(60 * column, 80 * row, street, number, levels=5)
    for name, (kind, x) in ELSEWHERE.items():
        drawing.place(name, x, 0, kind)
        for y, number in enumerate(("2", "15")):
            ids[f"{name}, {number}"] = drawing.house(x, 60 * y, None, number, {"addr:place": name})
    for y, (quarter, number) in enumerate((("6-й квартал", "4"), ("4-й квартал", "6"))):
        ids[f"{quarter}, {number}"] = drawing.house(-900, 300 * y, None, number, {"addr:place": quarter})
    return mapped(drawing), ids


def cases(table):
    """Each line is `house = address | address`."""
    lines = (line.split(" = ") for line in table.strip().splitlines())
    return [(address, house) for house, addresses in lines for address in addresses.split(" | ")]


SAME_HOUSE = """
Липовая улица, 7Б = Тула, ул. Липовая, дом 7''Б'' | Тула, ул. Липовая, 7 ""Б""
Липовая улица, 7Б = Тула, ул. Липовая, 7 „Б“ | Тула, Липовая, 7 <б>
Липовая улица, 7 с3 = Тула, ул. Липовая, д. 7, стр. N 3 | Тула, ул. Липовая, д. N7 стр. номер 3
Липовая улица, 7 с3 = Тула, ул. Липовая, 7 str3
Липовая улица, 7 с3 = Тула, ул. Липовая, 7s3 | Tula, Lipovaya str. 7 str. 3
Липовая улица, 7 к2 = Тула, ул. Липовая, 7, корп. No2 | Тула, ул. Липовая, 7 корп #2 | Тула, ул. Липовая, 7 korp. 2
Липовая улица, 7 к2 = 643,300000,71,,Тула г,,Липовая ул,7,2,21 | ,300000,Тульская обл,,Тула г,,Липовая ул,7,2,
Липовая улица, 7 к2 = Тула, ул. Липовая, д. 7 (дубль 1), к. 2 | g. Tula, ul. Lipovaya, d. 7, k. 2, kv. 5
Липовая улица, 7 = 300000,71,,Тула г,,Липовая ул,7,,21 | 71, Тульская обл., Тула, ул. Липовая, 7
Липовая улица, 7 = 300000, 71 г. Тула, Липовая, 7
Липовая улица, 7 = Тульская обл. (71), Тула, ул. Липовая, 7 | РФ, 71 - Тульская область, Тула, Липовая ул, дом 7
Липовая улица, 7 = Адрес доставки: г. Тула, ул. Липовая, 7 | Место нахождения: Тула, Липовая, 7
Липовая улица, 7 = Юр. адрес Тула, Липовая, 7
Липовая улица, 7 = Квартира 45 кв.м по адресу: г. Тула, ул. Липовая, 7 | Тула, адрес: ул. Липовая, 7
Липовая улица, 7 = Город: Тула, улица: Липовая, дом: 7, квартира: 5
Липовая улица, 7 = 300994, Тула, ГСП-4, ул. Липовая, д. 7 | 300005, Тула-5, ул. Липовая, 7
Липовая улица, 7 = г. Тула-5, ГСП, ул. Липовая, 7
Липовая улица, 7 = Тула, ст. м. Марьина Роща, ул. Липовая, д.7 | Тула, станция метро Речной Вокзал, ул. Липовая, 7
Липовая улица, 7 = г. Тула Тульской обл., ул. Липовая, 7 | г. Тула, Тульской области, ул. Липовая, 7
Липовая улица, 7 = в г. Туле, ул. Липовая, 7 | в Туле на Липовой улице, в доме 7 | дом 7 по ул. Липовой в г. Туле
Липовая улица, 7 = Тула, ул. Липовая, 7, Тула, ул. Липовая, 7 | Тула, ул. Липовая, 7; ул. Липовая, 7
Липовая улица, 7 = Lipovaya Ulitsa 7, Tula | Russia, Tula, Lipovaia ul., 7
Липовая улица, 7 = 7 Lipovaya Street, Tula | Тула, ul. Lipovaja, 7
Липовая улица, 7 = TULA, UL. LIPOVAYA, D. 7 | Tula region, Tula, Lipovaya st., 7, apt. 5
Липовая улица, 7 = Tul'skaya obl., Tula, Lipovaya 7
Липовая улица, 7 = Офис: г. Тула, ул. Липовая, 7, офис: 5 | Address: Tula, ulica Lipovaja 7 | ул. Липовая, 7 (Тула)
Липовая улица, 7 = Тула, ст.м. Парк Культуры ул. Липовая д.7 | Тула, м. Проспект Мира, ул. Липовая, 7
Липовая улица, 7 = Тула, ст. м. Улица 1905 года, ул. Липовая, 7 | Тула, ул. Липовая, 7, ст. м. Сокол
Липовая улица, 7Б = Тула, ул. Липовая, д. 7 " Б "
Набережная улица, 8 = Тула, на Набережной улице, 8
Верхне-Волжская набережная, 8 = Тула, на Верхне-Волжской набережной, 8
СНТ Берёзка-2, 15 = садовое товарищество Березка 2, 15
Липовая улица, 7Б = Tula, ul. Lipovaya, 7b
Садовая улица, 8 = Тула, по ул. Садовой, 8 | Тула, на Садовой, 8
Садовая улица, 8 = Тула, на Садовой ул., 8 | Тула, по улице Садовой, д. 8
Лесная улица, 8 = Тула, на Лесной улице, 8 | Тула, по ул. Лесной, 8
Лесной проезд, 8 = Тула, в Лесном проезде, 8 | Тула, по Лесному проезду, 8
улица Крупской, 8 = Тула, по ул. Крупской, 8 | Тула, на улице Крупской, 8
улица Горького, 8 = Тула, на улице Горького, 8 | Tula, ul. Gorkogo, 8 | Tula, ulitsa Gor'kogo 8
улица Ленина, 8 = 8 Lenin Street, Tula | Tula, Lenina str., 8
Большая Ямская улица, 8 = Тула, на Большой Ямской улице, 8 | Tula, Bolshaya Yamskaya ul., 8 | Тула, по Б. Ямской ул., 8
5-я Парковая улица, 8 = Тула, на 5-й Парковой улице, 8 | Tula, 5th Parkovaya Street, 8 | Tula, 5-ya Parkovaya ul., 8
Октябрьская улица, 8 = Tula, Oktyabrskaya ul., 8 | Tula, ul. Oktiabrskaia, 8
Центральная улица, 8 = Tula, Tsentralnaya ul., 8 | Tula, ul. Central'naja, 8
Советская улица, 8 = Tula, Sovetskaya ulitsa, 8
проспект Победы, 8 = Тула, на проспекте Победы, 8 | Тула, по пр-ту Победы 8
проспект Победы, 8 = Tula, prospekt Pobedy, 8 | Тула, ул. пр-т Победы, 8
Невский проспект, 8 = Тула, на Невском проспекте, 8 | Tula, Nevsky prospect 8
Невский проспект, 8 = Tula, Nevskiy pr., 8 | Тула, на Невском, 8
Тверской бульвар, 8 = Тула, на Тверском бульваре, 8 | Tula, Tverskoy bulvar, 8 | Tula, Tverskoi blvd, 8
Калужское шоссе, 8 = Тула, по Калужскому шоссе, 8 | Tula, Kaluzhskoye shosse, 8
Дворцовая набережная, 8 = Тула, на Дворцовой набережной, 8 | Tula, Dvortsovaya nab., 8
Южный проезд, 8 = Тула, ул. Южный пр-д, д. 8 | Тула, ул. Южный пр., 8 | Tula, Yuzhny proezd, 8
Южный переулок, 8 = Тула, ул. пер. Южный, 8 | Тула, улица Южный переулок, 8 | Тула, Южный пер ул, 8
улица Лесной Проспект, Олимпийская Деревня, 8 = Тула, улица Лесной Проспект, Олимпийская Деревня, 8
6-й квартал, 4 = Тула г, 6 кв-л, дом № 4 | Тула, 6 кв-л, 4 | Тула, кв-л 6, 4
Ольховка, 15 = г с Ольховка, д. 15 | г. д. Ольховка, 15 | в деревне Ольховке, д. 15 | Тульской области, с. Ольховка, 15
СНТ Берёзка-2, 15 = тер. СНТ Березка 2, 15 | СНТ "Березка" № 2, 15 | Тульская обл., СНТ Березка-2, д. 15
СНТ Берёзка, 2 = СНТ Березка 2 | СНТ Березка, 2
"""

KNOWN_ROLES = [
    *("кв. 15", "кв.15а", "оф. № 3-1", "2 этаж", "2-й подъезд 5 этаж", "пом. 1-Н", "пом. IV, ком. 1, 2, 5-7", "а/я 12"),
    *("тел. 8 (4872) 12-34-56", "+7 910 123-45-67", "89101234567", "300041", "домофон 15к2345", "вход с торца"),
    *("Иванову И.И.", "(вход со двора)", "магазин 24 часа", "корп. -", "помещения №№ 2, 8-15", "комнаты с 1 по 17"),
]
GUESSED_HOUSE = """
Липовая улица, 7 к2 = д. 7, корп./стр. 2, кв. 15 | д. 7, корп/стр 2 | д.7, копр.2 | д. 7, корупс 2 | 7 корпуc2 к3
Липовая улица, 7 к2 = д. 7, корп. 2-126 | 7к2-41 | 7к2-5 | 7, 2, 21 | 7-2-21 | 7,2,21
Липовая улица, 7 с3 = д. 7, стороение 3 | 7 срт 3
Липовая улица, 11 с2 = д. 11, корп./стр. 2
Липовая улица, 7 = 7 красный 3 | 7, сектор Б
Липовая улица, 4А = строение №4а
Липовая улица, 7 = ГП-1, д. 7 | Б, д. 7 | (12), д. 7 | 7² | 7, корпус два | 7, кв. 5, 12 | 7 (бывш. 9) | 7, общежитие 2
"""


@pytest.mark.parametrize(("address", "house"), cases(SAME_HOUSE))
def test_a_spelling_finds_its_house(town, address, house):
    find, ids = town
    row = find(address)
    assert (row["status"], row["osm_id"]) == ("matched", ids[house]), row["note"]


@pytest.mark.parametrize(("number", "house"), cases(GUESSED_HOUSE))
def test_a_guess_about_the_number_is_only_probable(town, number, house):
    find, ids = town
    row = find(f"Тула, ул. Липовая, {number}")
    assert (row["status"], row["osm_id"], row["floors"]) == ("probable", ids[house], None), row["note"]


@pytest.mark.parametrize("addition", KNOWN_ROLES)
def test_numbers_with_a_known_role_leave_the_match(town, addition):
    find, ids = town
    row = find(f"Тула, ул. Липовая, 7, {addition}")
    assert (row["status"], row["osm_id"]) == ("matched", ids["Липовая улица, 7"]), row["note"]


@pytest.mark.parametrize(
    "address",
    [
        "Тула, ул. Лесной, 8",  # with no preposition, this may be the проезд under a wrong type
        "Тула, 12, ул. Липовая, д. 7",
        "77, Тула, ул. Липовая, 7",
        "Северный (Тула), ул. Липовая, 7",
        "Почтовый адрес ориентира: Тула, ул. Липовая, 7",
        "Ольховка: Тула, ул. Липовая, 7",
    ],
)
def test_what_is_not_explained_is_never_matched(town, address):
    assert town[0](address)["status"] != "matched"


@pytest.mark.parametrize("second", ["; ул. Садовая, 8", ", ул. Садовая, д. 8", " / Садовая ул. 8", "\nул. Садовая, 8"])
def test_a_second_address_is_quoted(town, second):
    find, ids = town
    row = find(f"Тула, ул. Липовая, 7{second}")
    assert (row["status"], row["osm_id"]) == ("probable", ids["Липовая улица, 7"])
    note = parse(f"Тула, ул. Липовая, 7{second}").house.doubt_note()
    assert note.code == "address.second_address" and note.arguments["text"] == second.strip(" ,;/\n")


def unknown_addition(chance):
    """A made-up word, with a number or a lone letter that nothing explains."""
    word = "".join(chance.choice("бвгджзлмнпрфцш") + chance.choice("аеиоуыэю") for _ in range(3)) + chance.choice(
        "бфцщ"
    )
    value = chance.choice([str(chance.randrange(1, 300)), chance.choice("БЕЖЗЛФбежзлф")])
    addition = chance.choice(
        ["{0} {1}", "{0}. {1}", "{0} № {1}", "{1} {0}", "{0}-{1}"][: 5 if value.isdecimal() else 3]
    )
    known = chance.choice(["", "", ", кв. 5", ", 2 этаж", " оф. 3"])
    return known + chance.choice([", {}", " {}", " ({})", "; {}"]).format(addition.format(word, value)), value


def test_an_unknown_word_with_a_number_always_loses_the_match(town):
    find, ids = town
    chance = random.Random(12)
    additions = [(house, *unknown_addition(chance)) for house in list(ids) * 30]
    addresses = [f"Тула, {house}{addition}" for house, addition, _ in additions]
    for (house, addition, value), row in zip(additions, find(addresses), strict=True):
        assert row["status"] != "matched", house + addition
        if "улица, " in house and house[-1].isdecimal():
            assert (row["status"], row["osm_id"]) == ("probable", ids[house]) and value in row["note"], house + addition


def test_an_unknown_word_after_a_real_address_is_quoted(real_data):
    lines = (real_data / "lists/kazan.csv").read_text(encoding="utf-8").splitlines()[1:]
    chance = random.Random(13)
    for address in chance.sample([line.strip('"') for line in lines if line.strip('"')[-1].isdecimal()], 300):
        addition, value = unknown_addition(chance)
        house, plain = parse(address + addition).house, parse(address).house
        assert house != plain, address + addition
        if house and house.without_doubt() == plain:
            assert value in house.doubt_note().arguments["text"], address + addition


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("МО, г. Пущино, ул. Липовая, 7", "RU-MOS"),
        ("М.О., г. Пущино, ул. Липовая, 7", "RU-MOS"),
        ("М.О. г. Пущино ул. Липовая 7", "RU-MOS"),
        ("г. Пущино МО, ул. Липовая, 7", "RU-MOS"),
        ("Санкт-Петербург, МО Автово, ул. Липовая, 7", "RU-SPE"),
        ("Екатеринбург, МО, ул. Липовая, 7", "RU-SVE"),
        ("с. Иглино Республики Башкортостан, ул. Мира, 1", "RU-BA"),
        ("г. Анапа Краснодарского края, ул. Мира, 1", "RU-KDA"),
        ("Тюменская обл., г. Сургут, пр-кт Ленина, 5", "RU-KHM"),
        ("Тюменская обл., ЯНАО, п. Ямбург, 5", "RU-YAN"),
        ("Тюменская обл., Пуровский р-н, п. Ханымей, ул. Мира, 5", "RU-YAN"),
        ("Ханты-Мансийский автономный округ, Тюменская обл., с. Нялинское, 5", "RU-KHM"),
        ("Архангельская обл., г. Нарьян-Мар, ул. Ленина, 5", "RU-NEN"),
        ("Тюменская обл., г. Ишим, ул. Ленина, 5", "RU-TYU"),
        ("Saint Petersburg, Nevsky pr., 1", "RU-SPE"),
        ("Nizhny Novgorod, ul. Minina, 1", "RU-NIZ"),
        ("в Нижнем Новгороде, на улице Минина, 1", "RU-NIZ"),
        ("Rostov-on-Don, Sadovaya st. 5", "RU-ROS"),
        ("г. Тула-5, ул. Липовая, 7", "RU-TUL"),
        ("г. Киров, ул. Ленина, 1", None),
    ],
)
def test_the_region_is_read(text, region):
    assert parse(text).where.region == region


def test_a_postal_zone_or_a_region_number_is_not_the_house():
    assert parse("Москва, К-9, ГСП-3, Липовая ул, 7").key == parse("Москва, Липовая ул, 7").key
    assert parse("50, г. Пущино, ул. Липовая, д. 7").house.key == "7?50"


def test_a_district_in_the_genitive_is_the_district():
    genitive = parse("Нижегородская обл., с. Линда Борского района, ул. Школьная, 5")
    assert genitive.key == parse("Нижегородская обл., Борский р-н, с. Линда, ул. Школьная, 5").key
