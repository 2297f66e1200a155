"""The questions that a run has still to hand out, kept in step with the answers that come in."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import polars as pl
import sqlalchemy as sa

from etazh.address.parser import parse_many
from etazh.dispatch.chain import Chain, Gap, survey_question
from etazh.model.fields import Answer
from etazh.model.sources import ATLAS, GEOCODERS
from etazh.sources.remote.nearby import RADIUS_M, pick_buildings, points_of
from etazh.sources.remote.protocol import Point, Question
from etazh.store.answers import AnswerSummary, load_answer_summaries, replace_answers

SURVEY_SIZE, SURVEY_SECONDS = 2_000, 10  # the atlas is read in few, large passes
RECHECK_SECONDS = 0.5


class Buildings(Protocol):
    """What the remote stage needs of the atlas."""

    def covers(self, points: pl.DataFrame) -> pl.Series: ...

    def near(self, points: pl.DataFrame, metres: int = ...) -> pl.DataFrame: ...


class Backlog:
    """Each open address is in one place: waiting for a source or the atlas, put off, or out in a batch."""

    def __init__(self, engine: sa.Engine, chain: Chain, gaps: Mapping[str, Gap], atlas: Buildings | None) -> None:
        self._engine, self.chain, self._gaps, self._atlas = engine, chain, gaps, atlas
        self.waiting: dict[str, deque[Question]] = {name: deque() for name in chain.geocoders + chain.surveyors}
        self.dropped: dict[str, set[str]] = {}  # the sources given up for this run, and whom they leave unanswered
        self.failed: set[tuple[str, str]] = set()  # each a key and a source
        self.open: set[str] = set()
        self.unanswered: set[str] = set()  # no longer open, since their sources failed on them or were given up
        self._to_survey: list[Question] = []
        self._surveyed: dict[str, Point | None] = {}
        self._put_off: list[str] = []
        self._surveyed_at = self._rechecked_at = time.monotonic()

    def plan(self, keys: Sequence[str], summaries: Mapping[str, Mapping[str, AnswerSummary]] | None = None) -> None:
        """Put each address in line for its next source, if it has one."""
        if summaries is None:
            summaries = load_answer_summaries(self._engine, keys) if keys else {}
        for key in keys:
            if self._enqueue(self._gaps[key], summaries.get(key, {})):
                self.open.add(key)
            else:
                self.open.discard(key)

    def _enqueue(self, gap: Gap, summaries: Mapping[str, AnswerSummary]) -> bool:
        steps, due = list(self.chain.steps(gap, summaries)), None
        for source, question in steps:
            if source in self.dropped:
                self.dropped[source].add(gap.key)
            elif (gap.key, source) not in self.failed:
                due = source, question
                break
        # The atlas is looked at anew in each run, since the map may have changed.
        if self._atlas is not None and (due is None or due[0] not in GEOCODERS):
            survey = survey_question(gap, summaries)
            if survey and self._surveyed.get(gap.key) != survey.point:
                self._to_survey.append(survey)
                return True
        if due:
            self.waiting[due[0]].append(due[1])
        elif steps:
            self.unanswered.add(gap.key)
        return due is not None

    def take(self, source: str, batches: int, size: int, *, partial: bool) -> list[list[Question]]:
        line, taken = self.waiting[source], list[list[Question]]()
        while len(taken) < batches and len(line) >= (1 if partial else size):
            taken.append([line.popleft() for _ in range(min(size, len(line)))])
        return taken

    def put_back(self, source: str, batches: Sequence[Sequence[Question]]) -> None:
        self.waiting[source].extendleft(reversed([question for batch in batches for question in batch]))

    def put_off(self, keys: Iterable[str]) -> None:
        """For addresses that another lane is asking about."""
        self._put_off += keys

    def drop_source(self, source: str) -> None:
        """Go on without `source`: its addresses pass down the chain."""
        self.dropped[source] = set()
        self._plan_again(source)

    def mark_floorless(self, source: str) -> None:
        """Stop asking `source` about addresses that lack only floors."""
        self.chain = replace(self.chain, floorless=self.chain.floorless | {source})
        self._plan_again(source)

    def _plan_again(self, source: str) -> None:
        keys = [question.key for question in self.waiting[source]]
        self.waiting[source].clear()
        self.plan(keys)

    def catch_up(self, *, flush: bool) -> None:
        """Look again at what was put off, and in the atlas if enough has gathered or `flush` says so."""
        now = time.monotonic()
        if self._put_off and now - self._rechecked_at > RECHECK_SECONDS:
            keys, self._put_off, self._rechecked_at = self._put_off, [], now
            self.plan(keys)
        ripe = flush or len(self._to_survey) >= SURVEY_SIZE or now - self._surveyed_at > SURVEY_SECONDS
        if self._atlas is not None and self._to_survey and ripe:
            questions, self._to_survey = self._to_survey, []
            keys = [question.key for question in questions]
            replace_answers(self._engine, ATLAS.name, keys, _survey_atlas(self._atlas, questions))
            self._surveyed |= {question.key: question.point for question in questions}
            self._surveyed_at = time.monotonic()
            self.plan(keys)


def _survey_atlas(atlas: Buildings, questions: Sequence[Question]) -> list[tuple[Question, Answer]]:
    """Answers for the points that the atlas covers. The others are left to a remote source."""
    points = points_of(questions)
    points = points.filter(atlas.covers(points))
    if points.is_empty():
        return []
    keys = set(points["key"])
    covered = [question for question in questions if question.key in keys]
    parse_many([question.address for question in covered])
    return list(zip(covered, pick_buildings(covered, atlas.near(points, RADIUS_M)), strict=True))
