"""Registers of buildings: any table with an address and at least one field that etazh knows."""

import re
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath

import polars as pl

from etazh.address.house_ids import CADASTRAL_NUMBER, FIAS_ID
from etazh.address.points import LAT, LON, read_points
from etazh.errors import BadInput, naming
from etazh.messages import LANGUAGES, Language
from etazh.model.fields import MAX_FLOORS, MAX_HEIGHT_M, MIN_HEIGHT_M, REGISTER_FIELDS
from etazh.model.sources import REGISTER_CREDITS
from etazh.model.status import Status
from etazh.tables import limits
from etazh.tables.grid import as_text
from etazh.tables.options import AUTOMATIC, ReadOptions
from etazh.tables.reading import read_list
from etazh.tables.results import earlier_fields, label_of
from etazh.tables.roles import columns_with_role
from etazh.tables.vocabulary import CELLS, pick, plain, quote_names

_HEADERS: dict[str, list[str]] = {field.name: [plain(field.name)] for field in REGISTER_FIELDS} | tomllib.loads(
    files("etazh.tables").joinpath("register_columns.toml").read_text(encoding="utf-8")
)
_OF_LAYERS = ("town", "address", "street", "house")
_NATIONWIDE_ADDRESS = "full_address"
# "9", "9,0", "9 эт.", and "5-9" for a house of several heights.
_FLOORS = r"(?i)^\s*\d{1,3}([.,]0+)?(\s*(-|–|—|;|/|, )\s*\d{1,3})*\s*(-?эт\w*\.?)?\s*$"
_WITH_BASEMENTS = r"(?i)^\s*(\d{1,3})\W+(?:в том числе|в т\W*ч)\W*подземных\W*(\d)\s*$"
# Spaces, a unit, and the first separator of "10,301.5" or "10.301,5".
_NOT_OF_THE_NUMBER = r"\s|(?:кв\.?\s*)?м[2²]?\.?\s*$|,(\d{3}\.)|\.(\d{3},)"
_EXACT_POINT = r"(?i)^(точные координаты|точн(о|ые|ая)|exact|0)$"
_GONE = r"(?i)\bсн[её]сен|\bснес[её]н|^снос|разрушен|ликвидирован|снят\w* с уч|demolished"
_NOT_GONE = r"(?i)\bне\s+(сн[её]с|разрушен)"
_YES = r"(?i)^\s*(да|yes|true|1|\+)\s*$"
_NO_BUILDING = r"(?i)участок|^\s*(зу|онс)\s*$|помещени|квартир[аы]\b|комната|машино|сооружени|незаверш"


def _number(low: float, high: float) -> Callable[[pl.Expr], pl.Expr]:
    def read(cell: pl.Expr) -> pl.Expr:
        digits = cell.str.replace_all(_NOT_OF_THE_NUMBER, "$1$2").str.replace(",", ".", literal=True)
        value = digits.cast(pl.Float64, strict=False)
        return pl.when(value.is_between(low, high)).then(value)

    return read


def _count(low: int, high: int) -> Callable[[pl.Expr], pl.Expr]:
    return lambda cell: _number(low, high)(cell).cast(pl.Int32)


def _floors(cell: pl.Expr) -> pl.Expr:
    tallest = cell.str.extract_all("[0-9]+").cast(pl.List(pl.Int32), strict=False).list.max()
    return pl.when(cell.str.contains(_FLOORS) & tallest.is_between(1, MAX_FLOORS)).then(tallest)


def _above_ground(cell: pl.Expr) -> pl.Expr:
    """Of "5, в том числе подземных 1"."""
    floors = _floors(cell.str.extract(_WITH_BASEMENTS, 1)) - cell.str.extract(_WITH_BASEMENTS, 2).cast(pl.Int32)
    return pl.when(floors > 0).then(floors)


def _year(cell: pl.Expr) -> pl.Expr:
    """The last, where a house was built in stages: "2001, 2002"."""
    return cell.str.replace(r"^([12])[\s.,](\d{3})$", "$1$2").str.extract(r".*\b(1[3-9]\d\d|20\d\d)\b").cast(pl.Int32)


def _text(cell: pl.Expr) -> pl.Expr:
    return pl.when(~cell.str.contains(CELLS["nothing"])).then(cell.str.strip_chars())


_BY_KIND: dict[type, Callable[[pl.Expr], pl.Expr]] = {str: _text, int: _count(0, 10**9), float: _number(0, 10**9)}
# How a cell of each field is read, if not just by its kind. Values outside the bounds are placeholders or slips.
_READERS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    **{field.name: _BY_KIND[field.kind] for field in REGISTER_FIELDS},
    "floors": lambda cell: pl.coalesce(_floors(cell), _above_ground(cell)),
    "floors_with_basements": lambda cell: pl.coalesce(_floors(cell), _floors(cell.str.extract(_WITH_BASEMENTS, 1))),
    "height_m": _number(MIN_HEIGHT_M, MAX_HEIGHT_M),
    "lat": _number(-90, 90),
    "lon": _number(-180, 180),
    "house_type": _text,
    "year_built": _year,
    "flats": _count(1, 10_000),
    "entrances": _count(1, 100),
    "lifts": _count(0, 200),
    "fias_id": lambda cell: cell.str.to_lowercase().str.extract(FIAS_ID, 0),
    "cadastral_number": lambda cell: cell.str.extract(CADASTRAL_NUMBER, 0),
    "total_area": _number(1.01, 2e6),
    "living_area": _number(1.01, 2e6),
    "series": _text,
}


@dataclass(frozen=True)
class Entries:
    rows: pl.DataFrame  # `address`, `area` (the region or town that the file gives apart), and the fields of _READERS
    columns: Sequence[str]  # as the file names them
    of_homes: bool  # its columns show that it lists blocks of flats


def read_register(path: Path, options: ReadOptions = AUTOMATIC) -> Entries:
    """The entries of standing buildings that have an address and say something."""
    with tempfile.TemporaryDirectory() as scratch, naming(path):
        cells = _nationwide_columns(path, Path(scratch))
    if cells is not None:
        addresses = cells[_NATIONWIDE_ADDRESS]
    else:
        table = read_list(path, options, keep_result=True)
        cells, addresses = table.own, pl.select(pl.when(table.problems.is_null()).then(table.addresses)).to_series()
    with naming(path):
        chosen = None if options.floors_column is None else pick(options.floors_column, cells.columns, "column")
        return entries_of(cells, addresses.alias("address").to_frame(), pl.col("address").is_not_null(), chosen)


def entries_of(cells: pl.DataFrame, given: pl.DataFrame, usable: pl.Expr, floors_column: int | None = None) -> Entries:
    """Read the fields in `cells`, beside the columns of `given`, for the rows that are `usable`."""
    places = {field: columns_for(field, cells.columns) for field in _HEADERS}
    places["floors"] = places["floors"] if floors_column is None else [floors_column]
    known = sorted({place for field in (*_READERS, "point") for place in places[field]})
    if not known:
        raise BadInput("registers.no_field", columns=quote_names(cells.columns))
    used = {place for field, columns in places.items() if field not in _OF_LAYERS for place in columns}
    texts = pl.DataFrame([as_text(cells.to_series(place)).alias(str(place)) for place in used])

    def read(field: str, reader: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        columns = [pl.col(str(place)) for place in places[field]] or [pl.lit(None, pl.String)]
        return pl.coalesce(map(reader, columns)).alias(field)

    basements = read("basement_floors", _count(0, 9))
    above_ground = pl.coalesce(
        read("floors_with_basements", _above_ground), pl.col("floors_with_basements") - basements
    )
    floors = pl.col("floors")
    if floors_column is None and set(places["floors"]) <= set(places["all_floors"]):
        floors = pl.coalesce(read("floors", _floors) - basements, floors)
    exact = read("point_quality", lambda cell: cell.str.contains(_EXACT_POINT)) if places["point_quality"] else True
    for place, field in earlier_fields(tuple(cells.columns)).items():
        if field == "status":  # a result of etazh has the points of streets and of suspected buildings too
            labels = [label_of(field, Status.MATCHED.value, Language(code)) for code in LANGUAGES]
            exact = pl.lit(as_text(cells.to_series(place)).is_in(labels))
    located = exact & (pl.col("lat") * pl.col("lon") != 0)
    stages = (pl.col(str(place)) for place in places["life_stage"])
    standing = ~pl.any_horizontal(
        *(stage.str.contains(_GONE) & ~stage.str.contains(_NOT_GONE) for stage in stages),
        read("demolished", lambda cell: cell.str.contains(_YES)),
        read("object_kind", lambda cell: cell.str.contains(_NO_BUILDING)),
    )
    if places["point"] and not places["lat"] and "lat" not in given:
        points = read_points(texts[str(places["point"][0])])
        given = given if points is None else given.hstack(points.rename({LAT: "lat", LON: "lon"}))
    rows = (
        texts.lazy()
        .with_columns(read(field, reader) for field, reader in _READERS.items())
        .with_columns(
            floors=pl.coalesce(pl.when(one > 0).then(one) for one in (floors, above_ground)),
            area=read("region", _text),
        )
        .with_columns(*given)
        .with_columns(pl.when(located).then(pl.col("lat", "lon")))
        .filter(usable, standing.fill_null(True), pl.any_horizontal(pl.col(list(_READERS)).is_not_null()))
        .select(list(dict.fromkeys([*given.columns, "area", *_READERS])))
        .collect()
    )
    if rows.is_empty():
        raise BadInput("registers.no_entry", columns=quote_names([cells.columns[place] for place in known]))
    return Entries(rows, cells.columns, bool(places["flats"] or places["living_area"]))


def columns_for(field: str, names: Sequence[str]) -> list[int]:
    """The places of the columns that hold a field, the surest first."""
    ours = earlier_fields(tuple(names))  # under their English names, so that an estimate is not taken for floors
    names = [ours.get(place, name) for place, name in enumerate(names)]
    headers = [plain(name) for name in names]
    named = [at for pattern in _HEADERS[field] for at, header in enumerate(headers) if re.fullmatch(pattern, header)]
    return (
        [place for _, place in columns_with_role(names, field)] + named
        if field in ("floors", "point", "fias_id", "cadastral_number")
        else named
    )


def known_columns(names: Sequence[str]) -> list[str]:
    wanted = {place for field in _HEADERS for place in columns_for(field, names)}
    wanted.update(earlier_fields(tuple(names)))
    return [name for place, name in enumerate(names) if place in wanted or name in REGISTER_CREDITS]


def _nationwide_columns(path: Path, scratch: Path) -> pl.DataFrame | None:
    """The known columns of the ГИС ЖКХ table, which is too large to read whole. None for any other file."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"PK"):
            return _packed_nationwide_columns(path, scratch)
        if start.startswith(b"PAR1"):
            scan = pl.scan_parquet(path, glob=False)
        elif _is_nationwide_header(start):
            scan = pl.scan_csv(path, separator=";", infer_schema=False, glob=False)
        else:
            return None
        names = scan.collect_schema().names()
        if _NATIONWIDE_ADDRESS not in names:
            return None
        limits.check_shape(scan.select(pl.len()).collect().item(), 1)
        return scan.select(known_columns(names)).collect(engine="streaming")
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, pl.exceptions.PolarsError):
        return None  # the usual reader names the fault


def _is_nationwide_header(start: bytes) -> bool:
    return {_NATIONWIDE_ADDRESS.encode(), b"qc_geo"} <= set(re.split(rb'[;"\r\xef\xbb\xbf]', start.partition(b"\n")[0]))


def _packed_nationwide_columns(path: Path, scratch: Path) -> pl.DataFrame | None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = PurePosixPath(member.filename)
            if name.suffix.lower() in (".parquet", ".csv") and not name.name.startswith("."):
                with archive.open(member) as file:
                    start = file.read(4096)
                if start.startswith(b"PAR1") or _is_nationwide_header(start):
                    limits.check_packing(member.compress_size, member.file_size)
                    return _nationwide_columns(Path(archive.extract(member, scratch)), scratch)
    return None
