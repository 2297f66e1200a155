"""What a list's local sources say of the buildings that users chose."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from etazh.atlas.address_index import SUBURB
from etazh.atlas.atlas import Atlas
from etazh.model.frames import ANSWER, KEYED_ANSWERS
from etazh.model.sources import CHOSEN, OF_CHOSEN_BUILDING
from etazh.model.status import Status
from etazh.pipeline.local import LocalSources, open_sources
from etazh.reporting import SILENT, Reporter
from etazh.review.listing import maps_at_hand
from etazh.sources.local.map import building_facts
from etazh.sources.local.register_answers import building_answers
from etazh.store.decisions import Decision
from etazh.store.lists import StoredList


def open_list_sources(stored: StoredList, home: Path, reporter: Reporter = SILENT) -> LocalSources | None:
    """Those of a list's maps and registers that this machine has; None if it has none of the maps."""
    if not (maps := maps_at_hand(stored)):
        return None
    files = map(Path, [*stored.setup.registers, *stored.about.get("open_registers", ())])
    registers = [file for file in files if file.exists()]
    return open_sources(maps, registers, home, stored.setup.city, reporter)


def chosen_answers(sources: LocalSources, decisions: Iterable[Decision]) -> pl.DataFrame:
    """KEYED_ANSWERS by OSM id: all that a `matched` row of each chosen building would get, if the maps have it."""
    osm_ids = [decision.osm_id for decision in decisions if decision.osm_id]
    if not (osm_ids and sources.learnt):
        return KEYED_ANSWERS.to_frame()
    atlas = sources.learnt.atlas
    buildings = _numbers(atlas, osm_ids)
    on_map = building_facts(atlas, buildings).join(sources.learnt.estimates(buildings), "building", "left")
    on_map = on_map.hstack(_places(atlas, on_map)).with_columns(status=pl.lit(Status.MATCHED))
    answers = {CHOSEN: on_map}
    for source in {register.source for register in sources.registers}:
        if sources.registered:
            answers[OF_CHOSEN_BUILDING[source]] = building_answers(source, sources.registered, on_map)
    keyed = (
        answer.select(pl.col(name).cast(dtype) for name, dtype in ANSWER.items() if name in answer)
        .with_columns(key=on_map["osm_id"], source=pl.lit(source.name))
        .drop_nulls("status")
        for source, answer in answers.items()
    )
    return pl.concat([KEYED_ANSWERS.to_frame(), *keyed], how="diagonal")


def _numbers(atlas: Atlas, osm_ids: list[str]) -> pl.Series:
    found = (
        pl.scan_parquet(part.buildings)
        .filter(pl.col("osm_id").is_in(osm_ids))
        .select("osm_id", pl.col("building") + first)
        for part, first in zip(atlas.parts, atlas.index.first_building, strict=False)
    )
    return pl.concat(found).unique("osm_id", keep="first", maintain_order=True).collect()["building"]


def _places(atlas: Atlas, buildings: pl.DataFrame) -> pl.DataFrame:
    """The region of the nearest settlement, and the settlement in whose address the building stands, if it has one."""
    places = atlas.index.places.with_row_index("place").filter(pl.col("rank") < SUBURB)
    addressed = buildings.select("building").join(atlas.index.places_of(buildings["building"]), "building")
    named = addressed.join(places, "place").sort("rank", "place").unique("building", keep="first")
    named = named.select("building", "region_name", settlement="name")
    rows = buildings.select("building", "lat", "lon").join(named, "building", "left", maintain_order="left")
    located = places.drop_nulls(["lat", "region_name"])

    def nearest_region(lat: float, lon: float) -> str | None:
        distance = (pl.col("lat") - lat) ** 2 + ((pl.col("lon") - lon) * pl.col("lat").radians().cos()) ** 2
        return next(iter(located.bottom_k(1, by=distance)["region_name"]), None)

    regions = [region or nearest_region(lat, lon) for lat, lon, region in rows["lat", "lon", "region_name"].rows()]
    return pl.DataFrame([pl.Series("region", regions, pl.String), rows["settlement"]])
