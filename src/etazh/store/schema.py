"""What all of the store's tables share."""

import sqlalchemy as sa

HEAD = "0002"

metadata = sa.MetaData()
version = sa.Table("etazh_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))
