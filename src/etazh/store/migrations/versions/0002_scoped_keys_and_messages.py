"""Keys that say which lists they hold for, decisions with versions, stored results, and notes as messages.

Keys are worked out anew by today's parser, from the addresses that the lists and the decisions hold.
"""

import json
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
from alembic import op

from etazh.address.column import parse_column
from etazh.messages import Message, encode_note
from etazh.messages.notes import note_of
from etazh.store.durable import upsert
from etazh.store.keys import SCOPE_SEPARATOR, scoped_keys
from etazh.store.results import ListPart, add_part, load_part

revision = "0002"
down_revision = "0001"

NEW_COLUMNS: dict[str, list[tuple[Any, str]]] = {
    "lists": [(sa.Text, "token"), (sa.JSON, "setup")],
    "results": [(sa.Integer, "point_error_m"), (sa.Text, "estimate_from purpose_source")],
    "decisions": [(sa.Text, "list_token import_id sheet_version sheet_verdict"), (sa.JSON, "registered")],
    "remote_answers": [
        (sa.Text, "point_source estimate_from walls fias_id cadastral_number attribution candidates"),
        (sa.Integer, "point_error_m floors_estimate floors_low floors_high year_built flats entrances lifts"),
        (sa.Integer, "footprint_m2"),
    ],
}
OLD_ROW_COLUMNS = ("address", "key", "query", "id")
OLD_ORDER = ("correction", "register", "2gis", "osm")
OLD_ATTRIBUTION = "© OpenStreetMap contributors, ODbL"
ANOTHER_PLACE_DEGREES = 0.5
_CANDIDATE = re.compile(r"(?:: |; )([^;]+?) \(((?:node|way|relation)/-?\d+)\)")


@dataclass(frozen=True)
class OldList:
    id: int
    token: str
    rows: pl.DataFrame  # old_key, key, address, numbered, and the map's lat and lon


def upgrade() -> None:
    connection = op.get_bind()
    op.execute("DROP VIEW buildings")
    for table, groups in NEW_COLUMNS.items():
        for type_, names in groups:
            for name in names.split():
                op.add_column(table, sa.Column(name, type_))
    if connection.dialect.name == "sqlite":
        with op.batch_alter_table("lists", recreate="always", table_kwargs={"sqlite_autoincrement": True}):
            pass
    op.create_index("ix_decisions_list_token", "decisions", ["list_token"])
    op.create_index("remote_answers_by_time", "remote_answers", ["answered_at"])
    _upgrade_dispatcher_tables(connection)

    tables = sa.MetaData()
    tables.reflect(connection)
    lists = [
        _upgrade_list(connection, tables, row) for row in connection.execute(tables.tables["lists"].select()).all()
    ]
    _upgrade_decisions(connection, tables.tables["decisions"], lists)
    _upgrade_answers(connection, tables, lists)


def _verbatim(text: str | None) -> str | None:
    """Revision 0001 kept notes as English text."""
    return encode_note(Message("common.verbatim", text=text)) if text else None


def _upgrade_dispatcher_tables(connection: sa.Connection) -> None:
    op.execute("DELETE FROM remote_batches")
    texts = [("remote_failures", "error"), ("remote_sources", "message"), ("remote_queues", "last_error")]
    for name, text in [*texts, ("runs", "message"), ("runs", "holder")]:
        column = sa.column(text, sa.Text)
        table = sa.table(name, column)
        for old in connection.scalars(sa.select(column).where(column != "").distinct()).all():
            connection.execute(table.update().where(column == old).values({text: _verbatim(old)}))


def _upload_choices(file: Path) -> dict[str, Any]:
    """The town and the reading options, which the dashboard kept beside an upload for its last run only."""
    kept = file.parent.parent / "choices.json"
    if file.parent.name != "file" or not kept.is_file():
        return {}
    choices = json.loads(kept.read_bytes())
    names = ("sheet", "header_row", "address_columns", "id_column", "encoding", "delimiter")
    return {"city": choices["city"], "options": {name: choices[name] for name in names}}


def _verbatim_column(name: str) -> pl.Expr:
    return pl.when(pl.col(name) != "").then(note_of("common.verbatim", text=name)).alias(name)


def _upgrade_list(connection: sa.Connection, tables: sa.MetaData, stored: Any) -> OldList:
    lists, pages = tables.tables["lists"], tables.tables["list_pages"]
    token, old = secrets.token_hex(8), load_part(connection, stored.id, ListPart.LOCAL)
    parsed = parse_column(old["address"])
    local = _side_by_side(old).with_columns(key=pl.when(pl.col("key").is_not_null()).then(parsed.keys()))
    local = local.with_columns(key=scoped_keys(parsed, local, token))
    result = _result(connection, tables, stored.id, old)
    connection.execute(pages.delete().where(pages.c.list_id == stored.id, pages.c.part.in_(["local", "state"])))
    add_part(connection, stored.id, ListPart.LOCAL, local)
    add_part(connection, stored.id, ListPart.RESULT, result)

    inputs, maps = stored.about["inputs"], stored.about["maps"]
    # The inputs were the list's file, its maps and its registers. A frame had no file.
    others = [file for file in inputs if file not in maps]
    from_frame = not inputs or inputs[0] in maps or (len(others) == 1 and old["register_floors"].count() > 0)
    registers = others if from_frame else others[1:]
    setup = {
        "file": None if from_frame else inputs[0],
        "osm": [file for file in inputs if file in maps],
        "no_osm": not maps,
        "inferred": True,
        "registers": registers,
        "merge_order": _merge_order(connection, tables, old, result),
        "remote_sources": _remote_sources(connection, tables, stored) if stored.summary["remote"] else [],
    }
    later = connection.scalars(sa.select(lists.c.about).where(lists.c.run_at > stored.run_at)).all()
    if not from_frame and all(about["inputs"][:1] != inputs[:1] for about in later):
        setup |= _upload_choices(Path(inputs[0]))
    about = stored.about | {"run": token}
    connection.execute(lists.update().where(lists.c.id == stored.id).values(token=token, setup=setup, about=about))
    numbered = parsed.rows["house"].is_not_null()
    rows = old.select("address", "lat", "lon", old_key="key", key=local["key"], numbered=numbered)
    return OldList(stored.id, token, rows.drop_nulls(["old_key", "key"]))


def _side_by_side(old: pl.DataFrame) -> pl.DataFrame:
    """The local stage had the map's answer in plain columns, and of the registers only the floors."""
    ambiguous = (old["status"] == "ambiguous").arg_true()
    listed = [_candidates(ids, note) for ids, note in old[ambiguous].select("candidates", "note").rows()]
    candidates = old["candidates"].clear(old.height).scatter(ambiguous, pl.Series(listed, dtype=pl.String))
    return old.with_columns(_verbatim_column("note"), candidates=candidates).select(
        *OLD_ROW_COLUMNS,
        pl.exclude(*OLD_ROW_COLUMNS, "^register_.*$").name.prefix("osm."),
        pl.when(pl.col("register_floors").is_not_null()).then(pl.lit("matched")).alias("register.status"),
        pl.col("register_floors").alias("register.floors"),
        pl.when("register_by_building").then("osm_id").alias("register.osm_id"),
    )


def _candidates(osm_ids: str | None, note: str | None) -> str:
    """Their addresses stood only in the note."""
    addresses = {osm_id: address for address, osm_id in _CANDIDATE.findall(note or "")}
    listed = [{"osm_id": osm_id, "address": addresses.get(osm_id)} for osm_id in (osm_ids or "").split()]
    return json.dumps(listed, ensure_ascii=False)


def _result(connection: sa.Connection, tables: sa.MetaData, list_id: int, old: pl.DataFrame) -> pl.DataFrame:
    """The result was stored only as rows."""
    results, decisions = tables.tables["results"], tables.tables["decisions"]
    types = {str: pl.String, int: pl.Int32, float: pl.Float64}
    columns = [column for column in results.c if column.name not in ("list_id", "position")]
    schema = pl.Schema({column.name: types[column.type.python_type] for column in columns})
    found = connection.execute(sa.select(*columns).where(results.c.list_id == list_id).order_by(results.c.position))
    pages = (pl.DataFrame(list(map(tuple, page)), schema, orient="row") for page in found.partitions(50_000))
    decided = old["key"].is_in(list(connection.scalars(sa.select(decisions.c.key)))).fill_null(False)
    credited = pl.col("lat").is_not_null() | pl.col("floors_estimate").is_not_null()
    return pl.concat([schema.to_frame(), *pages]).with_columns(
        _verbatim_column("note"),
        attribution=pl.when(credited).then(pl.lit(OLD_ATTRIBUTION)),
        conflict=pl.col("note").str.contains("floors differ: ").fill_null(False) & ~decided,
        decided=decided,
    )


def _merge_order(connection: sa.Connection, tables: sa.MetaData, old: pl.DataFrame, result: pl.DataFrame) -> list[str]:
    """The order was not stored, but the result shows it wherever two sources stated a row's floors."""
    answers = tables.tables["remote_answers"].c
    of_2gis = sa.select(answers.key).where(answers.source == "2gis", answers.status == "matched", answers.floors > 0)
    undecided = ~result["decided"]
    stated = {
        "register": old["register_floors"].is_not_null() & undecided,
        "2gis": old["key"].is_in(list(connection.scalars(of_2gis))) & undecided,
        "osm": (old["status"] == "matched") & old["floors"].is_not_null() & undecided,
    }
    outranks = {
        (winner, loser)
        for loser, rows in stated.items()
        for winner in result["floors_source"].filter(rows).unique()
        if winner != loser
    }
    orders = (list(order) for order in permutations(OLD_ORDER))
    return min(orders, key=lambda order: sum(pair[::-1] in outranks for pair in combinations(order, 2)))


def _remote_sources(connection: sa.Connection, tables: sa.MetaData, stored: Any) -> list[str]:
    """Those that the list's last run asked or, where that is no longer on record, any that has been asked."""
    runs, queues = tables.tables["runs"], tables.tables["remote_queues"]
    last_run = sa.select(sa.func.max(runs.c.id)).where(runs.c.list == stored.name).scalar_subquery()
    asked = list(connection.scalars(sa.select(queues.c.source).where(queues.c.run == last_run)))
    if asked or not stored.summary["remote"].keys() - {"done"}:
        return asked
    return list(connection.scalars(sa.select(tables.tables["remote_sources"].c.source)))


def _upgrade_decisions(connection: sa.Connection, decisions: sa.Table, lists: list[OldList]) -> None:
    """A decision held for every row with its key. It now gets a copy for each new key of the rows that it was about."""
    old = connection.execute(decisions.select().order_by(decisions.c.id)).mappings().all()
    holders = defaultdict(list)
    for one in lists:
        for row in one.rows.filter(pl.col("old_key").is_in([decision["key"] for decision in old])).to_dicts():
            holders[row["old_key"]].append((row, one.token))
    connection.execute(decisions.delete())
    for decision in old:
        building = decision["building"] and decision["building"] | {"note": _verbatim(decision["building"]["note"])}
        rows = holders[decision["key"]]
        keys = {row["key"]: token for row, token in rows if _is_about(decision, row)}
        keys = keys or {row["key"]: token for row, token in rows if row["address"] == decision["address"]}
        kept = {name: decision[name] for name in ("address", "floors", "building_from", "floors_from", "made_at")}
        for key, token in keys.items() or [(_key_outside_lists(decision), None)]:
            values = {"key": key, "list_token": token, "building": building or sa.null()}
            connection.execute(decisions.insert().values(kept | values))


def _is_about(decision: sa.RowMapping, row: dict[str, Any]) -> bool:
    """Not if the row is another text with no house number, or a namesake far from the chosen building."""
    if not row["numbered"]:
        return bool(row["address"].split() == decision["address"].split())
    building = decision["building"]
    if SCOPE_SEPARATOR not in row["key"] or not building or building["lat"] is None or row["lat"] is None:
        return True
    return all(abs(building[axis] - row[axis]) < ANOTHER_PLACE_DEGREES for axis in ("lat", "lon"))


def _key_outside_lists(decision: sa.RowMapping) -> str:
    """Of a decision whose row is in no list now. Its building stands in for the map's word on the place."""
    parsed, building = parse_column(pl.Series([decision["address"]])), decision["building"] or {}
    types = {"region": pl.String, "settlement": pl.String, "lat": pl.Float64, "lon": pl.Float64}
    place = {f"osm.{name}": pl.lit(building.get(name), dtype) for name, dtype in types.items()}
    key = scoped_keys(parsed, parsed.rows.select("address", key=parsed.keys(), **place), "")[0]
    return str(key or decision["key"])


def _upgrade_answers(connection: sa.Connection, tables: sa.MetaData, lists: list[OldList]) -> None:
    """An answer moves to the new keys of its rows. One that is in no list has no address, so it keeps its key."""
    answers = tables.tables["remote_answers"]
    if notes := connection.scalars(sa.select(answers.c.note).where(answers.c.note != "").distinct()).all():
        with _pairs(connection, {(note, _verbatim(note)) for note in notes}) as pairs:
            connection.execute(answers.update().where(answers.c.note == pairs.c.old).values(note=pairs.c.new))
    if not lists:
        return
    moves = pl.concat(one.rows.select("old_key", "key") for one in lists).unique()
    moves = moves.filter((pl.col("old_key") != pl.col("key")).any().over("old_key"))
    with _pairs(connection, set(moves.rows())) as pairs:
        for table in (answers, tables.tables["remote_failures"]):
            moved = connection.execute(sa.select(table, pairs.c.new).where(table.c.key == pairs.c.old)).mappings().all()
            connection.execute(table.delete().where(table.c.key.in_(sa.select(pairs.c.old))))
            places = Counter((row["key"], row["source"]) for row in moved if SCOPE_SEPARATOR in row["new"])
            rows = [{name: row[name] for name in table.c.keys()} | {"key": row["new"]} for row in moved]  # noqa: SIM118
            if table is answers:
                # One that served several places was asked about only one of them, so it is asked again.
                for new, row in zip(rows, moved, strict=True):
                    new["stale"] |= places[row["key"], row["source"]] > 1
            upsert(connection, table, list({(row["key"], row["source"]): row for row in rows}.values()))


@contextmanager
def _pairs(connection: sa.Connection, pairs: Set[tuple[Any, ...]]) -> Iterator[sa.Table]:
    """A table of `old` and `new` texts, for the length of the block."""
    table = op.create_table("old_and_new", sa.Column("old", sa.Text), sa.Column("new", sa.Text))
    if pairs:
        connection.execute(table.insert(), [{"old": old, "new": new} for old, new in pairs])
    yield table
    op.drop_table(table.name)
