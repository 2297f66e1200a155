"""A list's own house ids, points and floors. The first two stand in for a missing address; the last two are checked."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from etazh.address.house_ids import HOUSE_ID
from etazh.address.points import LAT, LIKE_A_POINT, LON, read_points
from etazh.errors import BadInput
from etazh.model.fields import MAX_FLOORS
from etazh.tables.contents import Sample, is_house_id
from etazh.tables.features import read_features
from etazh.tables.results import is_result
from etazh.tables.roles import MOST, columns_with_role

FLOORS = "given_floors"
GIVEN = pl.Schema({LAT: pl.Float64(), LON: pl.Float64(), FLOORS: pl.Int32()})
_DEGREES = re.compile(r"""-?\d{1,3}(?:[.,]\d+|\s*°.*)?""")
_PRECISE_DEGREES = re.compile(r"\d{2,3}[.,]\d{3,}")


@dataclass(frozen=True)
class GivenColumns:
    point: tuple[int, ...] = ()  # one column that holds both, or the latitude's and the longitude's
    floors: int | None = None
    house_ids: tuple[int, ...] = ()

    def read_ids(self, text: Callable[[int], pl.Series]) -> pl.Expr:
        """For each row, the first of its cells that holds a house's id."""
        cells = (pl.lit(text(place)).str.extract(HOUSE_ID) for place in self.house_ids)
        return pl.coalesce(None, *cells)

    def read(self, text: Callable[[int], pl.Series], height: int) -> pl.DataFrame:
        """GIVEN for each row."""
        columns: list[pl.Series] = []
        if self.point:
            cells = pl.select(pl.concat_str(map(pl.lit, map(text, self.point)), separator="; ")).to_series()
            points = read_points(cells)
            columns += [] if points is None else points.get_columns()
        if self.floors is not None:
            floors = text(self.floors).str.extract(r"^\s*(\d{1,3})(?:[.,]0+)?\s*(?:эт\w*\.?)?\s*$").cast(pl.Int32)
            columns.append(floors.set(~floors.is_between(1, MAX_FLOORS).fill_null(True), None).alias(FLOORS))
        found = {column.name: column for column in columns}
        return pl.DataFrame(
            [found.get(name, pl.Series(name, dtype=kind).clear(height)) for name, kind in GIVEN.items()]
        )


def find_given(names: Sequence[str], sample: Sample) -> GivenColumns:
    """By the columns' names."""

    def best(role: str, fits: Callable[[str], bool]) -> tuple[int, ...]:
        return tuple(place for _, place in columns_with_role(names, role) if sample.share(place, fits) >= MOST)[:1]

    pair = best("lat", _is_degrees) + best("lon", _is_degrees)
    ids = best("fias_id", is_house_id) + best("cadastral_number", is_house_id)
    floors = best("floors", lambda cell: cell[0].isdecimal())
    return GivenColumns(pair if len(pair) == 2 else best("point", _is_point), floors[0] if floors else None, ids)


def find_unnamed_keys(names: Sequence[str], sample: Sample, named: GivenColumns) -> GivenColumns:
    """For a list that has no addresses, the columns of points or ids that it lacks names for, by their cells."""
    if named.point or named.house_ids:
        return named
    ids = [place for place, name in enumerate(names) if name and sample.share(place, is_house_id) >= MOST]
    point = _find_unnamed_point(names, sample)
    return replace(named, point=point, house_ids=tuple(ids) if not point else ())


def _find_unnamed_point(names: Sequence[str], sample: Sample) -> tuple[int, ...]:
    """`56.3178, 44.0209` in one column, or in two side by side."""
    places = [place for place, name in enumerate(names) if name]
    precise = [place for place in places if sample.share(place, _is_precise) >= MOST]
    pairs = [(place, place + 1) for place in precise if place + 1 in precise]
    found = [*((place,) for place in places if sample.share(place, _is_point) >= MOST), *pairs]
    return found[0] if len(found) == 1 else ()


def _is_degrees(cell: str) -> bool:
    return bool(_DEGREES.fullmatch(cell))


def _is_precise(cell: str) -> bool:
    return bool(_PRECISE_DEGREES.fullmatch(cell))


def _is_point(cell: str) -> bool:
    return bool(re.match(LIKE_A_POINT, cell)) and len(re.findall(r"\d[.,]\d|°", cell)) > 1


def read_geojson(data: bytes) -> pl.DataFrame:
    """The features' properties as text, then `latitude` and `longitude`. A line or a polygon gives a point on it."""
    try:
        document = json.loads(data)
        features = document["features"] if document["type"] == "FeatureCollection" else [document]
        properties = [{**_id_of(feature), **(feature.get("properties") or {})} for feature in features]
        points = [_point_of(feature["geometry"]) for feature in features]
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise BadInput("points.not_geojson", reason=str(error)) from None
    if any(abs(degrees or 0) > 360 for point in points for degrees in point):
        raise BadInput("points.projected")
    names = dict.fromkeys(name for one in properties for name in one)
    columns = [pl.Series(name, [_as_cell(one.get(name)) for one in properties], pl.String) for name in names]
    return _with_points(
        pl.DataFrame(columns), pl.DataFrame(points, dict.fromkeys(("lat", "lon"), pl.Float64), orient="row")
    )


def read_feature_list(path: Path) -> pl.DataFrame:
    """The columns of a GeoPackage or a Shapefile, then `latitude` and `longitude` as for GeoJSON."""
    cells, places = read_features(path, list)
    return _with_points(cells.fill_nan(None), places)


def _with_points(cells: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """The points of a result are etazh's own earlier answers, not the user's word on where the rows are."""
    if is_result(cells.columns):
        return cells
    columns = cells.get_columns()
    for axis, name in (("lat", "latitude"), ("lon", "longitude")):
        while name in cells:
            name += "_"
        columns.append(points[axis].alias(name))
    return pl.DataFrame(columns)


def _id_of(feature: dict[str, Any]) -> dict[str, Any]:
    return {"id": feature["id"]} if "id" in feature else {}


def _point_of(geometry: dict[str, Any] | None) -> tuple[float | None, float | None]:
    if not geometry or not (geometry.get("coordinates") or geometry.get("geometries")):
        return None, None
    if geometry["type"] == "Point":
        return float(geometry["coordinates"][1]), float(geometry["coordinates"][0])
    import shapely

    try:
        point = shapely.point_on_surface(shapely.from_geojson(json.dumps(geometry)))
    except shapely.errors.ShapelyError as error:
        raise ValueError(error) from None
    return round(point.y, 7), round(point.x, 7)


def _as_cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
