"""The map as a source: the facts of the building that the matcher found."""

import polars as pl

from etazh.atlas.atlas import FACTS, Atlas
from etazh.atlas.walls import walls_of
from etazh.match.matcher import QUERY, Matches
from etazh.messages.notes import join_notes, note_of
from etazh.model.columns import beside, by_status, named
from etazh.model.status import NOTED, SCORES, Status

_MATCHED = pl.col("status") == Status.MATCHED
_ANSWER = named(
    lat=pl.coalesce("own_lat", "lat"),
    lon=pl.coalesce("own_lon", "lon"),
    matched_address=pl.col("label"),
    score=by_status(SCORES) - NOTED * (_MATCHED & pl.col("note").is_not_null()),
    note=join_notes("note", pl.when(_MATCHED).then("floors_note")),
)
_PASSPORT = named(
    # Only in a block of flats are the doors on the map its подъезды.
    entrances=pl.when(pl.col("entrances") > 0, pl.col("flats") > 2).then("entrances"),
    footprint_m2=pl.when(pl.col("area_m2") > 0).then(pl.col("area_m2").round()),
)


def map_answers(matches: Matches, atlas: Atlas) -> pl.DataFrame:
    """Each of the matcher's queries, with the fields of its answer."""
    queries = matches.queries
    rivals = queries["candidates"].drop_nulls()
    facts = building_facts(
        atlas, pl.concat([queries["building"], rivals.explode()]) if len(rivals) else queries["building"]
    )
    facts = facts.rename({"lat": "own_lat", "lon": "own_lon", "note": "floors_note"})
    rows = beside(queries, facts, "building").with_columns(_ANSWER)
    if rivals.is_empty():
        return rows.with_columns(candidates=pl.lit(None, pl.String))
    rows = rows.drop("candidates").join(_candidates(queries, facts), on=QUERY, how="left", maintain_order="left")
    return rows.with_columns(note=pl.coalesce("several", "note")).drop("several")


def building_facts(atlas: Atlas, buildings: pl.Series) -> pl.DataFrame:
    """What the map says of each of these buildings, and its `kind`, which is its `building` tag."""
    facts = atlas.facts(buildings, (*FACTS, "note", "kind", "year", "flats", "entrances", "material", "area_m2"))
    return facts.with_columns(*_PASSPORT, walls=walls_of(facts["material"])).rename({"year": "year_built"})


def _candidates(queries: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """The buildings that fit each ambiguous query, as data and as a note."""
    listed = queries.drop_nulls("candidates").select(*QUERY, address="labels", building="candidates")
    listed = listed.explode("address", "building")
    listed = listed.join(facts["building", "osm_id"], on="building", maintain_order="left")
    return listed.group_by(QUERY).agg(list_candidates(pl.col("address")))


def list_candidates(address: pl.Expr) -> list[pl.Expr]:
    """For a group of buildings that all fit a row: its `candidates`, and the note that `several` fit."""
    objects = pl.struct("osm_id", address=address).struct.json_encode().str.join(",")
    note = note_of("merge.several_fit", buildings=pl.format("{} ({})", address, "osm_id").implode())
    return named(candidates="[" + objects + "]", several=note)
