"""What all of the store's tables share."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from etazh.model.fields import Field

HEAD = "0002"

metadata = sa.MetaData()
version = sa.Table("etazh_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))

_TYPES: dict[type, type[sa.types.TypeEngine[Any]]] = {str: sa.Text, int: sa.Integer, float: sa.Double}


def columns_of(fields: Iterable[Field], required: str = "") -> list[sa.Column[Any]]:
    return [sa.Column(field.name, _TYPES[field.kind], nullable=field.name != required) for field in fields]
