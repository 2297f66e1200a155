"""The first half of a run: read a list, fetch and open its local sources, and match it."""

import secrets
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from etazh.address.column import ParsedColumn, parse_column
from etazh.address.house_ids import read_house_ids
from etazh.downloads.fetching import SourceFiles, fetch
from etazh.downloads.registers import kept_registers
from etazh.estimate import TOO_FEW_EXAMPLES
from etazh.messages import Message
from etazh.pipeline.checks import given_to_check
from etazh.pipeline.chosen import chosen_answers
from etazh.pipeline.house_ids import ResolvedIds, resolve_ids
from etazh.pipeline.job import Job, setup_of
from etazh.pipeline.local import LocalSources, local_stage, open_sources
from etazh.pipeline.points import checked_for_swap, regions_to_fetch
from etazh.pipeline.results import Draft
from etazh.reporting import Reporter
from etazh.settings import Settings
from etazh.sources.local.register_entries import regions_named
from etazh.store.decisions import load_histories
from etazh.store.keys import scoped_keys
from etazh.store.lists import Setup, StoredList, list_named
from etazh.tables.reading import Table, from_frame, read_list

TOKEN_BYTES = 8


def make_draft(job: Job, engine: sa.Engine, settings: Settings, reporter: Reporter) -> tuple[Draft, LocalSources]:
    stored, setup = list_named(engine, job.name), setup_of(job, settings)
    if stored:
        _warn_of_sources_left_out(stored.setup, setup, reporter)
    with reporter.task(Message("job.reading")):
        table = _read(job)
        ids = _resolve_ids(job, table.addresses, settings, reporter)
        parsed = parse_column(ids.rows["address"] if ids else table.addresses, job.city).with_points(table.given)
    rows = Message("common.rows", count=table.own.height)
    reporter.say(Message("common.several", messages=[rows, table.layout.describe()]))
    if job.downloads_maps:
        parsed = checked_for_swap(parsed, None, reporter)
    fetched = _fetch(job, parsed, settings, reporter)
    extracts = job.osm or fetched.maps
    registers = [*job.registers, *fetched.registers]
    sources = open_sources(
        extracts, registers, settings.home, job.city, reporter, regions_named(parsed) if registers else ()
    )
    parsed = checked_for_swap(parsed, sources.atlas, reporter)
    with reporter.task(Message("job.matching")):
        local = local_stage(parsed, sources, table.problems, for_geocoders=bool(settings.sources.enabled))
        local = ids.apply(local) if ids else local
    models = sources.estimator.reports() if sources.estimator else []
    for model in models:
        if model["reason"]:
            reporter.say(Message("job.no_model", map=model["map"], reason=TOO_FEW_EXAMPLES))
    about: dict[str, Any] = {
        "inputs": [str(file) for file in job.inputs],
        "maps": [str(extract.resolve()) for extract in extracts],
        "open_registers": [str(register) for register in fetched.registers],
        "without_register": fetched.without_register,
        "models": models,
        "run": secrets.token_hex(TOKEN_BYTES),
    }
    token = _token(job, stored, parsed, settings)
    row_ids = pl.lit(None, pl.String) if table.ids is None else table.ids
    local = local.with_columns(*given_to_check(parsed, table.given), id=row_ids, key=scoped_keys(parsed, local, token))
    histories = load_histories(engine, token, local["key"]).values()
    chosen = chosen_answers(sources, (decision for history in histories for decision in history))
    return Draft(job.name, token, setup, about, table.own, local, chosen), sources


def _warn_of_sources_left_out(earlier: Setup, setup: Setup, reporter: Reporter) -> None:
    left_out = [Path(file).name for file in earlier.registers if file not in setup.registers]
    if left_out := left_out + [name for name in earlier.remote_sources if name not in setup.remote_sources]:
        reporter.warn(Message("job.sources_left_out", sources=left_out))


def _token(job: Job, stored: StoredList | None, parsed: ParsedColumn, settings: Settings) -> str:
    """A frame that is not stored is known by its addresses, so that running it again asks no source again."""
    if stored:
        return stored.token
    if job.name is None and settings.sources.enabled:
        return sha256(parsed.rows["address"].str.join("\n").item().encode()).hexdigest()[: 2 * TOKEN_BYTES]
    return secrets.token_hex(TOKEN_BYTES)


def _read(job: Job) -> Table:
    return read_list(job.source, job.options) if isinstance(job.source, Path) else from_frame(job.source, job.options)


def _resolve_ids(job: Job, texts: pl.Series, settings: Settings, reporter: Reporter) -> ResolvedIds | None:
    """An id names no region, so of the open registers only the nationwide table and those on this machine can help."""
    if (ids := read_house_ids(texts)) is None:
        return None
    registers = list(job.registers)
    if job.open_data:
        fetch(pl.Series(dtype=pl.String), settings, reporter, maps=False, yes=job.yes)
        registers += kept_registers(settings, reporter)
    return resolve_ids(texts, ids, registers, settings.home, reporter)


def _fetch(job: Job, parsed: ParsedColumn, settings: Settings, reporter: Reporter) -> SourceFiles:
    maps, registers = job.downloads_maps, bool(job.open_data)
    if not (maps or registers):
        return SourceFiles()
    regions = regions_to_fetch(parsed)
    return fetch(regions, settings, reporter, maps=maps, registers=registers, yes=job.yes, refresh=job.refresh_maps)
