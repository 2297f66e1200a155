"""Take runs of addresses off a real map, to see how well they are placed again."""

import itertools
import random

import osmium
import polars as pl
import shapely

from etazh.atlas.cache import open_atlas


def thin(source, town, folder, seed=1):
    """Write map.osm.pbf less a third of its addresses, addresses.csv with those, and key.csv with their footprints."""
    buildings = pl.read_parquet(open_atlas([source], folder / "home").parts[0].buildings)
    tags = {name: pl.col("osm_tags").str.json_path_match(f"$['addr:{name}']") for name in ("street", "housenumber")}
    houses = (
        buildings.select("osm_id", "floors", "footprint", **tags)
        .with_columns(number=pl.col("housenumber").str.extract(r"^(\d+)").cast(pl.Int32))
        .drop_nulls(["street", "number", "footprint"])
        .filter(pl.col("osm_id").str.starts_with("way/"))
    )
    hidden = _runs(houses.select("street", "number").unique().sort("street", "number").rows(), random.Random(seed))
    houses = houses.join(hidden, ["street", "number"], maintain_order="left")
    _write_without(source, folder / "map.osm.pbf", houses)

    houses = houses.filter(pl.struct("street", "housenumber").is_unique()).with_row_index("id")
    houses.select("id", address=pl.format(f"{town}, {{}}, {{}}", "street", "housenumber")).write_csv(
        folder / "addresses.csv"
    )
    footprints = shapely.to_wkt(shapely.from_wkb(houses["footprint"].to_numpy()), rounding_precision=7)
    houses.select("id", "outline_kept", "floors", footprint=pl.Series(footprints.tolist())).write_csv(
        folder / "key.csv"
    )


def _runs(numbers, chance):
    """Runs of up to twelve numbers of a street, of which two in three keep their outlines."""
    hidden = []
    for _, group in itertools.groupby(numbers, key=lambda pair: pair[0]):
        while run := list(itertools.islice(group, chance.randint(1, 12))):
            if chance.random() < 1 / 3:
                kept = int(chance.random() < 2 / 3)
                hidden += [(*pair, kept) for pair in run]
    return pl.DataFrame(hidden, {"street": pl.String, "number": pl.Int32, "outline_kept": pl.Int8}, orient="row")


def _write_without(source, target, houses):
    outlines = dict(houses.select(pl.col("osm_id").str.strip_prefix("way/").cast(pl.Int64), "outline_kept").rows())
    addresses = set(houses.select("street", "housenumber").rows())
    with osmium.SimpleWriter(target) as writer:
        for item in osmium.FileProcessor(source):
            if item.is_way() and outlines.get(item.id) == 0:
                continue
            if (item.tags.get("addr:street"), item.tags.get("addr:housenumber")) in addresses:
                writer.add(item.replace(tags={key: value for key, value in item.tags if not key.startswith("addr")}))
            else:
                writer.add(item)
