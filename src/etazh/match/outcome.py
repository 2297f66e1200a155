"""What each status is worth as a score."""

SCORES = {
    "matched": 1.0,
    "probable": 0.7,
    "ambiguous": 0.5,
    "street": 0.3,
    "settlement": 0.1,
    "not_found": 0.0,
    "invalid": 0.0,
}
NOTED = 0.1  # taken off a match that needed a habit, another name or a forgiven typo


def score_of(status: str, noted: bool) -> float:
    return SCORES[status] - NOTED * (noted and status == "matched")
