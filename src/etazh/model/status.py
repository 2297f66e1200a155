"""How sure an answer is, and what its floors rest on."""

from enum import StrEnum


class Status(StrEnum):
    """The surest first."""

    MATCHED = "matched"
    PROBABLE = "probable"
    AMBIGUOUS = "ambiguous"
    STREET = "street"
    SETTLEMENT = "settlement"
    NOT_FOUND = "not_found"
    INVALID = "invalid"
    PENDING = "pending"


class RemoteState(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"


class Basis(StrEnum):
    """What kind of figure `floors_best` is."""

    STATED = "stated"
    FROM_HEIGHT = "from_height"
    ESTIMATED = "estimated"


class Mismatch(StrEnum):
    """What the list itself says of a row, where that disagrees with what was found."""

    POINT = "point"
    FLOORS = "floors"
    BOTH = "both"


class EstimateFrom(StrEnum):
    HEIGHT = "height"
    FLOORS_WITH_BASEMENTS = "floors_with_basements"
    PLAN = "plan"
    FLOOR_AREA = "floor_area"
    FOOTPRINT = "footprint"
    LIKELY_BUILDING = "likely_building"
    CANDIDATES = "candidates"
    LIKELY_OUTLINE = "likely_outline"
    STREET = "street"
    SETTLEMENT = "settlement"
    TYPICAL = "typical"


SCORES = dict.fromkeys(Status, 0.0) | {
    Status.MATCHED: 1.0,
    Status.PROBABLE: 0.7,
    Status.AMBIGUOUS: 0.5,
    Status.STREET: 0.3,
    Status.SETTLEMENT: 0.1,
}
NOTED = 0.1  # taken off a match that needed a habit, another name or a forgiven typo

# `point_error_m` where a source does not say how far off its point may be.
USUAL_POINT_ERROR_M = {
    Status.MATCHED: 0,
    Status.PROBABLE: 50,
    Status.AMBIGUOUS: 150,
    Status.STREET: 800,
    Status.SETTLEMENT: 5000,
}


def score_of(status: Status, noted: bool = False) -> float:
    return SCORES[status] - NOTED * (noted and status == Status.MATCHED)
