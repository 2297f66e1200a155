"""Keys that say which lists they hold for, decisions with versions, stored results, and notes as messages."""

import sqlalchemy as sa
from alembic import op

from etazh.messages import Message, encode_note

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _upgrade_dispatcher_tables(op.get_bind())


def _verbatim(text: str | None) -> str | None:
    """Revision 0001 kept notes as English text."""
    return encode_note(Message("common.verbatim", text=text)) if text else None


def _upgrade_dispatcher_tables(connection: sa.Connection) -> None:
    op.execute("DELETE FROM remote_batches")
    texts = {"remote_failures": "error", "remote_sources": "message", "runs": "message", "remote_queues": "last_error"}
    for name, text in texts.items():
        column = sa.column(text, sa.Text)
        table = sa.table(name, column)
        for old in connection.scalars(sa.select(column).where(column != "").distinct()).all():
            connection.execute(table.update().where(column == old).values({text: _verbatim(old)}))
