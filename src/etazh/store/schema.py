"""What all of the store's tables share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from etazh.model.fields import Field

MIGRATIONS = Path(__file__).with_name("migrations")
HEAD = max(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))  # each is named after its revision

metadata = sa.MetaData()
version = sa.Table("etazh_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))

_TYPES: dict[type, type[sa.types.TypeEngine[Any]]] = {str: sa.Text, int: sa.Integer, float: sa.Double}


def columns_of(fields: Iterable[Field], required: str = "") -> list[sa.Column[Any]]:
    return [sa.Column(field.name, _TYPES[field.kind], nullable=field.name != required) for field in fields]
