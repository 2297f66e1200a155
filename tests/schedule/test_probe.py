"""The probe, by an injected clock and as a real process."""

import time
from datetime import UTC, datetime

import httpx
import pytest

from etazh.errors import BadInput, EtazhError, WorkLeft
from etazh.lanes.stopping import Stop
from etazh.schedule.hours import DAY, HOUR, reply_by_hour
from etazh.schedule.probe import Clock, Probe
from etazh.settings import Settings
from etazh.store.database import open_store
from etazh.store.reply_times import load_reply_times
from etazh.store.source_state import load_states
from tests.remote.processes import write_list, write_settings
from tests.remote.services import KEY, Nominatim, Overpass, TwoGis, always, at, town, within_rate
from tests.remote.stages import Notes, settings_for
from tests.servers import wait_until

MIDNIGHT = datetime(2027, 1, 10, tzinfo=UTC).timestamp()


class Calendar:
    """Time passes only while the probe sleeps. At `stops_at` the probe is told to stop."""

    def __init__(self, now=MIDNIGHT, stops_at=None):
        self.now, self.stops_at, self.stop = now, stops_at, Stop()

    def sleep(self, seconds):
        self.now += seconds
        if self.stops_at and self.now >= self.stops_at:
            self.stop.request()

    def probe(self, settings, source="nominatim", transport=None):
        engine, notes = open_store(settings), Notes()
        Probe(engine, settings, source, notes, Clock(lambda: self.now, self.sleep), transport).run(self.stop)
        return load_reply_times(engine, source), "\n".join(notes.lines)


def test_ten_requests_every_half_hour_for_a_day_and_a_restart_makes_up_what_it_missed(database):
    with Nominatim() as server:
        settings = settings_for(server, timezone="UTC")
        with pytest.raises(WorkLeft, match="request with 41 rounds left"):
            Calendar(stops_at=MIDNIGHT + 3.2 * HOUR).probe(settings)
        spells, said = Calendar(MIDNIGHT + 5 * HOUR).probe(settings)
    assert "410 requests, 10 every 30m; 7 of 48 rounds are done" in said
    assert len(server.requests) == 480 and len({request.question for request in server.requests}) > 300
    assert sorted(spell.at % DAY for spell in spells) == list(range(0, DAY, 1800))
    assert {(spell.origin, spell.replies) for spell in spells} == {("probe", 10)}
    assert len(reply_by_hour(open_store(settings), settings, "nominatim", MIDNIGHT + DAY)) == 24


def test_the_median_is_kept_faults_are_left_out_and_silence_counts_as_slow():
    with Nominatim(faults=at(hang=[2, 6, 7, 8], http_500=[3])) as server:
        settings = settings_for(server, limits={"timeout": 1}, probe={"requests": 5, "length": "1h"})
        (quick, slow), said = Calendar().probe(settings)
    assert (quick.replies, slow.replies) == (4, 5) and quick.median_seconds < 1 <= slow.median_seconds
    assert "HTTP 500" in said and "did not answer in time" in said


def test_it_keeps_to_the_rate_and_the_budget_and_obeys_a_request_to_wait():
    with Overpass() as server:
        settings = settings_for(server, limits={"rate": "8/s", "budget": 14}, probe={"length": "90m"})
        _, said = Calendar().probe(settings, "overpass")
    assert len(server.requests) == 14 and within_rate(server.requests, 8)
    assert server.requests[0].question.count("[building](around") == 10 and "budget of 14 requests is spent" in said
    with Nominatim(faults=at(throttled=[3]), retry_after="600") as server:
        Calendar().probe(settings_for(server, probe={"length": "1h"}))
    assert len(server.requests) == 3


def test_a_bad_key_ends_it_unprinted():
    with TwoGis(faults=always("bad_key")) as server, pytest.raises(EtazhError, match="refuses the probe") as raised:
        Calendar().probe(settings_for(server), "2gis")
    assert KEY not in str(raised.value) and len(server.requests) == 1


def test_a_public_server_is_held_to_its_rule_for_recurring_scripts():
    sources = {"nominatim": {"url": "https://nominatim.openstreetmap.org", "rate": "50/s"}}
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=[]))
    with pytest.raises(BadInput, match="who is asking"):
        Calendar().probe(Settings(sources=sources), transport=transport)
    settings = Settings(sources=sources, contact="ops@example.org", probe={"every": "10s", "length": "10s"})
    [spell], said = Calendar().probe(settings, transport=transport)
    assert spell.replies == 1 and "its rate leaves no room" in said
    assert load_states(open_store(settings))["nominatim"].limits.rate == 4 / 60


def test_a_probe_that_outgrows_the_public_overpasss_day_is_refused():
    settings = Settings(sources={"overpass": {"url": "https://overpass-api.de"}}, contact="ops@example.org")
    transport = httpx.MockTransport(lambda request: httpx.Response(500))
    with pytest.raises(BadInput, match=r"480 requests a day .* 100"):
        Calendar().probe(settings, "overpass", transport)


def test_it_leaves_a_limited_source_to_the_run_that_is_asking_it(commands):
    write_list(town(20))
    with Nominatim(faults=always("hang")) as server:
        write_settings(server, limits={"connections": 1})
        commands.run()
        wait_until(lambda: server.requests)
        settings = settings_for(server, limits={"connections": 1}, probe={"length": "30m"})
        spells, said = Calendar(time.time()).probe(settings)
    assert not spells and "a run is using the connections" in said and server.most_at_once == 1


def test_the_command_survives_kill_9_runs_alone_and_stops_softly(commands, etazh):
    with Nominatim() as server:
        write_settings(server)
        probe = ("probe", "--requests", "3", "--every", "1h", "--for", "2h")
        first = commands.start(*probe).says("Round 1 of 2")
        assert f"held by process {first.pid}" in etazh(*probe, code=3).stderr
        first.kill()
        first.wait()
        second = commands.start(*probe).says("1 of 2 rounds are done")
        second.terminate()
        assert "1 round left" in second.ends(75) and len(server.requests) == 3
        assert "median reply time by hour" in etazh("probe", "--every", "2s", "--for", "2s").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "name a source"), (("2gis",), "nominatim, overpass"), (("nominatim", "--every", "5"), "--every: write")],
)
def test_bad_arguments_are_refused(etazh, arguments, words):
    with Nominatim() as nominatim, Overpass() as overpass:
        write_settings(nominatim, overpass)
        assert words in etazh("probe", *arguments, code=2).stderr
