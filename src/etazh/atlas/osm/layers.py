"""From an extract to four Parquet files: buildings, carriers (of addresses), streets and places."""

from pathlib import Path
from tempfile import TemporaryDirectory

from etazh.atlas.osm.formats import checked_format
from etazh.reporting import SILENT, Reporter


def check_extract(path: Path) -> None:
    """Quickly refuse a file that is missing, empty, truncated or not an extract."""
    checked_format(path)


def extract_layers(source: Path, folder: Path, reporter: Reporter = SILENT) -> None:
    """Write the layers of `source` into `folder`, which exists."""
    from etazh.atlas.osm.assembly import assemble
    from etazh.atlas.osm.dump import dump

    file_format = checked_format(source)
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        with reporter.task(f"Reading {source.name}"):
            dump(source, file_format, Path(scratch))
        if not assemble(Path(scratch), folder, reporter):
            reporter.warn(f"The extract {source} holds no building outlines; it may be cut short or filtered.")
