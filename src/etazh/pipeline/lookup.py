"""One address, through the same steps as a list, and the account of how it was matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from etazh.address.column import Parsed, parse_column
from etazh.address.house_number import House
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import indexed_extracts
from etazh.errors import BadInput
from etazh.match.matcher import Matches, match
from etazh.merge import merge
from etazh.messages import ENGLISH
from etazh.model.frames import KEYED_ANSWERS
from etazh.pipeline.local import LocalSources, match_piece, open_sources
from etazh.reporting import SILENT, Reporter
from etazh.settings import Settings

MAX_CANDIDATES = 12


@dataclass(frozen=True)
class Lookup:
    result: dict[str, Any]  # the address, and the result's columns less `remote` and `updated_at`
    explanation: dict[str, Any]  # `read_as`, `house`, `unused`, `places`, `streets`, `candidates` and `why`


def lookup(
    address: str,
    settings: Settings,
    osm: Sequence[Path] = (),
    registers: Sequence[Path] = (),
    city: str | None = None,
    reporter: Reporter = SILENT,
) -> Lookup:
    """With no map given here or in the settings, every map that has been indexed is used."""
    extracts = osm or settings.osm or indexed_extracts(settings.home)
    if not extracts:
        raise BadInput("local.nothing_indexed")
    parsed = parse_column(pl.Series([address], dtype=pl.String), city)
    sources = open_sources(extracts, registers or settings.registers, settings.home, city, reporter, parsed)
    return look_up_in(sources, address, settings.merge_order, city)


def look_up_in(sources: LocalSources, address: str, order: Sequence[str], city: str | None = None) -> Lookup:
    parsed = parse_column(pl.Series([address], dtype=pl.String), city)
    local, matches = match_piece(parsed, sources)
    result = merge(local, KEYED_ANSWERS.to_frame(), order).drop("conflict").row(0, named=True)
    result["note"] = ENGLISH.note(result["note"])
    return Lookup({"address": address, **result}, _explain(parsed, matches, sources.atlas, result))


def explain(atlas: Atlas | None, row: dict[str, Any]) -> dict[str, Any]:
    """The explanation of a stored row, from its `address`, `osm_id` and `note`."""
    parsed = parse_column(pl.Series([row["address"]], dtype=pl.String))
    return _explain(parsed, match(parsed, atlas.index) if atlas else None, atlas, row)


def _explain(parsed: Parsed, matches: Matches | None, atlas: Atlas | None, result: dict[str, Any]) -> dict[str, Any]:
    resolved = matches.resolved[0] if matches and matches.resolved else None
    reading = resolved.reading if resolved else parsed.wheres[0].best if parsed.wheres else None
    house = parsed.houses[0] if parsed.houses else None
    places = [copies[0] for copies in resolved.found.options] if resolved else []
    candidates = []
    if matches and house and atlas:
        streets = {link.street.number: link.street.name for link in resolved.links} if resolved else {}
        near = matches.addresses.filter(pl.col("base") == house.base).select("street", "mapped", "building")
        near = near.head(MAX_CANDIDATES)
        facts = atlas.facts(near["building"], ("osm_id", "lat", "lon", "floors"))
        for row in (
            near.join(facts, on="building", maintain_order="left").unique("osm_id", maintain_order=True).to_dicts()
        ):
            label = ", ".join(filter(None, (streets[row["street"]], str(House.from_code(row["mapped"])))))
            chosen = row["osm_id"] == result["osm_id"]
            candidates.append({"address": label, **{name: row[name] for name in facts.columns[1:]}, "chosen": chosen})
    return {
        "read_as": reading.describe() if reading else None,
        "house": house and str(house),
        "unused": parsed.rows["unused"][0],
        "places": [", ".join(filter(None, (place.name, place.district, place.region_name))) for place in places],
        "streets": list(dict.fromkeys(filter(None, (link.street.name for link in resolved.links)))) if resolved else [],
        "candidates": candidates,
        "why": result["note"] or "the place, the street and every part of the house number agree",
    }
