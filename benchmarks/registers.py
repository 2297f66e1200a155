"""Registers for a full-size set, in the two published layouts: python -m benchmarks.registers SET FOLDER

SET holds addresses.csv (id, "обл. X, г. Y, street, д. N") and key.csv (id, lat, lon, floors). FOLDER gets:

    list.csv       the set's list, with half of its houses renumbered, so that no source has about a third
    frt-N.csv      an export with floors for each region
    gisgkh.zip     a nationwide table of a million rows: the set's houses, and copies of them in other regions
"""

import sys
import uuid
import zipfile
from pathlib import Path

import polars as pl

NATIONWIDE_ROWS = 1_000_000


def write_registers(folder, out):
    """Gives the registers' paths."""
    key = pl.read_csv(folder / "key.csv", columns=["lat", "lon", "floors"], schema_overrides={"floors": pl.Float64})
    houses = pl.read_csv(folder / "addresses.csv").hstack(key)
    draw = pl.col("address").hash(1)
    moved = pl.col("address").str.extract(r", д\. (\d+)").cast(pl.Int32) + 2
    other_number = pl.col("address").str.replace(r", д\. \d+.*", ", д. ") + moved.cast(pl.String)
    lacking = pl.when(~other_number.is_in(pl.col("address").implode())).then(other_number)
    houses.select("id", address=pl.coalesce(pl.when(draw % 20 < 19).then(lacking), "address")).write_csv(
        out / "list.csv"
    )

    flats = (pl.col("floors").fill_null(2) * (4 + draw % 16)).cast(pl.Int32)
    houses = houses.with_columns(
        region=pl.col("address").str.extract(r"^обл\. (\w+)") + " область",
        flats=flats,
        area=flats * 52.5,
        year=1930 + draw % 90,
        guid=pl.Series([str(uuid.UUID(int=number * 0x9E3779B97F4A7C15)) for number in range(houses.height)]),
    )
    exports = []
    for number, region in enumerate(houses.partition_by("region")):
        exports.append(out / f"frt-{number}.csv")
        region.select(
            "address", houseguid="guid", floor_count_max="floors", built_year="year", area_total="area"
        ).write_csv(exports[-1], separator=";", include_bom=True, decimal_comma=True)

    prefixes = ("", "Дальне", "Верхне", "Нижне", "Средне")
    copies = [
        houses.with_columns(pl.col("address", "region").str.replace(r"^(обл\. )?", f"${{1}}{one}")) for one in prefixes
    ]
    pl.concat(copies).head(NATIONWIDE_ROWS).select(
        "flats",
        region_name="region",
        full_address=pl.col("address").str.replace_all(r"\b(обл|г|ул|пер)\.", "$1"),
        latitude="lat",
        longitude="lon",
        qc_geo=pl.lit("Точные координаты"),
        fias_id="guid",
        house_type=pl.lit("Многоквартирный"),
        life_cycle_stage=pl.lit("Эксплуатация"),
        total_area="area",
        building_year=pl.col("year").cast(pl.String),
    ).write_parquet(out / "gisgkh.parquet")
    with zipfile.ZipFile(out / "gisgkh.zip", "w") as archive:
        archive.write(out / "gisgkh.parquet", "gisgkh.parquet")
    return [*exports, out / "gisgkh.zip"]


if __name__ == "__main__":
    write_registers(*map(Path, sys.argv[1:]))
