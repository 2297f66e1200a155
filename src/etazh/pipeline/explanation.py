"""The account of how one row was read and matched."""

from typing import Any

import polars as pl

from etazh.address.column import ParsedColumn, parse_column
from etazh.address.house_number import House
from etazh.atlas.atlas import Atlas
from etazh.match.matcher import Matches, match
from etazh.match.streets import StreetMatch
from etazh.messages import Message

MAX_CANDIDATES = 12


def explain(atlas: Atlas | None, row: dict[str, Any]) -> dict[str, Any]:
    """The explanation of a stored row, from its `address`, `osm_id` and `note`."""
    parsed = parse_column(pl.Series([row["address"]], dtype=pl.String))
    return explain_row(parsed, 0, match(parsed, atlas.index) if atlas else None, row, atlas)


def explain_row(
    parsed: ParsedColumn, at: int, matches: Matches | None, result: dict[str, Any], atlas: Atlas | None
) -> dict[str, Any]:
    row = parsed.rows.row(at, named=True)
    where = None if row["where"] is None else parsed.wheres[row["where"]]
    house = None if row["house"] is None else parsed.houses[row["house"]]
    resolved = matches.resolved[row["where"]] if matches and where else None
    reading = resolved.reading if resolved else where and where.best
    places = [copies[0] for copies in resolved.found.options] if resolved else []
    candidates = _same_number(house, resolved, matches, atlas) if house and resolved and matches and atlas else []
    return {
        "read_as": reading.describe() if reading else None,
        "house": house and str(house),
        "unused": row["unused"],
        "places": [", ".join(filter(None, (place.name, place.district, place.region_name))) for place in places],
        "streets": list(dict.fromkeys(filter(None, (link.street.name for link in resolved.links)))) if resolved else [],
        "candidates": [{**one, "chosen": one["osm_id"] == result["osm_id"]} for one in candidates],
        "why": result["note"] or Message("local.all_agree" if where else "points.inside_building"),
    }


def _same_number(house: House, resolved: StreetMatch, matches: Matches, atlas: Atlas) -> list[dict[str, Any]]:
    """The buildings on the row's streets that have its number, with any letter or корпус."""
    streets = {link.street.number: link.street.name for link in resolved.links}
    near = matches.addresses.filter(pl.col("base") == house.base, pl.col("street").is_in(list(streets)))
    near = near.select("street", "mapped", "building").head(MAX_CANDIDATES)
    fields = ("osm_id", "lat", "lon", "floors")
    near = near.join(atlas.facts(near["building"], fields), on="building", maintain_order="left")
    return [
        {
            "address": ", ".join(filter(None, (streets[row["street"]], str(House.from_code(row["mapped"]))))),
            **{field: row[field] for field in fields},
        }
        for row in near.unique("osm_id", maintain_order=True).to_dicts()
    ]
