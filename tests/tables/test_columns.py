import polars as pl
import pytest

from etazh.errors import BadInput
from etazh.tables.options import ReadOptions
from etazh.tables.reading import from_frame
from tests.tables.saving import described, problems_of, read_text


def lines(text):
    return text.replace(" / ", "\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Дом;Корпус;Улица;Город / 5;2;ул. Мира;Тула", "Тула, ул. Мира, д. 5, корп. 2"),
        ("city;street;house_number;building;letter / Тула;Мира;7.0;1;А", "Тула, Мира, д. 7, стр. 1, лит. А"),
        ("city;street;building_number;house_number / Тула;Мира;2;7", "Тула, Мира, д. 7, стр. 2"),
        ("city,street,building / Тула,Мира,7", "Тула, Мира, д. 7"),
        ("city;address;building;block / Тула;ул. Мира;7А;2", "Тула, ул. Мира, д. 7А, корп. 2"),
        ("Город;Улица;Здание / Тула;Мира;д. 7", "Тула, Мира, д. 7"),
        ("address;building / Тула, ул. Мира, 7;2", "Тула, ул. Мира, 7, стр. 2"),
        ("city;street;building_number;housing / Тула;Мира;7;2", "Тула, Мира, д. 7, корп. 2"),
        ("Город;Улица;Дом;Дробь;Буква;Сооружение / Тула;Мира;7;2;А;3", "Тула, Мира, д. 7, дробь 2, А, соор. 3"),
        ("Город;Улица;Дом;Владение;Блок / Тула;Мира;;7;Б / Тула;Мира;5;;", "Тула, Мира, вл. 7, блок Б"),
        ("Город;Улица;Дом;Литера / Тула;Мира;7;А / Тула;Мира;7;", "Тула, Мира, д. 7, А"),
        ("Адрес;Владение;Сооружение / Тула, ул. Мира, 7;аренда;жилой дом", "Тула, ул. Мира, 7"),
        ("Город;Улица;№ дома;Корп. / Тула;Мира;д.5;-", "Тула, Мира, д.5"),
        ("Город;Улица;Дом;Корпус / Тула;Мира;5;0", "Тула, Мира, д. 5"),
        ("Город;Улица;Дом;Корпус / Тула;Мира;5;стр. 3", "Тула, Мира, д. 5, стр. 3"),
        ("Город;Тип улицы;Улица;Дом;Квартира / Тула;пер;Мира;5;12", "Тула, пер Мира, д. 5"),
        (
            "Область;Район;Нас. пункт;Дом / Тульская;Щёкинский;Ольховка;9",
            "Тульская обл., Щёкинский р-н, Ольховка, д. 9",
        ),
        ("№;Город;Улица;Номер / 1;Тула;Мира;5", "Тула, Мира, д. 5"),
        ("Город;Улица / Тула;ул. Мира, 5", "Тула, ул. Мира, 5"),
        ("Город;Улица;Корпус / Тула;ул. Мира, 5;2", "Тула, ул. Мира, 5, корп. 2"),
        ("Город;Адрес;Дом / Тула;ул. Мира;5", "Тула, ул. Мира, д. 5"),
        ("Город;Адрес;Дом / Тула;ул. Мира;5 / Тула;ул. 8 Марта;6", "Тула, ул. Мира, д. 5"),
        ("Город;Адрес;Дом;Корпус / Тула;Микрорайон 3;5;2", "Тула, Микрорайон 3, д. 5, корп. 2"),
        ("Адрес;Корпус / Тула, ул. Мира, 5;2", "Тула, ул. Мира, 5, корп. 2"),
        ("Адрес;Корпус / Тула, ул. Мира, 5к2;2", "Тула, ул. Мира, 5к2"),
        ("Адрес;Дом;Корпус / Тула, ул. Мира, 5;5;2", "Тула, ул. Мира, 5, корп. 2"),
        ("Адрес;Улица;Дом / Тула, ул. Мира, д. 5;Мира;5", "Тула, ул. Мира, д. 5"),
        ("Город;Адрес / Орёл;г. Орел, ул. Мира, 5", "г. Орел, ул. Мира, 5"),
        ("Город;Адрес / Киров;ул. Кирова, 5", "Киров, ул. Кирова, 5"),
        ("Город;Адрес / Берёзовский;Берёзовский тракт, 5", "Берёзовский, Берёзовский тракт, 5"),
        ("Город;Адрес / Берёзовский;г Берёзовский ул Мира 5", "г Берёзовский ул Мира 5"),
        ("Регион;Адрес / Тульская область;Тула, Тульская ул., 5", "Тульская область, Тула, Тульская ул., 5"),
        ("Регион;Адрес / Центр-2;Тула, ул. Мира, 5", "Тула, ул. Мира, 5"),
        ("Юридический адрес;Фактический адрес / Орёл, ул. Мира, 1;Тула, ул. Мира, 5", "Тула, ул. Мира, 5"),
        ("Адрес электронной почты;Адрес магазина / a@example.org;Тула, ул. Мира, 5", "Тула, ул. Мира, 5"),
        ("Aдpec;Имя / Тула, ул. Мира, 5;Заря", "Тула, ул. Мира, 5"),
        ("Имя;Где / Магазин 12;Тула Мира 5", "Тула Мира 5"),
        ("Адрес (дом);Адрес (улица);Адрес (город) / 5;Мира;Тула", "Тула, Мира, д. 5"),
        ("Адрес;Строение / ул. Мира, 5;склад", "ул. Мира, 5"),
        ("address_1;address_2 / Тула;ул. Мира, 5", "Тула, ул. Мира, 5"),
        ("1;Тула, ул. Мира, 5;дом / 2;Тула, ул. Мира, 6;дом", "Тула, ул. Мира, 5"),
        ("1;Тула;Мира;5 / 2;Тула;Щорса;6", "Тула, Мира, д. 5"),
        ("9;5А;ул. Мира;г. Тула / 5;6;ул. Щорса;г. Тула", "г. Тула, ул. Мира, д. 5А"),
        ("Тула;ул. Мира;5;2 / Тула;ул. Мира;6; / Тула;ул. Мира;7;", "Тула, ул. Мира, д. 5, корп. 2"),
        ("Парк ул.;1;-я аллея, 3;Тула / Мира ул.;1;корп.2;Тула", "Тула, Парк ул., 1-я аллея, 3"),
    ],
)
def test_the_address_is_found_and_put_together(text, expected):
    assert read_text(lines(text)).addresses[0] == expected


@pytest.mark.parametrize(
    ("top", "names", "row"),
    [
        ("Список адресов на 1 мая /  / №;Адрес;Этажей", ["№", "Адрес", "Этажей"], 3),
        ("ООО Заря, г. Тула, ул. Щорса, 1;; / ;; / №;Адрес;Этажей", ["№", "Адрес", "Этажей"], 3),
        ("Дата;01.05.2024; / Город;Тула; / №;Адрес;Этажей", ["№", "Адрес", "Этажей"], 3),
        ("№;Адрес;Этажей / 1;2;3", ["№", "Адрес", "Этажей"], 1),
        ("№;Сведения; / ;Адрес;Этажей", ["№", "Адрес", "Этажей"], 2),
        ("ID;ADDRESS;NAME / Код;Адрес;Имя", ["ID", "ADDRESS", "NAME"], 1),
        ("№;Адрес;2024", ["№", "Адрес", "2024"], 1),
        ("Имя;Адрес;Имя", ["Имя", "Адрес", "Имя_3"], 1),
        (";Адрес;^.*$", ["column_1", "Адрес", "^.*$"], 1),
        ("Отчёт / Ключ;Куда;Сколько", ["Ключ", "Куда", "Сколько"], 2),
    ],
)
def test_the_header_is_found_under_titles_and_no_row_is_lost(top, names, row):
    table = read_text(lines(f"{top} / 1;Тула, ул. Мира, 4;5 / 2;Тула, ул. Мира, 6;9"))
    assert (table.own.columns, table.layout.header_row) == (names, row)
    assert table.addresses.to_list() == ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6"]


def test_a_name_that_spans_columns_goes_before_the_names_beneath_it():
    table = read_text(lines("Адрес;Этажность; / ;от;до / ул. Мира, 4;5;9"))
    assert table.own.to_dicts() == [{"Адрес": "ул. Мира, 4", "Этажность от": "5", "Этажность до": "9"}]


def test_a_header_may_split_the_address_on_its_second_row():
    table = read_text(lines("№;Адрес;;;Этажей / ;Город;Улица;Дом; / 1;Тула;Мира;4;5"))
    assert table.own.columns == ["№", "Город", "Улица", "Дом", "Этажей"]
    assert table.addresses.to_list() == ["Тула, Мира, д. 4"]


@pytest.mark.parametrize("first", ["Заря;нет адреса", "Заря;", "Заря;адрес уточняется", "Заря;Тула", "Заря;;новый"])
def test_a_first_row_with_a_bad_address_is_no_header(first):
    assert read_text(lines(f"Имя;Адрес; / {first} / Мак;Тула, ул. Мира, 6")).own["Имя"].to_list() == ["Заря", "Мак"]


def test_a_list_with_no_header_keeps_a_bad_first_row():
    table = read_text(lines("Тула / Тула, ул. Мира, 6 / Тула, ул. Мира, 8"))
    assert table.own.height == 3


@pytest.mark.parametrize(
    "first",
    ["Москва, Центр образования", "Москва, адрес уточняется", "Горки, дом культуры", "Тульская область, школа"],
)
@pytest.mark.parametrize("before", ["", "Заря;"])
def test_a_first_address_with_no_number_is_a_row_or_is_said_to_be_the_header(first, before):
    table = read_text(lines(f"{before}{first} / {before}Тула, ул. Мира, 6 / {before}Тула, ул. Мира, 8"))
    assert table.own.height == 3 or (before and first.startswith("Горки") and "taken for the" in described(table))


def test_a_header_that_names_nothing_is_quoted():
    table = read_text(lines("Центр образования / Тула, ул. Мира, 6 / Тула, ул. Мира, 8"))
    assert '"Центр образования" was taken for the header; if it is a row of the list' in described(table)


def test_a_named_building_column_is_the_house():
    table = read_text(lines("building;street / 7;ул. Мира"), address_columns=("building", "street"))
    assert table.addresses[0] == "ул. Мира, д. 7"


def test_a_header_repeated_on_each_page_is_flagged():
    table = read_text(lines("Улица;Дом / ул. Мира;4 / Улица;Дом / ул. Мира;6"))
    assert problems_of(table) == [None, "the row repeats the header", None]


@pytest.mark.parametrize(
    ("cell", "typed"),
    [("12.май", "12/5"), ("12-May", "12/5"), ("12.05.2024", "12/5"), ("45424", "12/5"), ("янв.50", "1/50")],
)
def test_a_house_number_saved_as_a_date_is_flagged(cell, typed):
    problems = problems_of(read_text(lines(f"Улица;Дом / ул. Мира;{cell} / ул. Мира;12/5 / ул. Мира;99.99")))
    assert problems[0].endswith(f"probably {typed}")
    assert problems.count(None) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Имя;Телефон / Анна;123", 'no address column was found among "Имя", "Телефон"'),
        ("name,qty / Товар 1,5 / Товар 2,7", "no address column"),
        ("Товар;Цена / Молоко, 1 л;50", "no address column"),
        ("Город;Улица / Тула;Мира", "no column of house numbers"),
        ("Адрес отправителя;Адрес получателя / ул. Мира, 4;ул. Щорса, 1", "could each hold an address"),
        ("5;9;ул. Мира / 7;2;ул. Щорса", "could each hold the house number"),
        ("id;адрес", "no rows"),
    ],
)
def test_where_it_cannot_tell_it_names_the_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(lines(text))


def test_named_columns_are_put_in_an_addresss_order():
    table = read_text(lines("5;9;ул. Мира;Тула / 7;2;ул. Щорса;Тула"), address_columns=(2, 3, 4))
    assert table.addresses[0] == "Тула, ул. Мира, д. 9"


def test_a_column_that_is_not_there_is_named():
    with pytest.raises(BadInput, match='no column "Куда"; the columns are "id", "адрес"'):
        read_text(lines("id;адрес / 1;ул. Мира, 4"), address_columns=("Куда",))


def test_a_frame_keeps_its_types_and_every_row():
    frame = pl.DataFrame({"id": [1, 2], "street": ["Мира", None], "house": [7.0, None], "*": [[1], []]})
    table = from_frame(frame, ReadOptions())
    assert table.own.to_dicts() == frame.to_dicts()
    assert (table.addresses.to_list(), table.ids.to_list()) == (["Мира, д. 7", None], ["1", "2"])
    assert from_frame(frame.clear()).addresses.is_empty()
