"""The matcher's scores on real maps and lists, by the scorers that come with the data."""

import json
import subprocess
import sys

import pytest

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
def scored(real_data, etazh, bench):
    def score(name, scorer):
        folder = real_data / "sets" / name
        etazh("run", folder / "addresses.csv", "--osm", folder / "map.osm.pbf", "-o", "result.csv")
        return json.loads(bench(scorer, folder, "result.csv"))

    return score


@pytest.mark.parametrize("name", SCORES)
def test_a_set_keeps_its_scores(scored, name):
    found, placed, wrong = SCORES[name]
    scores = scored(name, "score.py")
    assert scores["found"] >= found and scores["placed"] >= placed and scores["wrong"] <= wrong, scores
