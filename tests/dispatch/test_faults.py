"""A failure is never "not found"."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from etazh.dispatch.batch import retry_pause
from etazh.dispatch.gaps import remote_states
from etazh.dispatch.status import remote_status
from etazh.lanes.stopping import Stop
from etazh.messages import ENGLISH
from etazh.model.frames import RESULT
from etazh.reporting import RemoteProgress
from etazh.settings.remote import RemoteSettings
from etazh.store.database import open_store
from etazh.store.schema import metadata
from tests.remote.services import KEY, Nominatim, Overpass, Service, TwoGis, always, at, randomly, town
from tests.remote.stages import Notes, ask, floors_of, settings_for, unlocated
from tests.servers import Postgres, free_port, wait_until


def through_the_chain(home, share):
    houses = town(150)
    floorless = [replace(house, floors=None) for house in houses]
    with (
        TwoGis(houses[:30] + floorless[30:60], faults=randomly(share, Service.FAULTS, 1)) as twogis,
        Nominatim(houses[:90] + floorless[90:140], faults=randomly(share, Service.FAULTS, 2)) as nominatim,
        Overpass(houses, faults=randomly(share, Service.FAULTS, 3)) as overpass,
    ):
        settings = settings_for(twogis, nominatim, overpass).model_copy(update={"home": home})
        return ask(settings, unlocated(houses))


def test_with_30_percent_of_replies_faulty_the_result_is_a_clean_runs(tmp_path):
    clean, faulty = through_the_chain(tmp_path / "clean", 0), through_the_chain(tmp_path / "faulty", 0.3)
    assert clean.answers.drop_nulls("floors").height == 140
    assert faulty.answers.equals(clean.answers)
    assert faulty.states == clean.states == ["done"] * 150


@pytest.mark.parametrize("fault", [*Service.FAULTS, "hang", "trickle"])
@pytest.mark.parametrize("service", [TwoGis, Nominatim, Overpass])
def test_each_fault_of_each_source_is_retried_and_counted(service, fault):
    houses = town(2)
    with (
        service(houses, faults=at(**{fault: [1]})) as server,
        Nominatim([replace(h, floors=None) for h in houses]) as first,
    ):
        timeout = {"timeout": 1} if fault in ("hang", "trickle") else {}
        settings = settings_for(*([first] if service is Overpass else []), server, limits=timeout)
        asked = ask(settings, unlocated(houses))
    assert asked.floors(server.NAME) == floors_of(houses)
    assert sum(remote_status(open_store(settings), settings)["queues"][-1]["errors"].values()) == 1


def test_all_threads_wait_as_long_as_retry_after_says(database):
    houses = town(120)
    with Nominatim(houses, faults=at(throttled=[4]), retry_after="2", latency=0.05) as server:
        asked = ask(settings_for(server, remote={"threads": 4}), unlocated(houses))
    assert asked.floors("nominatim") == floors_of(houses)
    told = server.requests[3].at
    # The other threads go on until the refusal has been read.
    assert not [request for request in server.requests if told + 0.7 < request.at < told + 2]


def test_a_pause_longer_than_the_patience_ends_the_run_and_binds_the_next():
    houses = town(10)
    with Nominatim(houses, faults=at(throttled=[4]), retry_after="3600") as server:
        first, second = (ask(settings_for(server), unlocated(houses)) for _ in range(2))
    assert first.states == second.states == ["done"] * 3 + ["pending"] * 7
    assert len(server.requests) == 4


def test_a_row_fails_after_ten_attempts_and_the_next_run_retries_it(database):
    houses = town(12)
    with Nominatim(houses, faults=always("http_500", houses[2].address)) as server:
        first = ask(settings_for(server), unlocated(houses))
        attempts = sum(request.question == houses[2].address for request in server.requests)
        server.faults, server.requests = None, []
        second = ask(settings_for(server), unlocated(houses))
    assert attempts == 10
    assert first.states == ["done"] * 2 + ["failed"] + ["done"] * 9 and "HTTP 500" in first.said
    assert second.states == ["done"] * 12 and len(server.requests) == 1


def test_a_question_that_is_rejected_is_not_repeated():
    houses = town(3)
    with Nominatim(houses, faults=always("http_400", houses[0].address)) as server:
        assert ask(settings_for(server), unlocated(houses)).states == ["failed", "done", "done"]
    assert [request.fault for request in server.requests].count("http_400") == 1


@given(st.integers(1, 100))
def test_pauses_grow_up_to_the_longest_and_are_jittered(attempt):
    pauses = {retry_pause(attempt, RemoteSettings(first_pause=1, longest_pause=60)) for _ in range(5)}
    full = min(2 ** (attempt - 1), 60)
    assert len(pauses) > 1 and all(full / 2 <= pause <= full for pause in pauses)


@pytest.mark.parametrize(("fault", "advice"), [("bad_key", "check the key"), ("quota", "quota is spent")])
def test_a_bad_key_or_spent_quota_stops_that_source_alone_and_the_key_shows_nowhere(database, caplog, fault, advice):
    caplog.set_level("DEBUG")
    houses = town(100)
    with TwoGis(houses, faults=always(fault)) as twogis, Nominatim(houses[:90]) as nominatim:
        settings = settings_for(twogis, nominatim, remote={"threads": 3})
        asked = ask(settings, unlocated(houses))
    assert len(twogis.requests) <= 3 and advice in asked.said
    assert asked.states == ["done"] * 90 + ["failed"] * 10
    with open_store(settings).connect() as connection:
        stored = [connection.execute(table.select()).all() for table in metadata.tables.values()]
    assert KEY not in f"{stored} {asked.said} {caplog.text} {settings!r}"


def test_a_dead_source_is_probed_and_uses_up_no_attempts(database):
    houses = town(30)
    # Dead from the start: a good reply that is read late would restart the count of faults in a row.
    with Nominatim(houses, faults=at(reset=range(20))) as server:
        asked = ask(settings_for(server, remote={"attempts": 2, "threads": 3}), unlocated(houses))
    assert asked.floors("nominatim") == floors_of(houses)
    assert "paused and probed" in asked.said
    assert sum("Тула" in request.question for request in server.requests if request.fault) <= 8


def test_a_source_that_stays_dead_leaves_its_rows_pending_and_the_next_source_goes_on():
    houses = town(20)
    with TwoGis() as twogis, Nominatim(houses[:15]) as nominatim:
        twogis.url = f"http://127.0.0.1:{free_port()}"
        asked = ask(settings_for(twogis, nominatim, remote={"patience": 0.01, "attempts": 1}), unlocated(houses))
    assert asked.states == ["done"] * 15 + ["pending"] * 5
    assert "2gis is stopped for this run" in asked.said


def test_a_source_that_never_replies_is_said_not_to_answer_by_the_first_timeout(database):
    houses, notes, stop = town(10), Notes(), Stop()
    with Nominatim(houses, faults=at(hang=[1, 2])) as server, ThreadPoolExecutor() as pool:
        settings = settings_for(server, limits={"timeout": 3})
        running = pool.submit(ask, settings, unlocated(houses), notes=notes, stop=stop)
        silent = wait_until(lambda: next((progress for progress in notes.progress if progress.troubles), None))
        status, requests = remote_status(open_store(settings), settings), len(server.requests)
        asked = running.result()
    assert requests <= 2 and "nominatim does not answer" in ENGLISH.word(silent.troubles[0])
    assert silent.seconds_left is status["seconds_left"] is None
    assert status["queues"][0]["pace_note"] == "the source does not answer"
    assert asked.states == ["done"] * 10 and notes.progress[-1] == RemoteProgress(10, 0, 0, None, [])


@pytest.mark.parametrize("fault", ["http_403", "http_400"])
def test_failed_rows_are_reported_as_such_and_stay_failed_while_another_list_runs(database, fault):
    houses, notes = town(20), Notes()
    with Nominatim(houses, faults=always(fault, "Тула")) as server:
        settings, local = settings_for(server), unlocated(houses[:12])
        ask(settings, local, notes=notes)
        server.faults = None
        ask(settings, unlocated(houses[12:]))
    assert (notes.progress[-1].answered, notes.progress[-1].unanswered) == (0, 12)
    merged = RESULT.to_frame().clear(local.height)
    states = remote_states(open_store(settings), ["nominatim"], settings.merge_order, local, merged)
    assert set(states["remote"]) == {"failed"}
    assert all(f"nominatim failed: HTTP {fault[5:]}" in ENGLISH.note(note) for note in states["failure"])


def test_a_request_that_found_no_connection_is_not_charged():
    with TwoGis() as server:
        server.url = f"http://127.0.0.1:{free_port()}"
        settings = settings_for(server, remote={"patience": 0.01, "attempts": 1})
    assert ask(settings, unlocated(town(1))).states == ["pending"]
    assert remote_status(open_store(settings), settings)["sources"]["2gis"]["budgets"]["total"]["used"] == 0


def test_a_restart_of_postgresql_loses_nothing(monkeypatch):
    houses, postgres = town(200), Postgres()
    monkeypatch.setenv("ETAZH_DATABASE_URL", postgres.new_database())
    try:
        with Nominatim(houses, latency=0.05) as server, ThreadPoolExecutor() as pool:
            settings = settings_for(server, remote={"threads": 4}, limits={"rate": 200})
            running = pool.submit(ask, settings, unlocated(houses))
            wait_until(lambda: len(server.requests) > 50)
            postgres.stop("immediate")
            postgres.start()
            asked = running.result()
        with open_store(settings).connect() as connection:
            assert connection.scalar(sa.text("SELECT outcome FROM runs")) == "finished"
    finally:
        postgres.close()
    assert asked.floors("nominatim") == floors_of(houses)
    assert server.repeats == 0
