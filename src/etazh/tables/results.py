"""How result columns sit beside a list's own, on the way out and when a result comes back as input."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from etazh.messages import ENGLISH, LANGUAGES, Language
from etazh.model.fields import RESULT_FIELDS, Group, labels_of, result_fields

PREFIX = "etazh_"
GEOMETRY = "geometry"
ORIGIN = PREFIX + "sheet"  # kept among the list's own columns, and written last
# A translated result is for people to read, so its answer comes first.
ANSWER_FIRST = ("floors_best", "floors_basis", "status", "matched_address", "note", "mismatch")
# Columns that no list has by chance, if it has several of them.
TELLTALES = {
    *("point_source", "floors_source", "floors_low", "floors_high", "floors_basis", "osm_tags"),
    *("floors_estimate", "point_error_m", "estimate_from", "purpose_source"),
}
SEVERAL = 3
MOST_COLUMNS = 2 / 3


def header_of(field: str, language: Language) -> str:
    return field if language.code == ENGLISH.code else language.text(f"labels.field_{field}")


def label_of(field: str, value: str, language: Language) -> str:
    """A field's value as a result shows it. English keeps the codes."""
    labels = labels_of(field)
    return language.label(value, labels.kind) if labels and language.code != ENGLISH.code else value


def origin_header(language: Language) -> str:
    return language.text("output.origin")


def in_order(fields: Iterable[str], language: Language) -> list[str]:
    first = () if language.code == ENGLISH.code else ANSWER_FIRST
    return sorted(fields, key=lambda field: first.index(field) if field in first else len(first))


def result_name(name: str, own: Sequence[str]) -> str:
    while name in own:
        name = PREFIX + name
    return name


def unprefixed(name: str) -> str:
    while name.startswith(PREFIX):
        name = name.removeprefix(PREFIX)
    return name


def fields_named(names: Sequence[str], language: Language) -> dict[int, str]:
    """The field that each column is named for. Of `note` and `etazh_note`, only the second can be ours."""
    fields, places = _fields_by_header(language), {}
    for place, name in sorted(enumerate(names), key=lambda column: len(column[1])):
        if field := fields.get(unprefixed(name)):
            places[field] = place
    return dict(sorted((place, field) for field, place in places.items()))


def is_result(names: Sequence[str]) -> bool:
    """Whether etazh wrote the table, though a few columns may have been added or deleted since."""
    return any(_has_most(fields_named(names, Language(code)).values()) for code in LANGUAGES)


def earlier_result(names: Sequence[str]) -> set[int]:
    """The places of the columns that an earlier run added. A column that may be the user's own is not among them."""
    return {place for code in LANGUAGES for place in _added_columns(names, Language(code))}


@lru_cache(maxsize=8)
def earlier_fields(names: tuple[str, ...]) -> dict[int, str]:
    """The field in each column of a result, in whichever language and however few of its columns are left."""
    named = (fields_named(names, Language(code)) for code in LANGUAGES)
    return {place: field for one in named if TELLTALES.intersection(one.values()) for place, field in one.items()}


def _added_columns(names: Sequence[str], language: Language) -> set[int]:
    named = fields_named(names, language)
    # In Russian `floors_best` is plain "Этажей", which is anybody's word.
    telltales = {place for place, field in named.items() if field in TELLTALES or names[place] == "floors_best"}
    if len(telltales) < SEVERAL:
        return set()
    ours = telltales | {place for place in named if names[place].startswith(PREFIX)}
    if _has_most(named.values()):
        # A `note` or a `purpose` is ours only where it stands among ours, in their order.
        for run in _runs(_without_part_groups(named), in_order(RESULT_FIELDS, language)):
            if telltales.intersection(run):
                ours.update(run)
        if unprefixed(names[-1]) == GEOMETRY:
            ours.add(len(names) - 1)
    return ours


def _has_most(fields: Iterable[str]) -> bool:
    usual = {field.name for field in result_fields()}
    return len(usual.intersection(fields)) >= MOST_COLUMNS * len(usual)


def _without_part_groups(named: dict[int, str]) -> dict[int, str]:
    """`--add` gives a group of columns whole, so a lone `year_built` is the user's."""
    lacking = {field.group for field in result_fields(*Group) if field.group and field.name not in named.values()}
    return {place: field for place, field in named.items() if RESULT_FIELDS[field].group not in lacking}


def _runs(named: dict[int, str], order: Sequence[str]) -> list[list[int]]:
    """Columns that stand side by side, each later in `order` than the one before."""
    runs: list[list[int]] = []
    for place, field in named.items():
        if place - 1 in named and order.index(named[place - 1]) < order.index(field):
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs


@cache
def _fields_by_header(language: Language) -> dict[str, str]:
    return {header_of(field, language): field for field in RESULT_FIELDS}
