"""Looking in the atlas for the building at a geocoder's point."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from etazh.sources.remote.nearby import RADIUS_M, pick_buildings, points_of
from etazh.sources.remote.records import Answer, Question


class Buildings(Protocol):
    """What the remote stage needs of the atlas."""

    def covers(self, points: pl.DataFrame) -> pl.Series: ...

    def near(self, points: pl.DataFrame, metres: int = ...) -> pl.DataFrame: ...


def survey_atlas(atlas: Buildings, questions: Sequence[Question]) -> list[tuple[Question, Answer]]:
    """Answers for the points that the atlas covers. The others are left to Overpass."""
    points = points_of(questions)
    points = points.filter(atlas.covers(points))
    if points.is_empty():
        return []
    keys = set(points["key"])
    covered = [question for question in questions if question.key in keys]
    return list(zip(covered, pick_buildings(covered, atlas.near(points, RADIUS_M)), strict=True))
