import ssl
import subprocess

import httpx
import polars as pl
import pytest

from etazh.address.column import parse_column
from etazh.address.regions import NAMES
from etazh.downloads import fetching
from etazh.downloads.regions import all_regions
from etazh.errors import BadInput, EtazhError
from etazh.reporting import Reporter
from etazh.settings import Settings
from tests.downloads.mirror import PIECE, TULA, Listener, Mirror, extract

CENTRAL = "/districts/central-fed-district-latest.osm.pbf"


def fetch_maps(*arguments, **options):
    return fetching.fetch(*arguments, registers=False, **options).maps


@pytest.fixture
def fetch(mirror):
    def call(regions=("RU-TUL",), reporter=None, yes=False, refresh=False, **maps):
        settings = Settings(maps={"base_url": f"{mirror.url}/regions/", "pause": 0, "attempts": 2, **maps})
        return fetch_maps(
            pl.Series(regions, dtype=None if any(regions) else pl.String),
            settings,
            reporter or Reporter(),
            yes=yes,
            refresh=refresh,
        )

    return call


def contents(paths):
    return [path.read_bytes() for path in paths]


def test_the_plan_progress_and_age_are_reported(fetch):
    summaries = Listener()
    assert contents(fetch(["RU-TUL", None, "RU-TUL"], summaries)) == [extract(1)]
    for words in ("Тульская область (2)", "tula_oblast-latest.osm.pbf (1 MB)", "from 2024-05-01", "1 of 3", "--city"):
        assert words in summaries.text
    assert summaries.progress == [(len(extract(1)), len(extract(1)))]
    assert not summaries.questions


def test_kept_maps_need_no_server(fetch, mirror):
    kept = fetch()
    mirror.close()
    summaries = Listener()
    assert fetch() == fetch(reporter=summaries, refresh=True) == kept
    assert "not refreshed" in summaries.text


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_download_resumes_for_as_long_as_it_advances(fetch, mirror, fault):
    mirror.faults = [fault] * 3
    assert contents(fetch(timeout=0.5)) == [extract(1)]
    assert [start for _, start in mirror.downloads] == [0, PIECE, 2 * PIECE, 3 * PIECE]


@pytest.mark.parametrize("faults", [["busy"], ["corrupt"], ["cut", "no ranges"], ["cut", "corrupt"]])
def test_passing_faults_are_overcome(fetch, mirror, faults):
    mirror.faults = list(faults)
    assert contents(fetch()) == [extract(1)]


@pytest.mark.parametrize(("fault", "cause"), [("corrupt", "checksum"), ("silent", "silent for 0.5 s"), ("busy", "503")])
def test_lasting_faults_are_named_and_leave_no_map(fetch, mirror, home, fault, cause):
    mirror.faults = [fault] * 9
    with pytest.raises(EtazhError, match=cause):
        fetch(timeout=0.5)
    assert not list(home.rglob("*.pbf"))


@pytest.mark.parametrize(("seed", "start"), [(1, PIECE), (2, 0)])
def test_the_next_run_resumes_unless_the_file_has_changed(fetch, mirror, home, seed, start):
    mirror.faults = ["cut", "busy", "busy"]
    with pytest.raises(EtazhError):
        fetch()
    mirror.publish(f"{TULA}-latest.osm.pbf", extract(seed))
    assert contents(fetch()) == [extract(seed)]
    assert mirror.downloads[-1][1] == start
    assert not list(home.rglob("*.part"))


def test_regions_with_no_file_share_their_districts_and_resume_against_its_dated_name(fetch, mirror):
    dated = "/districts/volga-fed-district-240501.osm.pbf"
    district = extract(3, ("Нижний Новгород", "Казань"))
    mirror.publish(dated, district)
    mirror.redirects["/districts/volga-fed-district-latest.osm.pbf"] = dated
    mirror.faults = ["cut"]
    summaries = Listener()
    assert contents(fetch(["RU-NIZ", "RU-TA"], summaries, fallback_url=f"{mirror.url}/districts")) == [district]
    assert mirror.downloads == [(dated, 0), (dated, PIECE)]
    assert f"{dated}.md5" in mirror.requests


def test_a_mirror_without_the_map_is_named(fetch):
    with pytest.raises(EtazhError, match=r"map of Татарстан.*404"):
        fetch(["RU-TA"])


def test_a_refresh_downloads_only_what_changed_and_a_failed_one_keeps_the_old_map(fetch, mirror):
    fetch()
    fetch(refresh=True)
    mirror.publish(f"{TULA}-latest.osm.pbf", extract(2))
    assert contents(fetch()) == [extract(1)]
    assert len(mirror.downloads) == 1
    mirror.faults = ["corrupt"] * 2
    assert contents(fetch(refresh=True)) == [extract(1)]
    assert contents(fetch(refresh=True)) == [extract(2)]


def test_a_large_download_needs_consent(fetch, mirror):
    with pytest.raises(BadInput, match="--yes"):
        fetch(ask_above_mb=0.1)
    assert not mirror.downloads
    fetch(ask_above_mb=0.1, reporter=Listener(answer=True))[0].unlink()
    assert contents(fetch(ask_above_mb=0.1, yes=True)) == [extract(1)]


def test_a_map_with_no_checksum_needs_no_warning_and_is_renewed_only_when_it_changes(fetch, mirror):
    mirror.files, summaries = {f"{TULA}-latest.osm.pbf": extract(1)}, Listener()
    assert contents(fetch(reporter=summaries)) == contents(fetch(reporter=summaries, refresh=True)) == [extract(1)]
    assert len(mirror.downloads) == 1 and all("--refresh-maps" in warning for warning in summaries.warnings)
    mirror.files = {f"{TULA}-latest.osm.pbf": extract(2)}
    assert contents(fetch(refresh=True)) == [extract(2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"<html>Sign in to the network</html>", "a web page"),
        (lambda: extract(1)[:-500], "damaged"),
        (lambda: extract(1, ("Калуга",)), "does not cover Тульская область"),
        (lambda: extract(1, (), lat=56.8, lon=60.6), "does not cover Тульская область"),
    ],
)
def test_a_file_that_is_not_the_regions_map_is_refused_and_the_district_stands_in(fetch, mirror, home, content, cause):
    mirror.publish(f"{TULA}-latest.osm.pbf", content())
    with pytest.raises(EtazhError, match=cause):
        fetch()
    assert not list(home.rglob("*.pbf"))
    mirror.publish(CENTRAL, extract(2))
    assert contents(fetch(fallback_url=f"{mirror.url}/districts")) == [extract(2)]


def test_a_map_of_villages_is_known_by_where_it_lies_in_a_home_with_cyrillic_letters(fetch, mirror, monkeypatch):
    monkeypatch.setenv("ETAZH_HOME", "Пользователи/Анна")
    mirror.publish(f"{TULA}-latest.osm.pbf", extract(1, ()))
    assert contents(fetch()) == [extract(1, ())]


def test_a_kept_district_is_not_taken_for_a_region_that_it_does_not_cover(fetch, mirror):
    siberia = extract(1, ("Омск", "Чита"))
    mirror.publish("/districts/siberian-fed-district-latest.osm.pbf", siberia)
    assert contents(fetch(["RU-ZAB"], fallback_url=f"{mirror.url}/districts")) == [siberia]
    with pytest.raises(EtazhError, match="does not cover Бурятия"):
        fetch(["RU-BU"], fallback_url=f"{mirror.url}/districts")
    assert len(mirror.downloads) == 1


@pytest.mark.parametrize(
    ("code", "towns", "lat", "lon"),
    [("RU-KIR", ("Киров", "Казань"), 58.6, 49.6), ("RU-AMU", ("Благовещенск", "Хабаровск"), 50.3, 127.5)],
)
def test_a_town_with_a_namesake_shows_its_region_by_where_it_lies(fetch, mirror, code, towns, lat, lon):
    path = f"/districts/{all_regions()[code].district_extract}-latest.osm.pbf"
    mirror.publish(path, extract(1, towns))
    with pytest.raises(EtazhError, match="does not cover"):
        fetch([code], fallback_url=f"{mirror.url}/districts")
    mirror.publish(path, district := extract(1, towns, lat=lat, lon=lon))
    assert contents(fetch([code], fallback_url=f"{mirror.url}/districts")) == [district]


@pytest.mark.parametrize("fault", [403, 429, 500, 503, "silence", "in mid-download"])
def test_any_failure_leads_to_the_fallback_server(fetch, mirror, fault):
    mirror.publish(CENTRAL, extract(2))
    if fault == "in mid-download":
        mirror.faults = ["cut", "busy", "busy"]
    else:
        mirror.refusals[f"{TULA}-latest.osm.pbf"] = fault
    assert contents(fetch(fallback_url=f"{mirror.url}/districts", timeout=1)) == [extract(2)]


def test_a_silent_server_is_waited_for_once_and_not_for_each_region(fetch, mirror):
    mirror.publish(CENTRAL, extract(2, ("Тула", "Калуга")))
    mirror.refusals[f"{TULA}-latest.osm.pbf"] = "silence"
    assert len(fetch(["RU-TUL", "RU-TUL", "RU-KLU"], fallback_url=f"{mirror.url}/districts", timeout=1)) == 1
    assert not any("kaluga" in path for path in mirror.requests)


def test_a_kept_map_that_cannot_be_renewed_is_not_swapped_for_its_districts(fetch, mirror):
    fetch()
    mirror.publish(CENTRAL, extract(2))
    mirror.refusals[f"{TULA}-latest.osm.pbf"] = 503
    assert contents(fetch(refresh=True, fallback_url=f"{mirror.url}/districts")) == [extract(1)]
    assert CENTRAL not in mirror.requests


def test_the_systems_certificates_are_trusted_and_no_others(fetch, monkeypatch, tmp_path):
    names = ["-subj", "/CN=office", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "office.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *names, *files], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("office.pem", "key.pem")
    server = Mirror(context)
    try:
        server.publish(f"{TULA}-latest.osm.pbf", extract(1))
        with pytest.raises(EtazhError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(base_url=f"{server.url}/regions")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "office.pem"))  # on Linux, the system's store is OpenSSL's
        assert contents(fetch(base_url=f"{server.url}/regions")) == [extract(1)]
    finally:
        server.close()


def test_with_no_known_region_nothing_is_fetched(fetch):
    with pytest.raises(BadInput, match=r"no address names a region.*--osm"):
        fetch([None])
    assert fetch([]) == []


def test_a_mirrors_password_stays_out_of_messages(fetch, mirror):
    mirror.close()
    with pytest.raises(EtazhError) as error:
        fetch(base_url=mirror.url.replace("//", "//anna:secret@"))
    assert "secret" not in str(error.value)


def test_with_no_network_the_message_says_what_to_fetch_and_how_to_pass_it():
    def unreachable(request):
        raise httpx.ConnectError("Name or service not known")

    with pytest.raises(EtazhError) as error:
        fetch_maps(
            pl.Series(["RU-MOW"]), Settings(maps={"pause": 0}), Reporter(), transport=httpx.MockTransport(unreachable)
        )
    url = "https://download.openstreetmap.fr/extracts/russia/central_federal_district/moscow-latest.osm.pbf"
    assert url in str(error.value)
    assert "--osm moscow-latest.osm.pbf" in str(error.value)


def test_by_default_geofabrik_stands_in_and_over_a_gigabyte_needs_consent():
    def answer(request):
        assert request.headers["User-Agent"].startswith("etazh/")
        if request.url == "https://download.geofabrik.de/russia/central-fed-district-latest.osm.pbf":
            return httpx.Response(206, headers={"Content-Range": "bytes 0-0/1100000000"})
        return httpx.Response(404)

    with pytest.raises(BadInput, match=r"1\.1 GB"):
        fetch_maps(pl.Series(["RU-MOW"]), Settings(), Reporter(), transport=httpx.MockTransport(answer))


def test_every_region_has_a_map_and_a_register_of_its_own():
    regions = all_regions()
    assert regions.keys() == NAMES.keys()
    assert len({region.extract.rpartition("/")[2] for region in regions.values()}) == len(NAMES)
    assert len({region.frt_export for region in regions.values()}) == len(NAMES)


@pytest.mark.parametrize(
    ("town", "lon", "lat"), [("Москва", 37.62, 55.75), ("Улан-Удэ", 107.6, 51.83), ("Анадырь", 177.5, 64.73)]
)
def test_a_region_lies_around_its_capital(town, lon, lat):
    region = all_regions()[parse_column(pl.Series([f"г. {town}"])).regions()[0]]
    assert region.is_around(lon, lat) and not region.is_around(60.6, 56.8)


def test_a_town_with_a_namesake_brings_both_regions_maps(mirror, etazh, monkeypatch, tmp_path):
    for code, town in (("RU-KIR", "Киров"), ("RU-KLU", "Калуга")):
        mirror.publish(
            f"/regions/{all_regions()[code].extract}-latest.osm.pbf", extract(1, (town,), lat=58.6, lon=49.7)
        )
    monkeypatch.setenv("ETAZH_MAPS__BASE_URL", f"{mirror.url}/regions")
    (tmp_path / "list.csv").write_text('Адрес\n"г. Киров, ул. Мира, 4"\n', encoding="utf-8")
    said = etazh("run", "list.csv").stderr
    assert "kirov_oblast" in said and "kaluga_oblast" in said
