"""Running the remote stage in the test's own process."""

from dataclasses import dataclass

import polars as pl

from etazh.dispatch.gaps import find_gaps, remote_states
from etazh.lanes.locks import lane_lock
from etazh.lanes.stopping import Stop
from etazh.lanes.windows import lane_of
from etazh.messages import ENGLISH, Message
from etazh.model.frames import ANSWER, RESULT, ROW, side_by_side
from etazh.model.sources import MAP, REGISTER
from etazh.pipeline.remote import RemoteStage
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.store.answers import load_answers
from etazh.store.database import open_store

QUICK = {"first_pause": 0.005, "longest_pause": 0.05}


class Notes(Reporter):
    def __init__(self):
        self.lines, self.progress = [], []

    def say(self, message):
        self.lines.append(ENGLISH.word(message))

    warn = say

    def remote_progress(self, progress):
        self.progress.append(progress)


def settings_for(*servers, limits=None, remote=None, **more):
    """`limits` go into every server's table."""
    sources = {server.NAME: server.settings | (limits or {}) for server in servers}
    return Settings(**{"sources": sources, "remote": QUICK | (remote or {})} | more)


def unlocated(houses, status="not_found", floors=None, register_floors=None, **known):
    """The local stage's rows for houses that the map lacks, unless `known` says otherwise."""
    rows = pl.DataFrame([dict.fromkeys(ROW, house.address) | known for house in houses], ROW)
    answers = {
        MAP: {"status": status, "floors": floors, "lat": 56.0 if status == "matched" else None},
        REGISTER: {"status": register_floors and "matched", "floors": register_floors},
    }
    return side_by_side(rows, {source: pl.DataFrame([said] * len(houses), ANSWER) for source, said in answers.items()})


@dataclass
class Asked:
    answers: pl.DataFrame
    states: list
    said: str
    stopped_by: Message | None

    def floors(self, source):
        """By address, for the buildings that `source` matched."""
        return dict(self.answers.filter(source=source, status="matched").select("key", "floors").rows())


def ask(settings, local, *, atlas=None, lane="default", stop=None, notes=None, **terms):
    engine, notes, stop = open_store(settings), notes or Notes(), stop or Stop()
    merged = RESULT.to_frame().clear(local.height)
    try:
        with lane_lock(engine, settings, lane, "list", stop) as run:
            stage = RemoteStage(engine, settings, notes, run, lane_of(settings, lane), stop, **terms)
            cause = stage.ask(find_gaps(local, merged), atlas)
        states = remote_states(engine, settings.sources.enabled, settings.merge_order, local, merged)[
            "remote"
        ].to_list()
        return Asked(load_answers(engine, local["key"]).sort("key", "source"), states, "\n".join(notes.lines), cause)
    finally:
        engine.dispose()


def floors_of(houses):
    return {house.address: house.floors for house in houses}
