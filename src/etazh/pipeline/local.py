"""The local stage: a column of addresses against the atlas and the registers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from etazh.address.column import Parsed
from etazh.address.cutting import MAX_LENGTH
from etazh.address.geocoder_text import geocoder_house, geocoder_text
from etazh.atlas.atlas import Atlas
from etazh.atlas.cache import open_atlas
from etazh.columns import LOCAL
from etazh.estimate.learning import Learnt, learn
from etazh.estimate.streets import street_estimates
from etazh.match.matcher import QUERY, Matches, match
from etazh.match.outcome import NOTED, SCORES
from etazh.reporting import Reporter
from etazh.sources.local.register import Register, open_registers

PIECE_ROWS = 300_000


@dataclass(frozen=True)
class LocalSources:
    learnt: Learnt | None  # None with no map
    registers: Sequence[Register]

    @property
    def atlas(self) -> Atlas | None:
        return self.learnt.atlas if self.learnt else None


def open_sources(
    extracts: Sequence[Path], register_files: Sequence[Path], home: Path, city: str | None, reporter: Reporter
) -> LocalSources:
    """Index whatever has not been indexed yet."""
    registers = open_registers(register_files, home, city, reporter)
    learnt = learn(open_atlas(extracts, home, reporter), registers, reporter) if extracts else None
    return LocalSources(learnt, registers)


def local_stage(
    parsed: Parsed, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> pl.DataFrame:
    """A row of columns.LOCAL for each address. `problems` says why a row cannot be trusted, where it cannot."""
    if parsed.rows.height <= PIECE_ROWS:
        return match_piece(parsed, sources, problems, for_geocoders=for_geocoders)[0]
    numbers = []
    columns: dict[str, list[pl.Series]] = {name: [] for name in LOCAL if name != "address"}
    for rows, piece in parsed.pieces(PIECE_ROWS):
        numbers.append(rows)
        own_problems = None if problems is None else problems.gather(rows)
        for column in match_piece(piece, sources, own_problems, for_geocoders=for_geocoders)[0].drop("address"):
            columns[column.name].append(column)
    # Back into the list's order two columns at a time, so that there are never two copies of all.
    order = pl.concat(numbers).arg_sort()
    with ThreadPoolExecutor(2) as pool:
        ordered = pool.map(lambda name: pl.concat(columns.pop(name), rechunk=True)[order], list(columns))
        return pl.DataFrame([parsed.rows["address"], *ordered])


def match_piece(
    parsed: Parsed, sources: LocalSources, problems: pl.Series | None = None, *, for_geocoders: bool = True
) -> tuple[pl.DataFrame, Matches | None]:
    keys = parsed.keys()
    rows = parsed.rows.with_columns(key=keys, problem=pl.lit(None, pl.String) if problems is None else problems)
    matches = match(parsed, sources.learnt.atlas.directory) if sources.learnt else None
    if matches and sources.learnt:
        rows = rows.join(
            _described(matches, sources.learnt), on=QUERY, how="left", nulls_equal=True, maintain_order="left"
        )
    else:
        rows = rows.with_columns(status=pl.lit("not_found"), note=pl.lit("no map was used"))
    absent = {**LOCAL, "street_label": pl.String(), "by_building": pl.Int32(), "noted": pl.Boolean()}
    rows = rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items() if name not in rows)

    registered = [pl.lit(register.floors_of(parsed, keys)) for register in sources.registers]
    rows = rows.with_columns(
        register_floors=pl.coalesce(*registered, "by_building"),
        register_by_building=pl.coalesce(*registered, None).is_null() & pl.col("by_building").is_not_null(),
        query=_query(parsed) if for_geocoders else pl.when(pl.col("house").is_not_null()).then(pl.lit("")),
    )
    return _graded(rows).select(pl.col(name).cast(dtype) for name, dtype in LOCAL.items()), matches


def _query(parsed: Parsed) -> pl.Expr:
    as_written = parsed.by_where([geocoder_text(where) for where in parsed.wheres])
    on_map = pl.concat_str("region", "street_label", separator=", ", ignore_nulls=True)
    street = pl.when(pl.col("street_label").is_not_null()).then(on_map).otherwise(as_written)
    return street + ", " + parsed.by_house([geocoder_house(house) for house in parsed.houses])


def _described(matches: Matches, learnt: Learnt) -> pl.DataFrame:
    """Each query with the facts of its building, and its estimate."""
    queries, atlas = matches.queries, learnt.atlas
    facts = atlas.facts(queries["building"]).rename({"lat": "own_lat", "lon": "own_lon", "note": "floors_note"})
    matched, probable = pl.col("status") == "matched", pl.col("status") == "probable"
    suspected = pl.when(probable).then("floors")
    estimate = pl.coalesce(suspected, "floors_estimate", "street_estimate")
    return (
        queries.lazy()
        .join(facts.lazy(), on="building", how="left")
        .join(learnt.estimates(queries["building"]).lazy(), on="building", how="left")
        .join(
            learnt.registered(queries["building"]).lazy().rename({"floors": "by_building"}), on="building", how="left"
        )
        .join(street_estimates(matches.addresses).lazy(), on="street", how="left")
        .join(_rivals(queries, atlas).lazy(), on=QUERY, how="left")
        .select(
            *QUERY,
            *("status", "floors", "height_m", "purpose", "region", "settlement", "osm_id", "osm_tags", "street_label"),
            lat=pl.coalesce("own_lat", "lat"),
            lon=pl.coalesce("own_lon", "lon"),
            matched_address="label",
            noted=pl.col("note").is_not_null(),
            note=pl.concat_str(
                pl.coalesce("rivals", "note"), pl.when(matched).then("floors_note"), separator="; ", ignore_nulls=True
            ),
            candidates=pl.coalesce("rival_ids", pl.when(probable).then("osm_id")),
            by_building=pl.when(matched).then("by_building"),
            floors_estimate=estimate,
            # A probable building may be the wrong one, so its range takes in the street's.
            floors_low=pl.when(probable)
            .then(pl.min_horizontal(estimate, "floors_low", "street_low"))
            .otherwise(pl.coalesce("floors_low", "street_low")),
            floors_high=pl.when(probable)
            .then(pl.max_horizontal(estimate, "floors_high", "street_high"))
            .otherwise(pl.coalesce("floors_high", "street_high")),
        )
        .collect()
    )


def _rivals(queries: pl.DataFrame, atlas: Atlas) -> pl.DataFrame:
    """The candidates of each ambiguous query, in words and as OSM ids."""
    listed = (
        queries.drop_nulls("candidates").select(*QUERY, "labels", building="candidates").explode("labels", "building")
    )
    listed = listed.join(atlas.facts(listed["building"], ["osm_id"]), on="building", maintain_order="left")
    return listed.group_by(QUERY).agg(
        rival_ids=pl.col("osm_id").str.join(" "),
        rivals="several buildings fit: " + (pl.col("labels") + " (" + pl.col("osm_id") + ")").str.join("; "),
    )


def _graded(rows: pl.DataFrame) -> pl.DataFrame:
    """Blank out the rows that hold no usable address, and score the rest."""
    fault = pl.coalesce(
        "problem",
        pl.when(pl.col("address").str.len_chars() > MAX_LENGTH).then(
            pl.lit(f"the address is over {MAX_LENGTH:,} characters long")
        ),
        pl.when(pl.col("key").is_null()).then(pl.lit("the row holds no address")),
    )
    noted = pl.col("noted").fill_null(False)
    score = pl.col("status").replace_strict(SCORES) - NOTED * (noted & (pl.col("status") == "matched"))
    valid = fault.is_null()
    faulty = rows.select(~valid.all()).item()
    rows = rows.with_columns(
        *(pl.when(valid).then(name) for name in LOCAL if faulty and name not in ("address", "status", "note")),
        status=pl.when(valid).then("status").otherwise(pl.lit("invalid")),
        note=pl.coalesce(fault, pl.col("note").replace("", None)),
    )
    return rows.with_columns(score=score)
