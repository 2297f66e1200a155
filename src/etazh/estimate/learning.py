"""What each extract learns from itself and from the registers: the estimates of its buildings' floors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import code_version, digest, drop_other_versions
from etazh.atomic import missing_folder
from etazh.estimate import estimate
from etazh.reporting import Reporter
from etazh.sources.local.registered_buildings import RegisteredBuildings

ESTIMATE = ("floors_estimate", "floors_low", "floors_high")


@dataclass(frozen=True)
class Learnt:
    atlas: Atlas
    folders: Sequence[Path]

    def estimates(self, buildings: pl.Series) -> pl.DataFrame:
        return self.atlas.gather([folder / "estimates.parquet" for folder in self.folders], buildings, ESTIMATE)

    def reports(self) -> list[dict[str, Any]]:
        """How well each extract's model does on buildings that it was not shown."""
        return [
            {"map": part.extract.name, **json.loads((folder / "report.json").read_bytes())}
            for part, folder in zip(self.atlas.parts, self.folders, strict=True)
        ]


def learn(atlas: Atlas, registered: RegisteredBuildings | None, reporter: Reporter) -> Learnt:
    folders = []
    for at, part in enumerate(atlas.parts):
        folders.append(
            part.index / f"estimates-{code_version('estimate')}-{digest(registered and registered.folders[at].name)}"
        )
        with missing_folder(folders[-1]) as scratch:
            if scratch is None:
                continue
            with reporter.task(f"Learning floors from {part.extract.name}"):
                estimate.estimates_for(part.layers, registered and registered.of_extract(at), scratch)
            drop_other_versions(folders[-1])
    return Learnt(atlas, folders)
