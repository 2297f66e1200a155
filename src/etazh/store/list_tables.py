"""Tables of lists, their results and users' decisions."""

import sqlalchemy as sa

from etazh.model.fields import result_fields
from etazh.store.schema import columns_of, metadata

lists = sa.Table(
    "lists",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("revision", sa.Integer, nullable=False),  # grows with each change to the list's result
    sa.Column("run_at", sa.Double, nullable=False),
    sa.Column("about", sa.JSON, nullable=False),  # the files, maps and models of its last run
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("token", sa.Text),  # names the list in keys and decisions; unlike an id, it is known before it is stored
    sa.Column("setup", sa.JSON),  # see `lists.Setup`
    sqlite_autoincrement=True,  # so that a page left open on a deleted list cannot act on a new one
)

# Whole columns as Parquet, which loads far faster than rows. `results.ListPart` names the parts.
pages = sa.Table(
    "list_pages",
    metadata,
    sa.Column("list_id", sa.ForeignKey(lists.c.id), primary_key=True),
    sa.Column("part", sa.String(8), primary_key=True),
    sa.Column("page", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("parquet", sa.LargeBinary, nullable=False),
)

# The results once more, as rows with notes in English, for those who query the database.
results = sa.Table(
    "results",
    metadata,
    sa.Column("list_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),  # from 1
    sa.Column("id", sa.Text),
    sa.Column("address", sa.Text),
    *columns_of(field for field in result_fields() if field.name != "attribution"),
)

# Queries may count on the order of the view's first columns; the table's other columns follow them.
_FIRST_COLUMNS = (
    "list_id position id address status lat lon height_m score floors floors_estimate floors_low floors_high "
    "floors_best point_source floors_source floors_basis region settlement purpose matched_address osm_id osm_tags "
    "note remote updated_at"
)


def create_buildings_view(connection: sa.Connection) -> None:
    connection.exec_driver_sql("DROP VIEW IF EXISTS buildings")
    names = dict.fromkeys([*_FIRST_COLUMNS.split(), *results.c.keys()])
    connection.exec_driver_sql(
        f"CREATE VIEW buildings AS SELECT lists.name AS list, {', '.join(f'results.{name}' for name in names)} "
        "FROM results JOIN lists ON lists.id = results.list_id"
    )


sa.event.listen(metadata, "after_create", lambda _, connection, **__: create_buildings_view(connection))

# The columns are the fields of `decisions.Decision`.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("building", sa.JSON(none_as_null=True)),
    sa.Column("floors", sa.Integer),
    sa.Column("building_from", sa.Text),
    sa.Column("floors_from", sa.Text),
    sa.Column("made_at", sa.Double, nullable=False),
    sa.Column("list_token", sa.Text, index=True),
    sa.Column("registered", sa.JSON(none_as_null=True)),
    sa.Column("import_id", sa.Text),
    sa.Column("sheet_version", sa.Text),
    sa.Column("sheet_verdict", sa.Text),
    sqlite_autoincrement=True,
)
