import datetime
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from etazh.errors import BadInput
from etazh.messages import Language, Message, encode_note
from etazh.model.fields import RESULT_FIELDS
from etazh.model.frames import RESULT
from etazh.model.sources import OSM_CREDIT
from etazh.tables.options import WriteOptions
from etazh.tables.presentation import combine
from etazh.tables.reading import read_list
from etazh.tables.results import header_of
from etazh.tables.writing import check_output, write_result
from tests.tables.saving import through_libreoffice, workbook

RUSSIAN = Language("ru")
OWN = pl.DataFrame({"Адрес": ["Тула, ул. Мира, 4", "Тула, ул. Мира, 6"], "Этажей": ["2", "a,=1+1"]})
FOUND = pl.DataFrame(
    [
        {"status": "matched", "lat": 54.25, "lon": 37.5, "floors_best": 9, "floors_basis": "stated"}
        | {"floors_source": "register", "purpose": "apartments", "matched_address": "Тула, улица Мира, 4"}
        | {"updated_at": "2024-05-12T10:30:00Z", "attribution": OSM_CREDIT},
        {"status": "invalid", "note": encode_note(Message("tables.row_repeats_header")), "purpose": "lighthouse"},
    ],
    RESULT,
)
ANSWER = ["etazh_Этажей", "Основание этажности", "Статус", "Найденный адрес", "Пояснение"]


def written(suffix, own=OWN, **options):
    path = Path(f"out.{suffix}")
    write_result(own, FOUND, path, [(Message("common.rows", count=2), 2)], WriteOptions(language=RUSSIAN, **options))
    return path


def test_every_field_has_a_russian_header_of_its_own():
    headers = {header_of(field, RUSSIAN) for field in RESULT_FIELDS}
    assert len(headers) == len(RESULT_FIELDS)
    assert not [header for header in headers if header.startswith("labels.")]


def test_the_workbook_puts_the_answer_first_and_has_a_legend():
    rows, summary, legend = openpyxl.load_workbook(written("xlsx")).worksheets
    header, first, second = rows.values
    assert list(header[:7]) == [*OWN.columns, *ANSWER]
    assert first[2:6] == (9, "Из источника", "Найден", "Тула, улица Мира, 4")
    assert {"Реестр", "многоквартирный дом", datetime.datetime.fromisoformat("2024-05-12 10:30")} <= set(first)
    assert {"Нет адреса", "строка повторяет заголовок", "lighthouse"} <= set(second)
    assert rows.cell(3, 1).fill.fgColor.rgb.endswith("F8D7DA")
    assert ("2 строки", 2) in summary.values
    assert {"Жёлтые строки", "Под вопросом", "etazh_Этажей"} <= {label for label, _ in legend.values}
    assert not [meaning for _, meaning in legend.values if meaning.isascii()]


def test_russian_libreoffice_sees_numbers_and_dates_in_the_csv():
    path = written("csv")
    assert ";54,25;37,5;" in path.read_text(encoding="utf-8-sig")
    (saved,) = through_libreoffice([path], "xlsx", "--infilter=CSV:59,34,76,1,,1049,false,true")
    header, first, _ = openpyxl.load_workbook(saved).active.values
    row = dict(zip(header, first, strict=True))
    assert (row["Широта"], row["Обновлено"].isoformat()) == (54.25, "2024-05-12T10:30:00")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_russian_result_reads_back_as_its_list_and_may_be_replaced(suffix):
    table = read_list(written(suffix))
    assert table.own.equals(OWN)
    assert not table.layout.skipped_sheets
    check_output(Path(f"out.{suffix}"))


def test_a_russian_list_keeps_columns_named_as_ours():
    header = ("Адрес", "Регион", "Населённый пункт", "Назначение", "Этажей", "Статус", "Широта", "Долгота")
    assert read_list(workbook(header, ("ул. Мира, 4",))).own.columns == list(header)


def test_columns_are_chosen_by_header_or_by_field_and_the_credit_stays():
    frame = combine(OWN, FOUND, RUSSIAN, ["floors_best", "адрес", "Статус"])
    assert frame.columns == ["etazh_Этажей", "Адрес", "Статус", "Правообладатели данных"]
    check_output(written("csv", columns=("Адрес",)))
    with pytest.raises(BadInput, match='no column "этаж"'):
        combine(OWN, FOUND, RUSSIAN, ["этаж"])


@pytest.mark.parametrize(("language", "header"), [(Language(), "sheet"), (RUSSIAN, "Лист")])
def test_rows_of_several_sheets_say_which_they_came_from(language, header):
    own = read_list(workbook(Север=[("Адрес",), ("ул. Мира, 4",)], Юг=[("Адрес",), ("ул. Мира, 6",)])).own
    frame = combine(own, FOUND, language)
    assert (frame.width, frame.columns[-1], frame[header].to_list()) == (FOUND.width + 2, header, ["Север", "Юг"])
    write_result(own, FOUND, Path("out.csv"), options=WriteOptions(language=language))
    check_output(Path("out.csv"))
    assert read_list(Path("out.csv")).own.columns == ["Адрес", header]
