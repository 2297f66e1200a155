import codecs
import csv
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from etazh.errors import BadInput
from etazh.tables.delimited import read_delimited
from etazh.tables.options import ReadOptions
from etazh.tables.reading import read_list
from tests.tables.saving import described, problems_of, read_text, text_file

many_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1251", "utf-16"])
@pytest.mark.parametrize("delimiter", ";\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_two_line_file_is_read_however_it_is_saved(encoding, delimiter, end):
    table = read_list(text_file(f"id{delimiter}адрес{end}007{delimiter}Тула, СНТ 'Заря', 5{end}", encoding))
    assert table.own.to_dicts() == [{"id": "007", "адрес": "Тула, СНТ 'Заря', 5"}]
    assert table.ids.to_list() == ["007"]


def test_utf16_with_no_byte_order_mark_asks_for_its_encoding():
    path = text_file("id;адрес\n1;Тула, ул. Мира, 4", "utf-16-le")
    with pytest.raises(BadInput, match="--encoding utf-16-le"):
        read_list(path)
    assert read_list(path, ReadOptions(encoding="utf-16-le")).ids.to_list() == ["1"]


STREETS = ["ул. Мира", "проспект Ленина", "пер. Щорса", "Садовая улица", "наб. реки Упы"]
LIST = "id;Адрес\n" + "".join(f"{at};Тула, {STREETS[at % 5]}, д. {at}\n" for at in range(1, 400))


@pytest.mark.parametrize("encoding", ["koi8-r", "cp866", "cp1251"])
@pytest.mark.parametrize("rows", [2, 399])
def test_the_other_russian_encodings_are_read(encoding, rows):
    text = "\n".join(LIST.split("\n")[: rows + 1])
    assert read_list(text_file(text, encoding)).own.equals(read_text(text).own)


@pytest.mark.parametrize("line", [2, 200, 400])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_a_cut_character_is_refused_and_its_line_can_be_found(line, mark):
    lines = LIST.encode().split(b"\n")
    lines[line - 1] += "я".encode()[:1]
    Path("cut.csv").write_bytes(mark + b"\n".join(lines))
    with pytest.raises(BadInput, match="has a damaged character"):
        read_list(Path("cut.csv"))
    with pytest.raises(BadInput, match=f"line {line} has a damaged character"):
        read_list(Path("cut.csv"), ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize("spare", [1990, 50_000])
def test_spare_delimiters_in_one_row_widen_no_other(spare):
    data = (LIST + "400;Тула, ул. Мира, 1" + ";" * spare).encode()
    grid = read_delimited(data, ReadOptions())
    assert grid.cells.shape == (401, 2)
    assert grid.cells.row(-1) == ("400", "Тула, ул. Мира, 1")


def test_a_stray_cell_far_to_the_right_of_a_long_list_is_refused():
    with pytest.raises(BadInput, match="column 1,992, over the limit"):
        read_text(LIST * 10 + "400;Тула, ул. Мира, 1" + ";" * 1990 + "x")


def test_the_guesses_are_shown():
    table = read_list(text_file("id;адрес\n1;Тула, СНТ 'Заря', 5", "cp1251"))
    assert described(table) == 'cp1251, semicolons; header in row 1; address from "адрес"; id from "id"'


def test_the_guesses_can_be_overridden():
    path = text_file("ключ:куда\nа1:Мира четыре", "koi8-r")
    options = ReadOptions(encoding="koi8-r", delimiter=":", header_row=1, address_columns=("2",), id_column="Ключ")
    table = read_list(path, options)
    assert (table.ids.to_list(), table.addresses.to_list()) == (["а1"], ["Мира четыре"])


def test_excels_delimiter_line_is_obeyed():
    assert read_text("sep=;\nid;адрес\n1;Тула,Мира,4").addresses.to_list() == ["Тула,Мира,4"]


def test_short_and_blank_rows_keep_their_places():
    table = read_text("id;адрес\n1;ул. Мира, 4\n2\n\n;\n2; \n;ул. Мира, 6\n\n;\n")
    assert table.addresses.to_list() == ["ул. Мира, 4", None, None, None, None, "ул. Мира, 6"]
    assert table.ids.to_list() == ["1", "2", None, None, "2", None]


def test_a_row_that_stops_at_the_town_has_no_address():
    assert read_text("id;город;адрес\n1;Тула;ул. Мира, 4\n2;Тула").addresses.to_list() == ["Тула, ул. Мира, 4", None]


@pytest.mark.parametrize("header", ["", "Адрес\n", "\n\nАдреса магазинов\n\nАдрес\n"])
@pytest.mark.parametrize("comma", [", ", ","])
def test_one_address_a_line_needs_no_quotes(header, comma):
    lines = [line.replace(", ", comma) for line in ("Тула, ул. Мира, 4", "Тула, ул. Мира, 6, к. 2", "Тула, Щорса 1")]
    assert read_text(header + "\n".join(lines)).addresses.to_list() == lines


def test_unquoted_commas_in_an_address_are_put_back():
    table = read_text("id,адрес,этаж\n1,Тула, ул. Мира, 4,2\n2,Тула ул. Мира 6,3")
    assert table.own.rows() == [("1", "Тула, ул. Мира, 4", "2"), ("2", "Тула ул. Мира 6", "3")]
    assert "unquoted commas" in described(table)


def test_a_row_that_cannot_be_put_back_is_flagged_and_loses_no_cell():
    table = read_text("id,адрес,этаж\n1,Тула ул. Мира 4,к2,5\n2,Тула ул. Мира 6,3")
    assert "more cells than the header" in problems_of(table)[0]
    assert table.problems[1] is None
    assert table.own.row(0) == ("1", "Тула ул. Мира 4", "к2", "5")


def test_unquoted_commas_are_put_back_with_no_header_too():
    table = read_text("1,Тула, ул. Мира, 4\n2,Тула, ул. Мира, 6, к. 2\n3,Тула, ул. Щорса, 1")
    assert table.own.row(1) == ("2", "Тула, ул. Мира, 6, к. 2")


def test_a_comma_file_that_russian_excel_saved_again_is_read():
    table = read_text('id,адрес\n"1,""Тула, ул. Мира, 4"""\n2,Тула ул. Мира 6')
    assert table.own.rows() == [("1", "Тула, ул. Мира, 4"), ("2", "Тула ул. Мира 6")]


def test_a_space_after_each_comma_is_allowed():
    assert read_text('id, адрес\n1, "Тула, ул. Мира, 4"').addresses.to_list() == ["Тула, ул. Мира, 4"]


@pytest.mark.parametrize(
    "names",
    [
        ['"Заря', "Лютик", "Мак"],
        ['"Заря', '"Лютик', "Мак"],
        ['"Заря', "Лютик", 'Мак"'],
        ['"Заря" и сын', 'ООО "Лютик"', 'труба 5"'],
        ["Заря", "Лютик", '"Мак'],
    ],
)
@pytest.mark.parametrize("delimiter", ";,")
def test_stray_quotes_stay_text_and_merge_no_rows(names, delimiter):
    rows = [(str(number), name, f"Тула ул. Мира {number}") for number, name in enumerate(names, 1)]
    assert read_text("\n".join(map(delimiter.join, [("id", "имя", "адрес"), *rows]))).own.rows() == rows


def test_a_quoted_line_break_stays_in_its_cell_and_is_reported():
    table = read_text('id,адрес\n1,"Тула\nул. Мира, 4"\n2,"Тула, ул. Мира, 6"')
    assert table.own["адрес"][0] == "Тула\nул. Мира, 4"
    assert table.addresses.to_list() == ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6"]
    assert "span several lines: 1 (first at line 2)" in described(table)


def test_a_second_address_in_a_cell_lends_nothing_to_the_first():
    table = read_text('адрес\n"Тула, ул. Мира, 8А \n\n300001 ул. Мира, 8А, корп. 1"\n"Тула, ул. Мира, 4\nкорп. 2"')
    assert table.addresses.to_list() == [
        "Тула, ул. Мира, 8А; 300001 ул. Мира, 8А, корп. 1",
        "Тула, ул. Мира, 4, корп. 2",
    ]


@many_files
@given(st.lists(st.text('аb1 ,;"\n\t=', max_size=12), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(remarks, delimiter):
    rows = [(str(number), remark, f"Тула, ул. Мира, {number}") for number, remark in enumerate(remarks, 1)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "заметка", "адрес"), *rows])
    assert read_text(text.getvalue()).own.fill_null("").rows() == rows


@many_files
@given(st.lists(st.text('аб "', max_size=6), min_size=1, max_size=6))
def test_no_quotes_in_a_name_move_an_address(names):
    addresses = [f"Тула, ул. Мира, {number}" for number in range(1, len(names) + 1)]
    lines = [f"{number};{name};{address}" for number, (name, address) in enumerate(zip(names, addresses, strict=True))]
    assert read_text("\n".join(["id;имя;адрес", *lines])).addresses.to_list() == addresses


@many_files
@given(st.text('адрес;,"\n1 .№\t', max_size=40))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        table = read_text(text)
    except BadInput as error:
        assert "\n" not in str(error)
    else:
        assert len(table.addresses) == len(table.problems) == table.own.height
