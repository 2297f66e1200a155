"""The chain of sources: given what is known of an address, whom to ask next."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from etazh.model.sources import GEOCODERS, SOURCES, SURVEYORS, Ability, sources_by_rank
from etazh.model.status import Status
from etazh.sources.remote.protocol import Point, Question
from etazh.store.answers import AnswerSummary
from etazh.store.source_state import SourceState

# These hold the map's own data, so of an address that the map has they know no more than it does.
_MAP_GEOCODERS = frozenset(name for name in GEOCODERS if Ability.READS_MAP in SOURCES[name].abilities)


class Gap(NamedTuple):
    """An address that the local stage and the user's corrections leave without a building or without floors."""

    key: str
    address: str
    query: str
    located: bool
    has_floors: bool
    ambiguous: bool  # the map has several buildings at this address


@dataclass(frozen=True)
class Chain:
    """The sources that are on, in the order in which they are asked."""

    geocoders: tuple[str, ...]
    surveyors: tuple[str, ...]
    floorless: frozenset[str] = frozenset()  # those that have shown that they give no floors

    @classmethod
    def of(cls, enabled: Collection[str], merge_order: Sequence[str], states: Mapping[str, SourceState]) -> Self:
        """A source that ranks higher in the merge is asked first."""
        names = [source.name for source in sources_by_rank(merge_order) if source.name in enabled]
        return cls(
            tuple(name for name in names if name in GEOCODERS),
            tuple(name for name in names if name in SURVEYORS),
            frozenset(name for name in names if name in states and states[name].floorless),
        )

    def steps(self, gap: Gap, summaries: Mapping[str, AnswerSummary]) -> Iterator[tuple[str, Question]]:
        """The sources that could still add something, each with its question. Only the first is due now."""
        summaries = _relevant(gap, summaries)
        matches = [answer for answer in summaries.values() if answer.status == Status.MATCHED]
        located = gap.located or bool(matches)
        has_floors = gap.has_floors or any(answer.floors is not None for answer in matches)
        for source in self.geocoders:
            if source in _MAP_GEOCODERS and (gap.located or gap.ambiguous):
                continue
            may_add_floors = not has_floors and source not in _MAP_GEOCODERS and source not in self.floorless
            if source in summaries:
                if summaries[source].stale:
                    yield source, Question(gap.key, gap.address, gap.query)
            elif not located or may_add_floors:
                yield source, Question(gap.key, gap.address, gap.query, floors_only=located)
        if self.surveyors and (question := survey_question(gap, summaries)) and not _is_surveyed(question, summaries):
            yield from ((source, question) for source in self.surveyors)


def survey_question(gap: Gap, summaries: Mapping[str, AnswerSummary]) -> Question | None:
    """The question about the buildings around a geocoder's point, where that may give the floors."""
    if gap.located or gap.has_floors:
        return None
    found = [(source, summaries[source]) for source in GEOCODERS if source in _relevant(gap, summaries)]
    if any(answer.status == Status.MATCHED and answer.floors is not None for _, answer in found):
        return None
    for status in (Status.MATCHED, Status.PROBABLE):
        for source, answer in found:
            if answer.status == status and answer.lat is not None and answer.lon is not None:
                exact = status == Status.MATCHED
                point = Point(source, answer.lat, answer.lon, exact, answer.region, answer.settlement)
                return Question(gap.key, gap.address, gap.query, point=point)
    return None


def _is_surveyed(question: Question, summaries: Mapping[str, AnswerSummary]) -> bool:
    assert question.point is not None
    return any(not answer.stale and answer.via == question.point.via for answer in summaries.values())


def _relevant(gap: Gap, summaries: Mapping[str, AnswerSummary]) -> Mapping[str, AnswerSummary]:
    """A geocoder's pick among the map's own twins, made in a run without that map, settles nothing."""
    if not gap.ambiguous:
        return summaries
    return {source: answer for source, answer in summaries.items() if _MAP_GEOCODERS.isdisjoint((source, answer.via))}
