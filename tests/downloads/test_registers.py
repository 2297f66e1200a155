import io
import json
from pathlib import Path

import httpx
import polars as pl
import pytest

from etazh.downloads import fetching
from etazh.downloads.regions import all_regions
from etazh.settings import Settings
from tests.downloads.mirror import Listener, extract, zipped

EXPORT, NATIONAL = f"/frt/{all_regions()['RU-TUL'].frt_export}", "/gisgkh_parquet.zip"
CAPTCHA = "\ufeff<!DOCTYPE html><title>Слишком много запросов</title>".encode()


def export(floors=9, place="обл. Тульская, г. Тула", header="address;houseguid;floor_count_max"):
    rows = "".join(f"{place}, ул. Мира, д. {house};Не заполнено;{floors}\n" for house in range(1, 60))
    return zipped({"export-reestrmkd-71-20260901.csv": f"\ufeff{header}\n{rows}"})


def national_table():
    house = {"full_address": "обл Тульская, г Тула, ул Мира, д. 4", "region_name": "Тульская область", "flats": 72}
    pl.DataFrame([house | {"qc_geo": "Ближайший дом"}]).write_parquet(content := io.BytesIO())
    return zipped({"data_gisgkh.parquet": content.getvalue(), "__MACOSX/._data_gisgkh.parquet": b"\0\5"})


@pytest.fixture
def servers(mirror, monkeypatch):
    mirror.files |= {EXPORT: export(), NATIONAL: national_table()}
    monkeypatch.setenv("ETAZH_MAPS__BASE_URL", f"{mirror.url}/regions")
    monkeypatch.setenv("ETAZH_OPEN_DATA__FRT_URL", f"{mirror.url}/frt")
    monkeypatch.setenv("ETAZH_OPEN_DATA__GISGKH_URL", f"{mirror.url}{NATIONAL}")
    return mirror


def fetch(regions=("RU-TUL",), settings=None, answer=False, **options):
    summaries = Listener(answer)
    settings = Settings(**{"maps": {"timeout": 1}} | (settings or {}))
    return fetching.fetch(pl.Series(regions), settings, summaries, **{"maps": False} | options), summaries


def contents(fetched):
    return [path.read_bytes() for path in fetched.registers]


def test_registers_are_fetched_once_and_renewed_only_when_they_change(servers):
    fetched, summaries = fetch()
    assert contents(fetched) == [export(), national_table()] and not fetched.without_register and not summaries.warnings
    servers.requests.clear()
    assert fetch()[0] == fetched and not servers.requests
    servers.files[EXPORT] = export(5)
    assert contents(fetch(refresh=True)[0]) == [export(5), national_table()]
    assert [path for path, _ in servers.downloads] == [EXPORT, NATIONAL, EXPORT]


FAULTS = {
    "403": 403,
    "429": 429,
    "503": 503,
    "silent": "silence",
    "captcha": CAPTCHA,
    "another region, Калужская область": export(place="обл. Калужская, г. Калуга"),
    "cannot be read as a register": export(header="адрес;что-то;иное"),
    "cut short": export()[:-50],
}


def spoil(servers, fault):
    (servers.files if isinstance(FAULTS[fault], bytes) else servers.refusals)[EXPORT] = FAULTS[fault]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gives_the_link_and_the_folder_where_a_file_saved_by_hand_is_found(servers, home, fault):
    spoil(servers, fault)
    fetched, summaries = fetch()
    assert contents(fetched) == [national_table()] and fetched.without_register == {"Тульская область": 1}
    (warning,) = summaries.warnings
    folder = home / "open_data/RU-TUL"
    assert fault in warning and f"{servers.url}{EXPORT} " in warning and warning.endswith(str(folder))
    (folder / "Выгрузка (1).zip").write_bytes(export())
    fetched, summaries = fetch()
    assert contents(fetched) == [export(), national_table()] and not summaries.warnings


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_keeps_the_earlier_copy(servers, fault):
    fetched, _ = fetch()
    spoil(servers, fault)
    again, summaries = fetch(refresh=True)
    assert again == fetched and contents(again)[0] == export() and "kept one is used" in summaries.text


def test_a_wrong_file_saved_by_hand_is_named_and_passed_over(servers):
    fetched, _ = fetch()
    fetched.registers[0].with_name("page.html").write_bytes(CAPTCHA)
    fetched.registers[0].with_name("moved.zip").symlink_to("nowhere")
    again, summaries = fetch()
    assert again == fetched and "page.html is not used" in summaries.text


@pytest.mark.parametrize(("fault", "cause"), [("silent", "silent"), ("trickle", "too slow")])
def test_a_server_that_holds_up_a_run_is_left_out_of_the_next_until_a_refresh(servers, fault, cause):
    servers.faults = [fault]
    _, summaries = fetch(settings={"open_data": {"time_limit": 20}})
    assert cause in summaries.text
    servers.requests.clear()
    assert fetch()[0].without_register and not servers.requests
    assert not fetch(refresh=True)[0].without_register


def test_one_question_covers_maps_and_registers_and_a_no_still_gives_maps_that_are_small(servers):
    limit = {"maps": {"ask_above_mb": (len(extract(1)) + 100) / 1e6}}
    fetched, summaries = fetch(settings=limit, maps=True)
    assert len(summaries.questions) == 1 and fetched.maps and not fetched.registers and "--yes" in summaries.warnings[0]
    fetched.maps[0].unlink()
    fetched, summaries = fetch(settings=limit, maps=True, answer=True)
    assert len(summaries.questions) == 1 and fetched.maps and len(fetched.registers) == 2


def test_the_public_servers_are_asked_by_default_and_never_beside_a_mirror():
    asked = []

    def answer(request):
        asked.append(str(request.url))
        assert request.headers["User-Agent"].startswith("etazh/")
        return httpx.Response(403)

    transport = httpx.MockTransport(answer)
    fetched, _ = fetch(["RU-MOW"], {"maps": {"base_url": "http://127.0.0.1:9/"}}, transport=transport)
    assert not asked and fetched.without_register == {"Москва": 1}
    fetch(["RU-MOW"], transport=transport)
    assert [httpx.URL(url).host for url in asked] == ["витрина.фрт.рф", "storage.yandexcloud.net"]


def test_a_run_takes_its_floors_from_the_register_unless_told_not_to(servers, etazh):
    def floors(*flags):
        done = etazh("run", "list.csv", "-o", "out.csv", *flags)
        return pl.read_csv("out.csv")["floors"].to_list(), done.stdout

    Path("list.csv").write_text('Адрес\n"Тула, ул. Мира, 4"\n', encoding="utf-8")
    Path("own.osm.pbf").write_bytes(extract(1))
    assert floors("--osm", "own.osm.pbf")[0] == [None] and not servers.requests
    assert floors("--no-open-data")[0] == [None] and EXPORT not in servers.requests
    servers.refusals[EXPORT] = 403
    assert "no register for Тульская область" in floors()[1]
    assert json.loads(etazh("stats", "--json").stdout)["without_register"] == {"Тульская область": 1}
    servers.refusals.clear()
    assert floors("--osm", "own.osm.pbf", "--open-data")[0] == floors()[0] == [9]
