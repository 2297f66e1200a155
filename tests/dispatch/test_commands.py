"""Remote sources through the command line, beside a real map."""

import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from etazh.errors import WorkLeft
from etazh.lanes.stopping import Stop
from etazh.pipeline.job import Job
from etazh.pipeline.run import run_list
from etazh.settings import load_settings
from tests.remote.processes import assert_complete, read_result, write_list, write_settings
from tests.remote.services import KEY, Nominatim, Overpass, TwoGis, always, town


def write_map(ways):
    """Overpass's ways as an extract, with the town's node beside them."""
    place = '<node id="1" lat="54" lon="37"><tag k="place" v="city"/><tag k="name" v="Тула"/></node>'
    nodes, outlines = [place], []
    for number, way in enumerate(ways, 1):
        corners = dict(enumerate(way["geometry"][:4], number * 10))
        nodes += [f'<node id="{ref}" lat="{at["lat"]:.7f}" lon="{at["lon"]:.7f}"/>' for ref, at in corners.items()]
        refs = "".join(f'<nd ref="{ref}"/>' for ref in (*corners, number * 10))
        tags = "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in way["tags"].items())
        outlines.append(f'<way id="{number}">{refs}{tags}</way>')
    Path("map.osm").write_text(f'<osm version="0.6">{"".join(nodes + outlines)}</osm>', encoding="utf-8")


def test_the_atlas_answers_where_it_covers_the_point_and_overpass_elsewhere(etazh):
    mapped, unaddressed, absent, neighbour = town(36)[::9]
    distant = replace(mapped, number="77", lat=54.5)
    write_map([Overpass.way(mapped), Overpass.way(unaddressed, addressed=False), Overpass.way(neighbour)])
    houses = [mapped, unaddressed, absent, distant]
    write_list(houses)
    with Nominatim(replace(house, floors=None) for house in houses) as nominatim, Overpass(houses) as overpass:
        write_settings(nominatim, overpass)
        for _ in range(2):
            etazh("run", "list.csv", "--osm", "map.osm", "-o", "out.csv")
    assert [(row["status"], row["floors"], row["floors_source"], row["remote"]) for row in read_result()] == [
        ("matched", str(mapped.floors), "osm", ""),
        ("matched", str(unaddressed.floors), "osm", "done"),
        ("matched", "", "", "done"),
        ("matched", str(distant.floors), "overpass", "done"),
    ]
    assert (len(nominatim.requests), len(overpass.requests)) == (3, 1)


def test_nominatim_gets_the_maps_spelling_once_for_all_spellings_of_an_address(etazh):
    Path("list.csv").write_text("адрес\nг. Тула ул. Лесная д. 1\nТула Лесная ул. 1 кв. 5\nг. Тула\n", encoding="utf-8")
    with Nominatim(town(1)) as server:
        write_settings(server)
        etazh("run", "list.csv", "--no-osm", "-o", "out.csv")
    assert [request.question for request in server.requests] == ["Тула, Лесная улица, 1"]
    assert [row["remote"] for row in read_result()] == ["done", "done", ""]


def test_failed_rows_exit_1_and_a_source_can_be_refreshed_and_forgotten(database, etazh):
    houses, run = town(5), ("run", "list.csv", "--no-osm", "-o", "out.csv")
    write_list(houses)
    with TwoGis(houses, faults=always("bad_key")) as server:
        write_settings(server)
        refused = etazh(*run, code=1)
        assert "5 rows failed" in refused.stderr and KEY not in refused.stderr + etazh("status").stdout
        assert Path("out.csv").read_text().count("; 2gis failed: ") == 5 and KEY not in Path("out.csv").read_text()
        server.faults, server.requests = None, []
        etazh(*run)
        etazh(*run, "--refresh", "2gis")
    assert_complete(read_result(), houses)
    assert len(server.requests) == 10
    assert "Removed 5 answers" in etazh("forget", "2gis", "--yes").stdout
    assert json.loads(etazh("status", "--json").stdout)["with_floors"] == 0
    assert "choose from" in etazh("forget", "google", code=2).stderr
    assert "not set up" in etazh(*run, "--refresh", "overpass", code=2).stderr


def night_run(moment):
    """A run by a calendar that says `moment`."""
    stop = Stop()
    stop.began = datetime.fromisoformat(moment).timestamp()
    return run_list(Job(Path("list.csv"), Path("out.csv"), no_osm=True, lane="night"), load_settings(), stop=stop)


def test_a_job_that_needs_three_windows_ends_as_one_unbroken_run(database, monkeypatch, tmp_path):
    houses = town(60)
    write_list(houses)
    monkeypatch.setenv("ETAZH_TIMEZONE", "Europe/Moscow")
    with Nominatim(houses) as server:
        write_settings(server, **{"lanes.night": {"window": "23:00-02:00", "connections": 1}})
        apart = load_settings().model_copy(update={"home": tmp_path / "unbroken", "database_url": None})
        run_list(Job(Path("list.csv"), Path("unbroken.csv"), no_osm=True), apart)
        server.requests = []
        with pytest.raises(WorkLeft, match="opens at 2027-01-10 23:00"):
            night_run("2027-01-10 12:00+03")
        endings = []
        for day, answers in ((11, 25), (12, 25), (13, 100)):
            # Each night the source hangs after so many answers, and the window's last seconds run out.
            last = len(server.requests) + answers
            server.faults = lambda number, question, last=last: "hang" if number > last else None
            endings.append(night_run(f"2027-01-{day} 01:59:55+03").unfinished)
        assert server.repeats == 0
    assert [ending and ending.exit_code for ending in endings] == [75, 75, None]
    assert "the deadline: 35 rows are pending" in str(endings[0])
    assert_complete(read_result(), houses)
    assert read_result() == read_result("unbroken.csv")
