"""Giving the addresses on nodes, parts and plots to buildings."""

import polars as pl

from etazh.atlas.osm import opl
from etazh.atlas.osm.addresses import addresses
from etazh.atlas.osm.buildings import to_layer_schema, with_tag_facts
from etazh.atlas.osm.surroundings import Surroundings

CARRIERS = pl.Schema(
    {
        "building": pl.UInt32,
        "carrier": pl.String,
        "second": pl.Boolean,
        **dict.fromkeys(
            ("housenumber", "letter", "street", "place", "city", "suburb", "district", "region"), pl.String
        ),
    }
)


def assign_addresses(
    around: Surroundings, hosts: pl.DataFrame, on_plots: pl.DataFrame, numbered: pl.DataFrame, first_free: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The occupants' carrier rows, and building rows, from `first_free` on, for those that have no building.

    `numbered` has the `building` and `housenumber` of the outlines on plots.
    """
    occupants = around.occupants.filter(pl.col("carrier").is_not_null())
    occupants = occupants.select("point", "id", "lat", "lon", "tags", "carrier")
    occupants = occupants.with_columns(opl.tags_as_json(occupants["tags"]))
    carried = addresses(occupants, "point", around.associated)

    # Of outlines that overlap, the innermost is the host, unless it is only a roof.
    hosts = hosts.sort("standing", "area_m2", "building", descending=[True, False, False]).unique("point", keep="first")
    hosts = hosts.select("point", "building")
    numbered = pl.concat([numbered, hosts.join(carried, on="point").select("building", "housenumber")])
    on_plots = on_plots.join(hosts, on="point", how="anti")
    hosts = pl.concat([hosts, _main_buildings(on_plots, carried, numbered)])

    alone = occupants.join(hosts, on="point", how="anti", maintain_order="left")
    alone = alone.join(carried, on="point", how="semi", maintain_order="left")
    hosts = pl.concat([hosts, alone.select("point").with_row_index("building", first_free).select(hosts.columns)])
    carried = carried.join(hosts, on="point", maintain_order="left")
    carried = carried.join(occupants.select("point", "carrier"), on="point", maintain_order="left")
    return carried.select(CARRIERS.names()), to_layer_schema(with_tag_facts(alone))


def _main_buildings(on_plots: pl.DataFrame, carried: pl.DataFrame, numbered: pl.DataFrame) -> pl.DataFrame:
    """Each plot's building: one with the plot's number, else the largest, provided that it has no other number."""
    same = on_plots.join(numbered, on="building").join(carried, on=["point", "housenumber"], how="semi")
    largest_first = [frame.sort("area_m2", "building", descending=True) for frame in (same, on_plots)]
    same, largest = (frame.unique("point", keep="first").select("point", "building") for frame in largest_first)
    return pl.concat([same, largest.join(numbered, on="building", how="anti")]).unique("point", keep="first")
