"""etazh from Python. The heavy libraries load on the first call, since the command line imports this too."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etazh.errors import BadInput

if TYPE_CHECKING:
    import polars as pl

    from etazh.pipeline.lookup import Geocoder
    from etazh.settings import Settings
    from etazh.tables.options import WriteOptions

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Names = str | Iterable[str]


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _settings(config: PathLike | None) -> Settings:
    from etazh.settings import load_settings

    return load_settings(None if config is None else Path(config))


def _write_options(add: Names, lang: str, columns: Names = (), *, overwrite: bool = False) -> WriteOptions:
    from etazh.tables.options import WriteOptions, groups_named, language_named

    chosen = (columns,) if isinstance(columns, str) else tuple(columns)
    return WriteOptions(overwrite, language_named(lang), groups_named(add), chosen)


def enrich(
    source: Any,
    *,
    osm: Paths = (),
    no_osm: bool = False,
    register: Paths = (),
    city: str | None = None,
    name: str | None = None,
    address_columns: str | Iterable[str] = (),
    id_column: str | None = None,
    sheet: str | None = None,
    yes: bool = False,
    open_data: bool | None = None,
    add: Names = (),
    lang: str = "en",
    config: PathLike | None = None,
) -> Any:
    """Run a file, a Polars or pandas frame or a list of addresses, and return it with the result's columns added.

    A pandas frame comes back as one, with its index; anything else as a Polars frame. The arguments are the flags of
    `etazh run`. A frame is stored only if it has a `name`. Raises BadInput where the command would exit with 2.
    """
    import polars as pl

    from etazh.pipeline.export import export_of
    from etazh.pipeline.job import Job
    from etazh.pipeline.run import run_list
    from etazh.tables.options import ReadOptions

    if isinstance(source, list | tuple | pl.Series) or type(source).__name__ in ("Series", "ndarray"):
        source, address_columns = _from_texts(source), "address"
    is_pandas = type(source).__module__.startswith("pandas") and hasattr(source, "columns")
    if not is_pandas and not isinstance(source, str | os.PathLike | pl.DataFrame):
        raise BadInput("cli.not_a_source", kind=type(source).__name__)
    columns = (address_columns,) if isinstance(address_columns, str) else tuple(address_columns)
    job = Job(
        _from_pandas(source) if is_pandas else source if isinstance(source, pl.DataFrame) else Path(source),
        name=name,
        osm=_paths(osm),
        no_osm=no_osm,
        registers=_paths(register),
        city=city,
        options=ReadOptions(sheet=sheet, address_columns=columns, id_column=id_column),
        writing=_write_options(add, lang),
        yes=yes,
        open_data=open_data,
    )
    outcome = run_list(job, _settings(config))
    frame = export_of(outcome.own, outcome.published, job.writing, outcome.atlas, None).as_frame(job.writing)
    return _to_pandas(source, frame, outcome.own.columns) if is_pandas else frame


def _from_texts(addresses: Iterable[object]) -> pl.DataFrame:
    """None, and the NaN that pandas has in its place, are rows with no address."""
    import polars as pl

    texts = [None if isinstance(one, float) and math.isnan(one) else one for one in addresses]
    if odd := [one for one in texts if not isinstance(one, str | None)]:
        raise BadInput("cli.not_a_source", kind=f"list[{type(odd[0]).__name__}]")
    return pl.DataFrame({"address": texts}, {"address": pl.String})


def _from_pandas(frame: Any) -> pl.DataFrame:
    """As text, which takes any column that pandas can hold. The caller's own columns go back untouched."""
    import polars as pl

    if frame.columns.astype(str).has_duplicates:
        raise BadInput("cli.repeated_columns")
    texts = frame.astype("string").astype(object).where(frame.notna(), None)
    return pl.DataFrame([pl.Series(str(name), column.tolist(), pl.String) for name, column in texts.items()])


def _to_pandas(source: Any, frame: pl.DataFrame, own: list[str]) -> Any:
    import pandas as pd

    kinds = {"Int32": "Int64", "Float64": "float64", "Datetime": "datetime64[us]", "Binary": "object"}
    added = {
        column.name: pd.array(column.to_numpy(), dtype=kinds.get(column.dtype.base_type().__name__, "string"))
        for column in frame.drop(own)
    }
    return source.drop(columns=[name for name in source.columns if str(name) in added]).assign(**added)


def export(
    out: PathLike | None = None,
    *,
    name: str | None = None,
    status: Names = (),
    mismatch: Names = (),
    place: str | None = None,
    floors: str | int | None = None,
    basis: Names = (),
    add: Names = (),
    columns: Names = (),
    overwrite: bool = False,
    lang: str = "en",
    config: PathLike | None = None,
) -> pl.DataFrame:
    """A stored list's result, which is also written to `out` if that is given. `place` is the flag --in."""
    from etazh.pipeline.export import export as export_list
    from etazh.pipeline.filters import read_filter
    from etazh.store.database import open_store

    options, rows = (
        _write_options(add, lang, columns, overwrite=overwrite),
        read_filter(status, basis, floors, place, mismatch),
    )
    engine = open_store(settings := _settings(config))
    try:
        return export_list(engine, settings.home, name, Path(out) if out else None, options, rows).as_frame(options)
    finally:
        engine.dispose()


def buildings(
    out: PathLike | None = None,
    *,
    place: str | None = None,
    floors: str | int | None = None,
    basis: Names = (),
    osm: Paths = (),
    register: Paths = (),
    city: str | None = None,
    add: Names = (),
    columns: Names = (),
    overwrite: bool = False,
    yes: bool = False,
    lang: str = "en",
    config: PathLike | None = None,
) -> pl.DataFrame:
    """The buildings of a place with their outlines as WKB, which are also written to `out` if that is given."""
    from etazh.pipeline.buildings import BuildingsQuery, list_buildings
    from etazh.pipeline.filters import read_filter

    options, rows = _write_options(add, lang, columns, overwrite=overwrite), read_filter((), basis, floors, place)
    query = BuildingsQuery(_paths(osm), _paths(register), city, rows, Path(out) if out else None, options, yes)
    return list_buildings(query, _settings(config)).as_frame(options)


def lookup(
    address: str,
    *,
    osm: Paths = (),
    register: Paths = (),
    city: str | None = None,
    explain: bool = False,
    add: Names = (),
    lang: str = "en",
    config: PathLike | None = None,
) -> dict[str, Any]:
    """Match one address against the maps and registers, and return the result's columns.

    They stay open for the next call, until a file or a setting changes.
    """
    from etazh.settings import settings_stamp
    from etazh.tables.options import groups_named, language_named

    file = None if config is None else Path(config)
    geocoder = _geocoder(tuple(_paths(osm)), tuple(_paths(register)), city, file, settings_stamp(file))
    return geocoder.look_up([address], city, groups_named(add))[0].worded(language_named(lang), explain=explain)


@lru_cache(maxsize=2)
def _geocoder(
    osm: tuple[Path, ...], registers: tuple[Path, ...], city: str | None, config: Path | None, stamp: object
) -> Geocoder:
    from etazh.pipeline.lookup import Geocoder

    return Geocoder(_settings(config), osm, registers, city)


def changes(name: str | None = None, *, config: PathLike | None = None) -> pl.DataFrame:
    """The rows that a stored list's last run added, removed or changed, with their old and new values."""
    from etazh.pipeline.changes import changes_of
    from etazh.store.database import open_store
    from etazh.store.lists import find_list

    engine = open_store(_settings(config))
    try:
        return changes_of(engine, find_list(engine, name)).rows
    finally:
        engine.dispose()
