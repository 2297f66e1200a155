"""From buildings to their addresses and places: the address index, read the other way round."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely

from etazh.address import regions
from etazh.address.house_number import House
from etazh.address.names import read_name
from etazh.atlas.address_index import DISPUTED, SUBURB
from etazh.atlas.atlas import Atlas
from etazh.atlas.borders import REGION_LEVEL
from etazh.atlas.geography import Floats, in_space, inside
from etazh.atlas.settlements import PLACE_KINDS
from etazh.model.columns import map_distinct

NEIGHBOUR_M = 500  # a building with no address is taken to be in the place of an address this near
MARGIN = 0.02  # degrees, which are more than that wherever there are towns


def whereabouts(atlas: Atlas, buildings: pl.DataFrame) -> pl.DataFrame:
    """`buildings`, which has building, lat and lon, with each one's place, region, settlement and matched_address."""
    addresses = _addresses_around(atlas, buildings)
    own = addresses.filter(~pl.col("doubt")).sort("carrier", "street", "house").unique("building", keep="first")
    rows = buildings.join(
        own.select("building", "place", "street_name", "house"), "building", "left", maintain_order="left"
    )
    if len(loose := rows["place"].is_null().arg_true()) and addresses.height:
        from scipy.spatial import KDTree

        distances, nearest = KDTree(in_space(*_points(addresses)), balanced_tree=False).query(
            in_space(*_points(rows[loose])), distance_upper_bound=NEIGHBOUR_M
        )
        near = np.isfinite(distances)
        rows = rows.with_columns(rows["place"].scatter(loose.filter(near), addresses["place"].gather(nearest[near])))
    places = atlas.index.places.select(region="region_name", settlement=pl.col("name").replace("", None))
    house = pl.lit(map_distinct(rows["house"], lambda code: str(House.from_code(code))))
    address = pl.concat_str(
        "settlement", pl.col("street_name").replace("", None), house, separator=", ", ignore_nulls=True
    )
    return (
        rows.join(places.with_row_index("place"), "place", "left", maintain_order="left")
        .with_columns(matched_address=pl.when(pl.col("house").is_not_null()).then(address))
        .drop("street_name", "house")
    )


def lying_in(atlas: Atlas, buildings: pl.DataFrame, name: str) -> pl.Series | None:
    """Which rows of `whereabouts` lie in the region, settlement or district of this name; None if the maps have none.

    A closed outline decides where there is one.
    """
    places = atlas.index.places.with_row_index("place")
    areas = pl.concat(pl.read_parquet(part.layers / "places.parquet") for part in atlas.parts).drop_nulls("outline")
    if (region := regions.region_named(name)) in regions.NAMES and len(named := _in_region(places, region)):
        borders = areas.filter(pl.col("admin_level") == REGION_LEVEL).select("name", "outline").iter_rows()
        if closed := [outline for own, outline in borders if regions.region_named(own) == region]:
            return _inside_any(list(map(shapely.from_wkb, closed)), buildings)
        return buildings["place"].is_in(named.implode()).fill_null(False)

    words = " ".join(read_name(name, PLACE_KINDS).words)
    settlements = places.filter(pl.col("words").list.contains(words))
    if settlements.is_empty():
        districts = _shapes_named(areas, name, ("district",))
        return _inside_any(districts, buildings) if districts else None
    settlements = settlements.filter(pl.col("rank") < SUBURB) if settlements["rank"].min() != SUBURB else settlements
    outlines = _shapes_named(areas.drop_nulls("place"), name, PLACE_KINDS)
    unbounded = settlements.filter(~_inside_any(outlines, settlements))["place"]
    within = (
        pl.col("place").is_in(unbounded.implode())
        | pl.col("parents").list.eval(pl.element().is_in(unbounded.implode())).list.any()
    )
    by_address = buildings["place"].is_in(places.filter(within)["place"].implode()).fill_null(False)
    return by_address | _inside_any(outlines, buildings)


def _addresses_around(atlas: Atlas, buildings: pl.DataFrame) -> pl.DataFrame:
    corners = [pl.col("lon", "lat").min().name.suffix("_min") - MARGIN, pl.col("lon", "lat").max() + MARGIN]
    box = buildings.select(corners).fill_null(0).row(0)
    return atlas.index.addresses_within(*box).filter(pl.col("carrier") != DISPUTED)


def _in_region(places: pl.DataFrame, region: str) -> pl.Series:
    included = [one for one in places["region"].drop_nulls().unique() if regions.includes(region, one)]
    return places.filter(pl.col("region").is_in(included))["place"]


def _shapes_named(areas: pl.DataFrame, name: str, kinds: tuple[str, ...]) -> list[Any]:
    key = read_name(name, kinds).key
    return [
        shapely.from_wkb(outline)
        for own, others, outline in areas.select("name", "other_names", "outline").iter_rows()
        if any(read_name(text, kinds).key == key for text in (own, *(others or ())))
    ]


def _inside_any(shapes: Sequence[Any], points: pl.DataFrame) -> pl.Series:
    found = np.zeros(points.height, bool)
    for members in inside(shapes, *_points(points)):
        found[members] = True
    return pl.Series(found)


def _points(frame: pl.DataFrame) -> Iterator[Floats]:
    return (frame[name].to_numpy() for name in ("lat", "lon"))
