import hashlib
import random
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import polars as pl
import pytest

from etazh.address.regions import NAMES, large_towns
from etazh.downloads.catalogue import maps_of
from etazh.downloads.fetching import fetch_maps
from etazh.errors import BadInput, EtazhError
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.settings.maps import MapSettings

TULA = "/regions/central_federal_district/tula_oblast"
PIECE = 30_000


def extract(seed):
    return b"\0\0\0\x0d\x0a\x09OSMHeader" + random.Random(seed).randbytes(200_000)


class Mirror(ThreadingHTTPServer):
    """Each download takes the next of `faults`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.redirects, self.faults, self.downloads = {}, {}, [], []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, path, content, checksum_path=None):
        self.files[path] = content
        self.files[checksum_path or path.replace("-latest", "") + ".md5"] = (
            f"{hashlib.md5(content).hexdigest()}  map.osm.pbf\n".encode()
        )

    def close(self):
        if not self.closing.is_set():
            self.closing.set()
            self.shutdown()
            self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, headers=(), body=b""):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self):
        mirror = self.server
        if self.path in mirror.redirects:
            return self.reply(302, {"Location": mirror.redirects[self.path]})
        if (content := mirror.files.get(self.path)) is None:
            return self.reply(404)
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        start, fault, etag = int(first), None, f'"{hashlib.sha1(content).hexdigest()}"'
        if self.path.endswith(".pbf") and not last:
            fault = mirror.faults.pop(0) if mirror.faults else None
            mirror.downloads.append((self.path, start))
        if fault == "busy":
            return self.reply(503)
        ranged = "Range" in self.headers and fault != "no ranges" and self.headers.get("If-Range", etag) == etag
        body = content[start : int(last) + 1 if last else None] if ranged else content
        headers = {"Content-Length": len(body), "ETag": etag, "Last-Modified": "Wed, 01 May 2024 12:00:00 GMT"}
        if ranged:
            headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
        spoilt = {"cut": body[:PIECE], "stall": body[:PIECE], "silent": b"", "corrupt": body[:-4] + b"oops"}
        self.reply(206 if ranged else 200, headers, spoilt.get(fault, body))
        if fault in ("stall", "silent"):
            mirror.closing.wait(30)
        return None


class Listener(Reporter):
    def __init__(self, answer=False):
        self.text, self.questions, self.progress, self.answer = "", [], [], answer

    def say(self, text):
        self.text += text + "\n"

    warn = say

    def confirm(self, question):
        self.questions.append(question)
        return self.answer

    @contextmanager
    def task(self, title, total=None):
        steps = []
        yield steps.append
        self.progress.append((sum(steps), total))


@pytest.fixture
def mirror():
    server = Mirror()
    server.publish(f"{TULA}-latest.osm.pbf", extract(1))
    yield server
    server.close()


@pytest.fixture
def fetch(mirror):
    def call(regions=("RU-TUL",), reporter=None, yes=False, refresh=False, **maps):
        settings = Settings(maps={"base_url": f"{mirror.url}/regions/", "pause": 0, "attempts": 2, **maps})
        return fetch_maps(
            pl.Series(regions, dtype=pl.String), settings, reporter or Reporter(), yes=yes, refresh=refresh
        )

    return call


def contents(paths):
    return [path.read_bytes() for path in paths]


def test_the_plan_progress_and_age_are_reported(fetch):
    heard = Listener()
    assert contents(fetch(["RU-TUL", None, "RU-TUL"], heard)) == [extract(1)]
    for words in ("Тульская область (2)", "tula_oblast-latest.osm.pbf (1 MB)", "from 2024-05-01", "1 of 3", "--city"):
        assert words in heard.text
    assert heard.progress == [(len(extract(1)), len(extract(1)))]
    assert not heard.questions


def test_kept_maps_need_no_server(fetch, mirror):
    kept = fetch()
    mirror.close()
    heard = Listener()
    assert fetch() == fetch(reporter=heard, refresh=True) == kept
    assert "not refreshed" in heard.text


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
    mirror.publish(dated, extract(3))
    mirror.redirects["/districts/volga-fed-district-latest.osm.pbf"] = dated
    mirror.faults = ["cut"]
    heard = Listener()
    assert contents(fetch(["RU-NIZ", "RU-TA"], heard, fallback_url=f"{mirror.url}/districts")) == [extract(3)]
    assert mirror.downloads == [(dated, 0), (dated, PIECE)]
    assert "no checksum" not in heard.text


def test_a_mirror_without_the_map_is_named(fetch):
    with pytest.raises(EtazhError, match="no map of Татарстан"):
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


def test_with_no_checksum_a_map_is_taken_with_a_warning_and_a_web_page_is_not(fetch, mirror):
    mirror.files = {f"{TULA}-latest.osm.pbf": b"<html>Sign in to the network</html>"}
    with pytest.raises(EtazhError, match="something other than a map"):
        fetch()
    mirror.files, heard = {f"{TULA}-latest.osm.pbf": extract(1)}, Listener()
    assert contents(fetch(reporter=heard)) == [extract(1)]
    assert "no checksum" in heard.text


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


def test_every_region_has_a_file_of_its_own_and_a_town():
    names = {maps_of(code, MapSettings()).extracts[0].file_name for code in NAMES}
    assert len(names) == len(NAMES)
    assert set(large_towns().values()) == set(NAMES)
