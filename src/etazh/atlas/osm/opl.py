"""osmium's OPL text as columns.

A line is `w7 Tkey=value,key=value Nn1x37.6y54.2,n2xy`. Separators and unusual characters within a tag are written
as `%hex%`, and a node that the extract lacks has no coordinates.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

BATCH_BYTES = 12 * 2**20
_TYPES = {"n": "node/", "w": "way/", "r": "relation/"}


@dataclass(frozen=True)
class Lines:
    """The known vertices of many ways, end to end."""

    xy: NDArray[np.float64]
    counts: NDArray[np.int64]
    whole: NDArray[np.bool_]  # no node is missing

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.counts) - self.counts

    def take(self, wanted: NDArray[np.bool_]) -> "Lines":
        if wanted.all():
            return self
        return Lines(self.xy.compress(np.repeat(wanted, self.counts), axis=0), self.counts[wanted], self.whole[wanted])


class Ways:
    """The nodes of ways by id. Unlike a join, a look-up costs no more when there are more ways."""

    def __init__(self, path: Path) -> None:
        ways = pl.concat(read_objects(text).select(_number(pl.col("id")), "refs") for text in batches(path))
        ways = ways.sort("id").rechunk()
        self._ids, self._refs = ways["id"].to_numpy(), ways["refs"]

    def refs(self, ids: pl.Series) -> pl.Series:
        """Null for a way that is not here, and for anything but a way."""
        if not len(self._ids):
            return pl.Series("refs", [None] * len(ids), pl.String)
        numbers = ids.to_frame().select(_number(pl.first())).to_series().to_numpy()
        at = np.searchsorted(self._ids, numbers).clip(max=len(self._ids) - 1)
        found = ids.str.starts_with("w") & pl.Series(self._ids[at] == numbers)
        return pl.select(refs=pl.when(found).then(self._refs.gather(at))).to_series()


def _number(short: pl.Expr) -> pl.Expr:
    return short.str.slice(1).cast(pl.Int64)


def batches(path: Path, size: int | None = None) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time. An empty file gives one empty batch."""
    with path.open("rb") as file:
        yield file.read(size or BATCH_BYTES) + file.readline()
        while text := file.read(size or BATCH_BYTES):
            yield text + file.readline()


def read_nodes(text: bytes) -> pl.DataFrame:
    """Columns id, tags, lon, lat."""
    nodes = _fields(text, "lon", "lat")
    return nodes.with_columns(pl.col("lon", "lat").cast(pl.Float64, strict=False)).drop_nulls(["lon", "lat"])


def read_objects(text: bytes) -> pl.DataFrame:
    """Ways or relations, as columns id ("w7"), tags and refs (their nodes or members), all still text."""
    return _fields(text, "refs").filter(pl.col("refs") != "")


def _fields(text: bytes, *names: str) -> pl.DataFrame:
    schema = dict.fromkeys(("id", "tags", *names), pl.String)
    if not text:
        return pl.DataFrame(schema=schema)
    fields = pl.read_csv(text, has_header=False, separator=" ", quote_char=None, schema=schema)
    return fields.with_columns(pl.exclude("id").str.slice(1))


def osm_id(short: pl.Expr) -> pl.Expr:
    """Turns "w7" into "way/7"."""
    return short.str.replace_many(_TYPES)


def closed() -> pl.Expr:
    """Whether a way ends at the node where it starts."""
    refs = pl.col("refs")
    return refs.str.ends_with("," + refs.str.slice(0, refs.str.find(",", literal=True)))


def members(relations: pl.DataFrame) -> pl.DataFrame:
    """A row for each member: `row` (the relation's), member ("w7") and role."""
    listed = relations.select(pl.col("refs").str.split(",")).with_row_index("row").explode("refs")
    return listed.select("row", pl.col("refs").str.split_exact("@", 1).struct.rename_fields(["member", "role"])).unnest(
        "refs"
    )


def tags_as_json(tags: pl.Series) -> pl.Series:
    codes = tags.str.extract_all(r"%[0-9a-f]+%").explode().unique().drop_nulls()
    characters = {code: chr(int(code[1:-1], 16)) for code in codes} | {'"': '"', "\\": "\\"}
    spelling = {code: json.dumps(character, ensure_ascii=False)[1:-1] for code, character in characters.items()}
    pairs = pl.col(tags.name).str.replace_many(spelling | {"=": '":"', ",": '","'})
    whole = pl.when(pl.col(tags.name) == "").then(pl.lit("{}")).otherwise('{"' + pairs + '"}')
    return tags.to_frame().select(whole.alias("osm_tags")).to_series()


def tag_columns(osm_tags: pl.Series, keys: Iterable[str]) -> pl.DataFrame:
    """A column for each key, null where the tag is absent."""
    # Decoding takes time for each key asked for, and most of them occur nowhere in a batch.
    quoted = {f'"{key}":': key for key in keys}
    present = osm_tags.to_frame().select(pl.first().str.extract_many(list(quoted)).explode().unique().drop_nulls())
    fields = dict.fromkeys([*map(quoted.__getitem__, present.to_series()), ""], pl.String)
    found = osm_tags.str.json_decode(pl.Struct(fields)).struct.unnest()
    absent = {key: pl.lit(None, pl.String) for key in quoted.values() if key not in fields}
    return found.with_columns(**absent).select(quoted.values())


def with_tags(objects: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """The objects with `osm_tags` and a column for each key."""
    osm_tags = tags_as_json(objects["tags"])
    return objects.with_columns(osm_tags).hstack(tag_columns(osm_tags, keys))


def vertices(refs: pl.Series) -> Lines:
    counts = refs.str.count_matches("x", literal=True).cast(pl.Int64).to_numpy()
    if not len(refs):
        return Lines(np.empty((0, 2)), counts, np.empty(0, bool))
    text = refs.str.join(",").cast(pl.Binary).item().replace(b"y", b"x")
    schema = {"node": pl.String, "x": pl.Float64, "y": pl.Float64}
    table = pl.scan_csv(text, has_header=False, separator="x", eol_char=",", quote_char=None, schema=schema)
    xy = table.select("x", "y").collect().to_numpy(order="c")
    missing = np.isnan(xy[:, 0])
    if not missing.any():
        return Lines(xy, counts, np.ones(len(counts), bool))
    lost = np.add.reduceat(missing, np.cumsum(counts) - counts, dtype=np.int64)
    return Lines(xy[~missing], counts - lost, lost == 0)
