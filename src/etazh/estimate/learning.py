"""What each extract learns from itself and from the registers: estimates, and registered floors by building."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from etazh.address.column import Parsed
from etazh.atlas.address_index import AddressIndex
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import code_version, digest, drop_other_versions
from etazh.atomic import missing_folder
from etazh.estimate import estimate
from etazh.match.matcher import QUERY, match
from etazh.reporting import Reporter
from etazh.sources.local.register import Register, agreed

PIECE_ROWS = 300_000
ESTIMATE = ("floors_estimate", "floors_low", "floors_high")
_REGISTERED = pl.Schema({"building": pl.UInt32, "floors": pl.Int32})


@dataclass(frozen=True)
class Learnt:
    atlas: Atlas
    folders: Sequence[Path]

    def estimates(self, buildings: pl.Series) -> pl.DataFrame:
        return self.atlas.gather([folder / "estimates.parquet" for folder in self.folders], buildings, ESTIMATE)

    def registered(self, buildings: pl.Series) -> pl.DataFrame:
        return self.atlas.gather([folder / "registered.parquet" for folder in self.folders], buildings, ["floors"])

    def reports(self) -> list[dict[str, Any]]:
        """How well each extract's model does on buildings that it was not shown."""
        return [
            {"map": part.extract.name, **json.loads((folder / "report.json").read_bytes())}
            for part, folder in zip(self.atlas.parts, self.folders, strict=True)
        ]


def learn(atlas: Atlas, registers: Sequence[Register], reporter: Reporter) -> Learnt:
    version = f"{code_version('estimate')}-{digest([register.folder.parts[-2:] for register in registers])}"
    parsed = cache(lambda at: registers[at].parsed())
    folders = [part.index / f"estimates-{version}" for part in atlas.parts]
    for part, folder in zip(atlas.parts, folders, strict=True):
        with missing_folder(folder) as scratch:
            if scratch is None:
                continue
            with reporter.task(f"Learning floors from {part.extract.name}"):
                found = [pl.DataFrame(schema=_REGISTERED)]
                found += (_by_building(one, parsed(at), part.index) for at, one in enumerate(registers))
                known = pl.concat(found).unique("building", keep="first").sort("building")
                known.write_parquet(scratch / "registered.parquet")
                estimate.estimates_for(part.layers, known if registers else None, scratch)
            drop_other_versions(folder)
    return Learnt(atlas, folders)


def _by_building(register: Register, parsed: Parsed, directory: Path) -> pl.DataFrame:
    floors, found = register.floors(), []
    for rows, piece in parsed.pieces(PIECE_ROWS):
        matched = match(piece, AddressIndex([directory])).queries.filter(pl.col("status") == "matched")
        entries = piece.rows.select(*QUERY, floors=floors.gather(rows))
        found.append(entries.join(matched.select(*QUERY, "building"), on=QUERY))
    return pl.concat(found).group_by("building").agg(agreed(pl.col("floors"))).drop_nulls()
