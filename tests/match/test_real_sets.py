"""The matcher's scores on real maps and lists, by the scorers that come with the data."""

import json
import subprocess
import sys

import pytest

from tests.match.thinning import thin

# The least share found and placed, and the greatest share of matches on another building, in per cent.
SCORES = {
    "nizhny": (97.51, 99.42, 0.06),
    "yekaterinburg": (98.33, 99.04, 0),
    "petersburg": (81.24, 95.52, 1.91),  # its seven wrong rows are faults of the key
    "moscow": (84.79, 93.74, 0.22),
    "moscow-wide": (99.7, 99.82, 0.04),
    "villages": (99.06, 99.82, 0),
}


@pytest.fixture
def bench(real_data):
    def run(script, *arguments):
        done = subprocess.run([sys.executable, real_data.parent / "bench" / script, *arguments], capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout

    return run


@pytest.fixture
def scored(etazh, bench):
    def score(folder, scorer):
        etazh("run", folder / "addresses.csv", "--osm", folder / "map.osm.pbf", "-o", "result.csv")
        return json.loads(bench(scorer, folder, "result.csv"))

    return score


@pytest.mark.parametrize("name", SCORES)
def test_a_set_keeps_its_scores(scored, real_data, name):
    found, placed, wrong = SCORES[name]
    scores = scored(real_data / "sets" / name, "score.py")
    assert scores["found"] >= found and scores["placed"] >= placed and scores["wrong"] <= wrong, scores


def assert_placed(scores, median_m, within_50, on_own):
    assert scores["median_m"] <= median_m and scores["within_50"] >= within_50 and scores["on_own"] >= on_own, scores
    assert scores["claimed"] <= 0.3 and 73 <= scores["in_radius"] <= 90, scores


@pytest.mark.parametrize(("name", "targets"), [("krymsk-gaps", (10, 80, 50)), ("nizhny-gaps", (45, 52, 25))])
def test_houses_taken_off_a_map_are_placed_again(scored, real_data, name, targets):
    assert_placed(scored(real_data / "sets" / name, "placing.py"), *targets)


def test_houses_are_placed_on_a_map_with_street_lines(scored, real_data, tmp_path):
    thin(real_data / "sets/nizhny/map.osm.pbf", "Нижний Новгород", tmp_path)
    assert_placed(scored(tmp_path, "placing.py"), 40, 57, 27)
