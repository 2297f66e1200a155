"""Coordinates written where an address would be: `56.3178, 44.0209`, `56°19'04"N 44°01'15"E`, `POINT(44.02 56.31)`."""

import polars as pl

LAT, LON = "given_lat", "given_lon"
MAX_DEGREES = 180  # also of a latitude, so that a swapped pair is kept and can be called so

_DECIMAL = r"-?\d{1,3}[.,]\d+"
_SEXAGESIMAL = r"""\d{1,3}\s*°\s*\d\d?(?:[.,]\d+)?\s*['′’](?:\s*\d\d?(?:[.,]\d+)?\s*(?:["″”]|''))?"""
_NORTH, _EAST = r"(?:n|с\.?\s?ш\.?)", r"(?:e|е|в\.?\s?д\.?)"
_ANGLE = rf"({_SEXAGESIMAL}|{_DECIMAL}|\d{{2,3}})\s*°?"
_PAIR = rf"(?i)^\s*(?:geo:|[(\[])?\s*{_NORTH}?\s*{_ANGLE}\s*{_NORTH}?[\s,;]+{_EAST}?\s*{_ANGLE}\s*{_EAST}?\s*[)\]]?\s*$"
_WKT = r"(?i)^\s*point\s*\(\s*(\S+)\s+([^\s)]+)\s*\)\s*$"
# Two whole numbers are no point, and a look at the first characters rules out nearly every address.
LIKE_A_POINT = r"(?i)^[\s(\[n]*(?:geo:|point[\s(]*)?-?(?:\d{1,3}(?:[.,]\d|\s*°)|\d{2,3}[\s,;]+\d{2,3}[.,]\d)"


def read_points(texts: pl.Series) -> pl.DataFrame | None:
    """LAT and LON for each text, null where it is no point; None if none is. `0, 0` is how lists say "unknown"."""
    candidates = texts.str.contains(LIKE_A_POINT)
    if not candidates.any():
        return None
    text = pl.when(candidates).then(texts).str.replace(_WKT, "$2 $1")
    angles = pl.select(text.str.extract_groups(_PAIR).struct.unnest())
    points = pl.DataFrame([_degrees(angles.to_series(at)).alias(name) for at, name in enumerate((LAT, LON))])
    on_earth = pl.max_horizontal(pl.all().abs()).is_between(0, MAX_DEGREES, "right")
    points = points.select(pl.when(on_earth).then(pl.all()))
    return points if points[LAT].count() else None


def _degrees(angles: pl.Series) -> pl.Series:
    angles = angles.str.replace_all(",", ".", literal=True)
    decimal = angles.cast(pl.Float64, strict=False)
    if decimal.count() == angles.count():
        return decimal
    numbers = angles.str.extract_all(r"-?[\d.]+").cast(pl.List(pl.Float64))
    degrees, minutes, seconds = (numbers.list.get(at, null_on_oob=True) for at in range(3))
    return degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600


def point_text() -> pl.Expr:
    """LAT and LON as one text, which `read_points` reads back. It is exact to about a centimetre."""
    lat, lon = (pl.col(name).round(7).cast(pl.Decimal(10, 7)).cast(pl.String) for name in (LAT, LON))
    return lat + ", " + lon
