"""The region that a point lies in, told before any map is at hand: that of the settlements nearest to it."""

from functools import cache
from importlib.resources import files

import polars as pl

from etazh.atlas.geography import Floats, in_space
from etazh.downloads.regions import all_regions

CELLS_PER_DEGREE = 50  # points are taken together in cells of about 2 km by 1 km
NEAREST = 8
BORDER_SHARE, BORDER_KM = 1.5, 2  # a settlement this much further than the nearest may still be on the point's side


def regions_at(lat: pl.Series, lon: pl.Series) -> pl.Series:
    """For each point, a list of the codes of the regions that it may lie in; null outside Russia."""
    cells = pl.DataFrame({"lat": lat, "lon": lon}).select((pl.all() * CELLS_PER_DEGREE).round() / CELLS_PER_DEGREE)
    distinct = cells.drop_nulls().unique().filter(pl.col("lat").abs() <= 90)
    regions = pl.Series("regions", _regions_near(distinct), pl.List(pl.String))
    return cells.join(distinct.with_columns(regions), ["lat", "lon"], "left", maintain_order="left")["regions"]


def _regions_near(points: pl.DataFrame) -> list[list[str] | None]:
    from scipy.spatial import KDTree

    places = _settlements()
    codes = places["region"].to_list()
    distances, nearest = KDTree(_in_kilometres(places)).query(_in_kilometres(points), NEAREST)
    found = []
    for (lat, lon), kilometres, numbers in zip(points.iter_rows(), distances, nearest, strict=True):
        close = numbers[kilometres <= kilometres[0] * BORDER_SHARE + BORDER_KM]
        found.append([code for code in sorted({codes[at] for at in close}) if all_regions()[code].is_around(lon, lat)])
    return [regions or None for regions in found]


@cache
def _settlements() -> pl.DataFrame:
    return pl.read_csv(files("etazh.downloads").joinpath("data", "settlements.csv").read_bytes())


def _in_kilometres(points: pl.DataFrame) -> Floats:
    return in_space(points["lat"].to_numpy(), points["lon"].to_numpy()) / 1000
