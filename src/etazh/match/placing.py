"""A point for each address that got no building, and the radius that holds the house four times in five."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from etazh.atlas.address_index import DISPUTED, RADIUS_M
from etazh.atlas.atlas import IS_MINOR, Atlas, IndexedExtract
from etazh.atlas.cache import build_once, code_version, digest
from etazh.atlas.geography import metres, to_plane
from etazh.atlas.sorted_files import parts_holding, rows_of
from etazh.match.calibration import COVERAGE, MIN_ERROR_M, UNCALIBRATED, calibrate, errors_of
from etazh.match.interpolation import NUMBERS, cell_of, coordinates, follow_lines, interpolate, pick_outlines
from etazh.match.matcher import QUERY, Matches
from etazh.messages import Message
from etazh.messages.notes import join_notes, note_of
from etazh.model.columns import collect
from etazh.model.sources import INTERPOLATED
from etazh.model.status import Status
from etazh.reporting import Reporter

MIN_OUTLINE_M2 = 25
MIN_STREET_ERROR_M = 150
TOGETHER_M = 150  # an ambiguous row gets a point if its candidates are all this near their middle
# A number more than this many times the street's highest, and this much more again, is a mistake.
PAST_END_TIMES, PAST_END_MORE = 2, 50

KNOWN = pl.Schema(
    {
        "street": pl.UInt32(),
        "number": pl.Int32(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "area_m2": pl.Float32(),
        "building": pl.UInt32(),
    }
)
NUMBER = pl.when(pl.col("base").cast(pl.Int32, strict=False) < NUMBERS).then(
    pl.col("base").cast(pl.Int32, strict=False)
)
_NOT_PLACED = [
    pl.lit(None, dtype).alias(name)
    for name, dtype in {
        "likely_building": pl.UInt32,
        "past_end": pl.Boolean,
        "point_source": pl.String,
        "point_error_m": pl.Float64,
    }.items()
]
_MIDDLES = pl.Schema(
    {"query": pl.UInt32(), **dict.fromkeys(("middle_lat", "middle_lon", "middle_error_m"), pl.Float64())}
)
_PLACED = pl.Schema(
    {
        "street": pl.UInt32(),
        "number": pl.Int32(),
        "past_end": pl.Boolean(),
        **dict.fromkeys(("placed_lat", "placed_lon", "placed_error_m"), pl.Float64()),
        "likely_building": pl.UInt32(),
    }
)


@dataclass(frozen=True)
class Placer:
    atlas: Atlas
    folders: Sequence[Path]  # one for each extract

    @cached_property
    def _calibrations(self) -> list[pl.DataFrame]:
        return [pl.read_parquet(folder / "calibration.parquet") for folder in self.folders]

    def place(self, matches: Matches) -> Matches:
        """Add point_source, point_error_m, likely_building and past_end to the queries, and move their points."""
        queries, missing = matches.queries.with_columns(_NOT_PLACED), matches.queries["building"].is_null()
        if missing.any():
            points, rows = self._points(matches.queries.filter(missing), matches.addresses), missing.arg_true()
            queries = queries.with_columns(queries[column.name].clone().scatter(rows, column) for column in points)
        return replace(matches, queries=queries)

    def _points(self, queries: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
        status = pl.col("status")
        queries = queries.with_columns(number=pl.when(pl.col("candidates").is_null()).then(NUMBER))
        asked = queries.select("street", "number").drop_nulls().unique()
        extracts = parts_holding(asked["street"], self.atlas.index.firsts["street"])
        placed = pl.concat(self._in_extract(at, asked) for at in extracts)
        streets = self._gather("streets", "street", queries.filter(status == Status.STREET)["street"])
        places = self._gather("places", "place", queries.filter(status == Status.SETTLEMENT)["place"])
        moved = pl.col("placed_lat").is_not_null()
        return collect(
            queries.lazy()
            .join(placed.lazy(), ["street", "number"], "left", maintain_order="left")
            .join(streets.lazy(), "street", "left", maintain_order="left")
            .join(places.lazy(), "place", "left", maintain_order="left")
            .join(_shared_points(queries, addresses).lazy(), "query", "left", maintain_order="left")
            .select(
                "likely_building",
                "past_end",
                lat=pl.coalesce("placed_lat", "middle_lat", "lat"),
                lon=pl.coalesce("placed_lon", "middle_lon", "lon"),
                note=join_notes("note", pl.when("past_end").then(note_of("match.past_end"))),
                point_source=pl.when(moved).then(pl.lit(INTERPOLATED)),
                point_error_m=pl.coalesce(
                    "placed_error_m",
                    "middle_error_m",
                    pl.when(status == Status.STREET).then("street_error_m"),
                    pl.when(status == Status.SETTLEMENT).then("place_error_m"),
                ).ceil(),
            )
        )

    def _gather(self, table: str, by: str, wanted: pl.Series) -> pl.DataFrame:
        return self.atlas.index.gather([folder / f"{table}.parquet" for folder in self.folders], by, wanted)

    def _in_extract(self, at: int, asked: pl.DataFrame) -> pl.DataFrame:
        folder, (first, end) = self.folders[at], self.atlas.index.firsts["street"][at : at + 2]
        asked = asked.filter(pl.col("street").is_between(first, end, "left")).with_columns(pl.col("street") - first)
        if asked.is_empty():
            return _PLACED.to_frame()

        def reader(file: Path, column: str) -> Callable[[pl.Series], pl.DataFrame]:
            return lambda wanted: rows_of(file, column, wanted, 0, 1 << 62)

        known = reader(folder / "known.parquet", "street")(asked["street"])
        asked, mistaken = _part_by_reach(asked, known)
        positions = interpolate(asked, known)
        pick_outlines(positions, reader(folder / "outlines.parquet", "cell"))
        follow_lines(positions, asked["street"], reader(folder / "lines.parquet", "street"))
        errors = errors_of(positions, self._calibrations[at])
        placed = asked.with_columns(
            **{f"placed_{name}": values for name, values in coordinates(positions).items()},
            placed_error_m=errors["point_error_m"],
            likely_building=errors["likely_building"] + self.atlas.index.first_building[at],
        )
        both = pl.concat([_PLACED.to_frame(), placed, mistaken.with_columns(past_end=True)], how="diagonal")
        return both.with_columns(pl.col("street") + first)


def _shared_points(queries: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """The middle of each ambiguous query's candidates, where they stand together."""
    if not queries["candidates"].count():
        return _MIDDLES.to_frame()
    listed = queries.drop_nulls("candidates").select("query", building="candidates").explode("building")
    listed = listed.join(addresses["building", "lat", "lon"], "building").unique(["query", "building"])
    lat, lon = pl.col("lat"), pl.col("lon")
    middles = listed.group_by("query").agg(
        middle_lat=lat.mean().round(7),
        middle_lon=lon.mean().round(7),
        middle_error_m=metres(lat, lon, lat.mean(), lon.mean()).max().clip(MIN_ERROR_M),
    )
    return middles.filter(pl.col("middle_error_m") <= TOGETHER_M)


def place_among(matches: Matches) -> pl.DataFrame:
    """The lat, lon and point_error_m of each query that the index's own houses can place, with no outlines to go by."""
    known = _known_houses(matches.addresses.rename({"mapped": "house"}))
    asked = matches.queries.filter(pl.col("status") == Status.STREET).select(*QUERY, "street", number=NUMBER)
    asked = _part_by_reach(asked.drop_nulls(), known)[0]
    positions = interpolate(asked, known)
    error = errors_of(positions, UNCALIBRATED)["point_error_m"].ceil()
    return asked.select(QUERY).with_columns(error, **coordinates(positions))


def _part_by_reach(asked: pl.DataFrame, known: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of the houses on streets with known numbers: those that can be placed, and those far past the street's end."""
    highest = known.group_by("street").agg(highest=pl.col("number").max())
    asked = asked.join(highest, "street", maintain_order="left")
    past_end = pl.col("number") > PAST_END_TIMES * pl.col("highest") + PAST_END_MORE
    return asked.filter(~past_end).drop("highest"), asked.filter(past_end).drop("highest")


def _known_houses(addresses: pl.DataFrame) -> pl.DataFrame:
    """One point for each number of each street, as KNOWN: the plain house rather than its корпус or a doubtful one."""
    houses = addresses.filter(pl.col("carrier") != DISPUTED).with_columns(number=NUMBER).drop_nulls(["number", "lat"])
    houses = houses.sort("doubt", pl.col("house").str.len_bytes(), "carrier", -pl.col("weight"), "building")
    return _as_known(houses.unique(["street", "number"], keep="first"))


def _as_known(houses: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([KNOWN.to_frame(), houses.select(set(houses.columns) & set(KNOWN))], how="diagonal_relaxed").cast(
        KNOWN
    )


def open_placer(atlas: Atlas, registered: Sequence[Path] | None, reporter: Reporter) -> Placer:
    """`registered` has a file for each extract, with the street, base, lat, lon and building of registers' houses."""
    folders = []
    for at, extract in enumerate(atlas.parts):
        points = registered[at] if registered else None
        folder = extract.index / f"placing-{code_version('match/placing')}-{digest(points and points.parent.name)}"
        title = Message("match.calibrating", map=extract.extract.name)
        folders.append(build_once(folder, partial(_write, extract, points), title, reporter))
    return Placer(atlas, folders)


def _write(extract: IndexedExtract, registered: Path | None, folder: Path) -> None:
    buildings = pl.read_parquet(extract.buildings, columns=["building", "lat", "lon", "area_m2", "kind", "standing"])
    addresses = pl.read_parquet(extract.index / "addresses.parquet").drop("reach", "floors", "suburb")
    guides = pl.read_parquet(extract.index / "guides.parquet")
    houses = [_known_houses(addresses)]
    if registered:
        houses.append(_as_known(pl.read_parquet(registered).with_columns(number=NUMBER).drop_nulls("number")))
    houses.append(_as_known(guides.drop_nulls("number")))
    known = pl.concat(houses).unique(["street", "number"], keep="first").sort("street", "number")
    known = known.with_columns(buildings["area_m2"].gather(known["building"]).cast(pl.Float32))
    outlines = _outlines_without_address(buildings, pl.concat([addresses["building"], known["building"].drop_nulls()]))
    lines = _joined_lines(guides.drop_nulls("line"))

    streets = pl.read_parquet(extract.index / "streets.parquet", columns=["street", "place", "lat", "lon"])
    streets = streets.unique("street")
    along = pl.concat(frame.select("street", "lat", "lon") for frame in (known, guides))
    tables = {
        "known": known,
        "outlines": outlines,
        "lines": lines,
        "calibration": calibrate(known, outlines, lines),
        "streets": _spread(along, streets, "street").select(
            "street", street_error_m=pl.col("spread").clip(MIN_STREET_ERROR_M)
        ),
        "places": _place_errors(extract, along.join(streets.select("street", "place"), "street")),
    }
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet", row_group_size=50_000, compression="lz4")


def _outlines_without_address(buildings: pl.DataFrame, addressed: pl.Series) -> pl.DataFrame:
    outlines = buildings.filter(~IS_MINOR, pl.col("area_m2") > MIN_OUTLINE_M2)
    outlines = outlines.filter(~pl.col("building").is_in(addressed.implode()))
    cells = cell_of(to_plane(outlines["lat"].to_numpy(), outlines["lon"].to_numpy()))
    return outlines.select("building", "lat", "lon", pl.col("area_m2").cast(pl.Float32), cell=cells).sort("cell")


def _joined_lines(ways: pl.DataFrame) -> pl.DataFrame:
    """Each street's ways joined end to end, in the plane."""
    import numpy as np
    import shapely

    if ways.is_empty():
        return ways.select("street", "line")
    ways = ways.sort("street", maintain_order=True)
    streets, owner = np.unique(ways["street"].to_numpy(), return_inverse=True)

    def projected(lon_lat: np.ndarray) -> np.ndarray:
        points = to_plane(lon_lat[:, 1], lon_lat[:, 0])
        return np.column_stack([points.real, points.imag])

    shapes = shapely.transform(shapely.from_wkb(ways["line"].to_numpy()), projected)
    lines, owner = shapely.get_parts(
        shapely.line_merge(shapely.multilinestrings(shapes, indices=owner)), return_index=True
    )
    return pl.DataFrame({"street": streets[owner], "line": pl.Series(shapely.to_wkb(lines).tolist(), dtype=pl.Binary)})


def _spread(points: pl.DataFrame, centres: pl.DataFrame, by: str) -> pl.DataFrame:
    """How far from the centre of its street or place most points lie."""
    points = points.join(centres.select(by, centre_lat="lat", centre_lon="lon"), by)
    distance = metres(*map(pl.col, ("lat", "lon", "centre_lat", "centre_lon")))
    return points.group_by(by).agg(spread=distance.quantile(COVERAGE, "higher")).sort(by)


def _place_errors(extract: IndexedExtract, points: pl.DataFrame) -> pl.DataFrame:
    """The streets that a map lacks are mostly outlying ones, so a place is never taken for smaller than its kind."""
    places = pl.read_parquet(extract.index / "places.parquet", columns=["rank", "lat", "lon"]).with_row_index("place")
    usual = pl.col("rank").replace_strict(range(len(RADIUS_M)), RADIUS_M, return_dtype=pl.Float64)
    places = places.join(_spread(points, places, "place"), "place", "left", maintain_order="left")
    return places.select("place", place_error_m=pl.max_horizontal("spread", usual))
