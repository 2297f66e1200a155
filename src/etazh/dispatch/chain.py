"""The chain of sources: given what is known of an address, whom to ask next."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from etazh.sources.remote.records import GEOCODERS, SURVEYORS, Point, Question
from etazh.store.answers import Heard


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
    geocoders: tuple[str, ...]  # those that are on, in the order they are asked
    overpass: bool
    floorless: bool = False  # 2GIS has shown that it gives no floors

    @classmethod
    def of(cls, enabled: Collection[str], order: Sequence[str], *, floorless: bool = False) -> Self:
        """The geocoder that ranks higher in the merge is asked first."""
        ranked = GEOCODERS if order.index("2gis") < order.index("osm") else GEOCODERS[::-1]
        return cls(tuple(name for name in ranked if name in enabled), "overpass" in enabled, floorless)

    def steps(self, gap: Gap, heard: Mapping[str, Heard]) -> Iterator[tuple[str, Question]]:
        """The sources that could still add something, each with its question. Only the first is due now."""
        heard = _relevant(gap, heard)
        matches = [answer for answer in heard.values() if answer.status == "matched"]
        located = gap.located or bool(matches)
        has_floors = gap.has_floors or any(answer.floors is not None for answer in matches)
        for source in self.geocoders:
            if source == "nominatim" and (gap.located or gap.ambiguous):
                continue  # it holds the same map, so it knows no more of these
            if source in heard:
                if heard[source].stale:
                    yield source, Question(gap.key, gap.address, gap.query)
            elif not located or (source == "2gis" and not has_floors and not self.floorless):
                yield source, Question(gap.key, gap.address, gap.query, floors_only=located)
        if self.overpass and (question := self.survey(gap, heard)):
            surveys = (heard[source] for source in SURVEYORS if source in heard)
            if not any(not done.stale and question.point and done.via == question.point.via for done in surveys):
                yield "overpass", question

    def survey(self, gap: Gap, heard: Mapping[str, Heard]) -> Question | None:
        """The question about the buildings around a geocoder's point, where that may give the floors."""
        if gap.located or gap.has_floors:
            return None
        found = [(source, heard[source]) for source in GEOCODERS if source in _relevant(gap, heard)]
        if any(answer.status == "matched" and answer.floors is not None for _, answer in found):
            return None
        for status in ("matched", "probable"):
            for source, answer in found:
                if answer.status == status and answer.lat is not None and answer.lon is not None:
                    point = Point(source, answer.lat, answer.lon, status == "matched", answer.region, answer.settlement)
                    return Question(gap.key, gap.address, gap.query, point=point)
        return None


def _relevant(gap: Gap, heard: Mapping[str, Heard]) -> Mapping[str, Heard]:
    """Nominatim's pick among the map's own twins, made in a run without that map, settles nothing."""
    if not gap.ambiguous:
        return heard
    return {source: answer for source, answer in heard.items() if "nominatim" not in (source, answer.via)}
