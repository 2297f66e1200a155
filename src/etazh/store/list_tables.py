"""Tables of lists, their results and corrections."""

from typing import Any

import sqlalchemy as sa

from etazh.store.schema import metadata

lists = sa.Table(
    "lists",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("revision", sa.Integer, nullable=False),  # grows with each change to the list's result
    sa.Column("run_at", sa.Double, nullable=False),
    sa.Column("about", sa.JSON, nullable=False),  # the file, maps and models of its last run
    sa.Column("summary", sa.JSON, nullable=False),
)

# Whole columns as Parquet, which loads far faster than rows: the list's `own` columns, the `local` stage's
# answers, and the `state` by which a changed row is told from an unchanged one.
pages = sa.Table(
    "list_pages",
    metadata,
    sa.Column("list_id", sa.ForeignKey(lists.c.id), primary_key=True),
    sa.Column("part", sa.String(8), primary_key=True),
    sa.Column("page", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)


def _columns(type_: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]


results = sa.Table(
    "results",
    metadata,
    sa.Column("list_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),  # from 1
    *_columns(sa.Text, "id address status"),
    *_columns(sa.Double, "lat lon height_m score"),
    *_columns(sa.Integer, "floors floors_estimate floors_low floors_high floors_best"),
    *_columns(sa.Text, "point_source floors_source floors_basis region settlement purpose matched_address"),
    *_columns(sa.Text, "osm_id osm_tags note remote updated_at"),
)

BUILDINGS_VIEW = """CREATE VIEW buildings AS
SELECT lists.name AS list, results.* FROM results JOIN lists ON lists.id = results.list_id"""
sa.event.listen(metadata, "after_create", lambda _, connection, **__: connection.exec_driver_sql(BUILDINGS_VIEW))

# Each verdict adds a decision. The latest for an address is in force, and undoing it brings back the one before.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("building", sa.JSON(none_as_null=True)),  # the facts of the chosen building, or of its rejection
    sa.Column("floors", sa.Integer),
    sa.Column("building_from", sa.Text),  # these two name the source that each was copied from
    sa.Column("floors_from", sa.Text),
    sa.Column("made_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)
