"""The columns of a result, and of the frames that it is merged from."""

import polars as pl

ATTRIBUTION = "© OpenStreetMap contributors, ODbL"

RESULT = pl.Schema(
    {
        "status": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "point_source": pl.String(),
        "floors": pl.Int32(),
        "floors_source": pl.String(),
        "height_m": pl.Float64(),
        "floors_estimate": pl.Int32(),
        "floors_low": pl.Int32(),
        "floors_high": pl.Int32(),
        "floors_best": pl.Int32(),
        "floors_basis": pl.String(),
        "region": pl.String(),
        "settlement": pl.String(),
        "purpose": pl.String(),
        "matched_address": pl.String(),
        "osm_id": pl.String(),
        "osm_tags": pl.String(),
        "score": pl.Float64(),
        "note": pl.String(),
        "remote": pl.String(),
        "updated_at": pl.String(),
        "attribution": pl.String(),
    }
)

# What one source says of one address. A `probable` answer holds the floors of the building it suspects:
# only the merge decides what counts as fact.
FACTS = pl.Schema(
    {
        "status": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "floors": pl.Int32(),
        "height_m": pl.Float64(),
        "purpose": pl.String(),
        "region": pl.String(),
        "settlement": pl.String(),
        "matched_address": pl.String(),
        "osm_id": pl.String(),
        "osm_tags": pl.String(),
        "score": pl.Float64(),
        "note": pl.String(),
    }
)

# Remote answers and corrections. `key` is the parsed address, so they hold across lists.
ANSWERS = pl.Schema({"key": pl.String(), "source": pl.String(), **FACTS})

# The local stage's output, a row for each input row; its facts are the map's.
LOCAL = pl.Schema(
    {
        "address": pl.String(),  # as the row has it, with --city in front where it names no town
        "key": pl.String(),  # null where the row is `invalid`
        **FACTS,
        "query": pl.String(),  # for a geocoder, in the map's spelling; empty if none is on; null with no house
        "candidates": pl.String(),  # OSM ids, space-separated, of `ambiguous` and `probable` rows
        "register_floors": pl.Int32(),
        "register_by_building": pl.Boolean(),  # the register has them under another address of the matched building
        "floors_estimate": pl.Int32(),
        "floors_low": pl.Int32(),
        "floors_high": pl.Int32(),
    }
)
