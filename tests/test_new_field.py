"""A field is a line in `model/fields.py`, its label in each language, and a migration."""

import os
import shutil
from pathlib import Path

import polars as pl

import etazh as package
from etazh.settings import load_settings
from etazh.store.database import connect
from etazh.store.schema import HEAD
from tests.drawing import Drawing

MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{HEAD}"


def upgrade():
    for table in ("results", "remote_answers"):
        op.add_column(table, sa.Column("chutes", sa.Integer))
"""


def add_field(source):
    fields, line = source / "model/fields.py", "    chutes: Annotated[int | None, Taken.STATED] = None\n"
    fields.write_text(fields.read_text("utf-8").replace("    attribution: ", f"{line}    attribution: "), "utf-8")
    for language, label in (("en", "Chutes"), ("ru", "Мусоропроводы")):
        with (source / f"messages/{language}/labels.po").open("a", encoding="utf-8") as labels:
            labels.write(f'\nmsgid "labels.field_chutes"\nmsgstr "{label}"\n')
    (source / "store/migrations/versions/9999_chutes.py").write_text(MIGRATION, encoding="utf-8")


def test_a_new_field_comes_from_a_register_into_files_and_sql(etazh, database, monkeypatch, tmp_path):
    town = Drawing()
    town.place("Тула", 0, 0, "city")
    town.house(0, 0, "улица Мира", "1", levels=5)
    Path("list.csv").write_text("адрес\nТула, ул. Мира, 1\n", encoding="utf-8")
    Path("register.csv").write_text("адрес;этажей;chutes\nТула, ул. Мира, 1;5;2\n", encoding="utf-8")
    run = ("run", "list.csv", "--osm", town.save("town.osm"), "--register", "register.csv")
    etazh(*run, "-o", "before.csv")

    add_field(shutil.copytree(Path(package.__file__).parent, tmp_path / "src/etazh"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"), prepend=os.pathsep)
    etazh("export", "-o", "stored.csv")
    assert pl.read_csv("stored.csv").select("floors", "chutes").rows() == [(5, None)]
    etazh(*run, "--lang", "ru", "-o", "after.csv")
    assert pl.read_csv("after.csv", separator=";")["Мусоропроводы"].to_list() == [2]
    engine = connect(load_settings())
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT chutes FROM buildings").scalar_one() == 2
    engine.dispose()
