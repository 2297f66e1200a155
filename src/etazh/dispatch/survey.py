"""Looking in the atlas for the building at a geocoder's point."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import polars as pl

from etazh.sources.remote.nearby import RADIUS_M, Nearby, pick_building
from etazh.sources.remote.records import Answer, Question


class Buildings(Protocol):
    """What the remote stage needs of the atlas."""

    def covers(self, points: pl.DataFrame) -> pl.Series: ...

    def near(self, points: pl.DataFrame, metres: int = ...) -> pl.DataFrame: ...


def survey_atlas(atlas: Buildings, questions: Sequence[Question]) -> list[tuple[Question, Answer]]:
    """Answers for the points that the atlas covers. The others are left to Overpass."""
    rows = [(question.key, question.point.lat, question.point.lon) for question in questions if question.point]
    points = pl.DataFrame(rows, {"key": pl.String, "lat": pl.Float64, "lon": pl.Float64}, orient="row")
    points = points.filter(atlas.covers(points))
    if points.is_empty():
        return []
    around = defaultdict(list)
    for row in atlas.near(points, RADIUS_M).sort("osm_id").iter_rows(named=True):
        stated = {name: row[name] for name in ("lat", "lon", "floors", "height_m", "purpose", "osm_id", "osm_tags")}
        around[row["key"]].append(
            Nearby(Answer("matched", **stated), json.loads(row["osm_tags"] or "{}"), row["contains"])
        )
    covered = set(points["key"])
    return [
        (question, pick_building(question, around[question.key])) for question in questions if question.key in covered
    ]
