"""As a library, etazh leaves its host's process as it found it."""

import subprocess
import sys

from tests.drawing import Drawing

HOST = """
import gc, os, signal
import numpy, polars, scipy.spatial, shapely, sklearn.ensemble, threadpoolctl

def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    signals = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 0, dict(os.environ), os.getcwd(), pools, signals

gc.freeze()
before = state()
import etazh
assert etazh.enrich(polars.DataFrame({"address": ["улица Мира, 1"]}), osm=["map.osm"])["floors"][0] == 2
assert state() == before
"""


def test_the_collector_environment_signals_and_thread_limits_stay_as_they_were():
    town = Drawing()
    town.place("Ольховка", 0, 0)
    for number in range(1, 150):
        town.house(number * 30, 0, "улица Мира", number, levels=number % 2 + 1)
    town.save("map.osm")
    done = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
