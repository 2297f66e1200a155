"""Kinds of settlement, largest first, and how far each reaches when the map gives it no outline."""

CITY, TOWN, VILLAGE, HAMLET, GARDEN, SUBURB, NAMELESS = range(7)

RANKS = {
    "city": CITY,
    "town": TOWN,
    "village": VILLAGE,
    "hamlet": HAMLET,
    "isolated_dwelling": HAMLET,
    "farm": HAMLET,
    "allotments": GARDEN,
    "suburb": SUBURB,
    "borough": SUBURB,
    "quarter": SUBURB,
    "neighbourhood": SUBURB,
}

# The usual distance, in metres, from a settlement's centre to its edge.
RADIUS_M = (8000, 3000, 1300, 900, 500, 1500, 8000)
