"""From an extract to its layers, each a Parquet file.

buildings        outlines, and addresses that lie in none
carriers         each address with its building
places           settlements and boundaries
streets          the names, the middle point and the line of each named way or square
interpolations   the house numbers that `addr:interpolation` ways imply, each with its point
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from etazh.atlas.osm.formats import detect_format
from etazh.messages import Message
from etazh.reporting import SILENT, Reporter


def check_extract(path: Path) -> None:
    """Quickly refuse a file that is missing, empty, truncated or not an extract."""
    detect_format(path)


def extract_layers(source: Path, folder: Path, reporter: Reporter = SILENT) -> None:
    """Write the layers of `source` into `folder`, which exists."""
    from etazh.atlas.osm.assembly import assemble
    from etazh.atlas.osm.dump import dump

    file_format = detect_format(source)
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        with reporter.task(Message("osm.reading", file=source.name)):
            dump(source, file_format, Path(scratch))
        if not assemble(Path(scratch), folder, reporter):
            reporter.warn(Message("osm.no_buildings", file=source))
