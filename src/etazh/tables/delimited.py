"""CSV and its kin. A fault in one line stays in that line."""

import codecs
import re
from collections import Counter

import charset_normalizer
import polars as pl

from etazh.errors import BadInput
from etazh.messages import Message
from etazh.tables import limits
from etazh.tables.contents import starts_with_town
from etazh.tables.grid import Dialect, Grid, positions
from etazh.tables.options import ReadOptions
from etazh.tables.vocabulary import header_role

ENCODINGS = ["utf_8", "utf_16", "cp1251", "koi8_r", "cp866"]
MESS = 0.25  # the share of odd characters that text may have; the library's 0.2 refuses some short tables
DELIMITERS = "\t;|,"
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "semicolon": ";", "comma": ",", "none": None}
NO_DELIMITER = "\x1f"
SAMPLE_LINES = 200
QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_delimited(data: bytes, options: ReadOptions, sheet: str | None = None) -> Grid:
    data, encoding = _as_utf8(data, options.encoding)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    hint = re.match(rb'"?sep=([\t -~])"?\n', data)  # Excel's way to name the delimiter
    data = data[hint.end() if hint else 0 :].rstrip(b"\n\x1a") + b"\n"
    limits.check_shape(data.count(b"\n"), 1)
    lines = pl.read_lines(data).to_series()
    if named := options.delimiter or (hint and hint[1].decode()):
        delimiter = _named_delimiter(named)
    else:
        delimiter = _likely_delimiter([line[:10_000] for line in lines.head(SAMPLE_LINES)])

    separator = delimiter or NO_DELIMITER
    cell = f'(?:{QUOTED}|[^"{_literal(separator)}]*)'
    if separator == "," and len(wrapped := _wrapped_rows(lines)):
        lines.scatter(wrapped, _unwrap(lines.gather(wrapped)))
        data = _join_lines(lines)
    remarks: tuple[Message, ...] = ()
    if len(odd := (~lines.str.contains(f"^{cell}(?:{_literal(separator)}{cell})*$")).arg_true()):
        lines, remarks = _mend(lines, odd, separator)
        data = _join_lines(lines)
    widths = _widths(lines, separator)
    width = widths.sort()[-1]
    if width > 2 * widths.sum() / len(widths):  # a few long lines, perhaps of nothing but spare delimiters
        width = _widths(lines.str.strip_chars_end(separator + " "), separator).sort()[-1]
        widths = widths.clip(upper_bound=width)
    limits.check_extent(len(lines), width, int(widths.sum()))
    del lines
    # Polars skips blank lines at the top of a file, so a full line goes first.
    cells = pl.read_csv(
        separator.join(positions(width)).encode() + b"\n" + data,
        separator=separator,
        infer_schema=False,
        missing_columns="insert",
        truncate_ragged_lines=True,
    )
    return Grid(cells, sheet, Dialect(encoding, delimiter, widths), remarks=remarks)


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    checked = encoding is None  # a guess has been decoded once already
    if encoding is None:
        guess = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=MESS, preemptive_behaviour=False)
        if (best := guess.best()) is None:
            raise BadInput("tables.unknown_text")
        encoding = best.encoding
    try:
        name = codecs.lookup(encoding).name
        if not (checked and name == "utf-8"):
            data = data.decode(encoding).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput("tables.not_in_encoding", encoding=encoding, line=line) from None
    except (LookupError, ValueError):
        raise BadInput("tables.no_encoding", encoding=encoding) from None
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in data and data.count(b"\0") * 200 > len(data):
        raise BadInput("tables.binary")
    if re.match(rb"(?i)\s*(<[?!]|<(html|table|meta)\b|%PDF|\{\s*\"|\[\s*\{|\{\\rtf)", data):
        raise BadInput("tables.document")
    return data.replace(b"\0", b""), name


def _literal(character: str) -> str:
    return f"\\x{ord(character):02x}"


def _named_delimiter(name: str) -> str | None:
    delimiter = DELIMITER_NAMES.get(name.lower(), name)
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise BadInput("tables.bad_delimiter", name=name)
    return delimiter


def _likely_delimiter(sample: list[str]) -> str | None:
    """The character that parts the most lines. A comma before a space is an address's own punctuation."""
    lines = [
        line for line in re.sub(f"(?m)(?:^|(?<=[{DELIMITERS}])) *{QUOTED}", "x", "\n".join(sample)).split("\n") if line
    ]
    counts = {d: [line.count(d) - (d == ",") * line.count(", ") for line in lines] for d in DELIMITERS}

    def support(delimiter: str) -> tuple[int, int]:
        found = Counter(count for count in counts[delimiter] if count)
        return found.total(), max(found.values(), default=0)

    def parts_a_header(delimiter: str) -> bool:
        return any(
            delimiter in line and not re.search(r"\d|\([^)]*,", line) and any(map(header_role, line.split(delimiter)))
            for line in lines[:5]
            if not starts_with_town(line)
        )

    best = max(DELIMITERS, key=support)
    parted, alike = support(best)
    if parted and (alike if best == "," else parted) * 2 > len(lines):
        return best
    return next(filter(parts_a_header, DELIMITERS), None)


def _widths(lines: pl.Series, separator: str) -> pl.Series:
    return lines.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1


def _join_lines(lines: pl.Series) -> bytes:
    return bytes(lines.str.join("\n").cast(pl.Binary).item()) + b"\n"


def _wrapped_rows(lines: pl.Series) -> pl.Series:
    """Russian Excel opens a comma file as one column, and saves each line that has quotes as one quoted cell."""
    rows = lines.str.starts_with('"').arg_true()
    quoted = lines.gather(rows)
    rows = rows.filter(quoted.str.contains(f"^{QUOTED}$") & quoted.str.contains(',""|"",'))
    width = _widths(lines.head(1), ",").item()
    return rows.filter((_widths(_unwrap(lines.gather(rows)), ",") == width) & (width > 1))


def _unwrap(lines: pl.Series) -> pl.Series:
    return lines.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)


def _mend(lines: pl.Series, odd: pl.Series, separator: str) -> tuple[pl.Series, tuple[Message, ...]]:
    """Rewrite the `odd` lines as strict CSV records: a quote that does not enclose a whole cell is text."""
    usual = _widths(lines.head(SAMPLE_LINES), separator).mode().sort()[-1]
    source = lines.to_list()
    ends = f"(?={_literal(separator)}|$)"
    cell = re.compile(f" *({QUOTED}) *{ends}|[^{_literal(separator)}]*")
    opens = re.compile(r' *"[^"]*(?:""[^"]*)*$')
    closes = re.compile(f'[^"]*(?:""[^"]*)*" *{ends}')
    continues = re.compile(r'[^"]*(?:""[^"]*)*$')
    spanning, unclosed = [], []

    def closing_line(first: int) -> int | None:
        for last in range(first + 1, len(source)):
            if closes.match(source[last]):
                return None if _are_rows(source[first : last + 1], separator, usual) else last
            if not continues.match(source[last]):
                break
        return None

    records = source.copy()
    for first in odd:
        if records[first] is None:
            continue
        text, last, at, values = source[first], first, 0, []
        if text.count(separator) > limits.CELL_CHARACTERS:
            limits.check_shape(1, text.count(separator))
        while at <= len(text):
            if opens.match(text, at):
                if (closing := closing_line(last)) is None:
                    unclosed.append(first + 1)
                else:
                    text, last = "\n".join([text, *source[last + 1 : closing + 1]]), closing
            found = cell.match(text, at)
            assert found  # the pattern matches empty text too
            value = found[1] or found[0]
            values.append(value if found[1] or '"' not in value else '"' + value.replace('"', '""') + '"')
            at = found.end() + 1
        if last > first:
            spanning.append(first + 1)
        records[first : last + 1] = [separator.join(values), *[None] * (last - first)]

    faults = {"tables.spanning_rows": spanning, "tables.unclosed_quotes": unclosed}
    remarks = tuple(Message(code, rows=len(found), line=found[0]) for code, found in faults.items() if found)
    return pl.Series(records, dtype=pl.String).drop_nulls(), remarks


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines between two quotes are whole rows, which two stray quotes would otherwise merge."""
    rows = [row for line in lines if len(row := line.split(separator)) == width]
    if width == 1 or len(rows) < max(2, 0.7 * sum(map(bool, lines))):
        return False
    return len({row[0].isdigit() for row in rows}) == 1 and not (separator == "," and ", " in "".join(lines))
