"""etazh status and etazh stats."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from etazh.cli.options import Config, Json, Lang, Name, open_list, settings_from
from etazh.cli.terminal import language, print_json, print_table, tell
from etazh.estimate import TOO_FEW_EXAMPLES
from etazh.messages import Message

if TYPE_CHECKING:
    from etazh.store.lists import StoredList

FLOOR_BANDS = ((1, 1), (2, 2), (3, 4), (5, 5), (6, 9), (10, 16), (17, 25), (26, None))


def print_summary(summary: dict[str, Any]) -> None:
    from etazh.pipeline.summary import summary_lines

    print_table(
        [
            (language().word(label), count, language().share(count, summary["rows"]))
            for label, count in summary_lines(summary)
        ]
    )


def _heading(stored: "StoredList") -> dict[str, str]:
    return {"list": stored.name, "run_at": datetime.fromtimestamp(stored.run_at, UTC).isoformat(timespec="seconds")}


def _print_heading(stored: "StoredList") -> None:
    tell(Message("cli.heading", name=stored.name, moment=datetime.fromtimestamp(stored.run_at, UTC)))


def _headers(*names: str) -> list[Message]:
    return [Message(f"cli.header_{name}") for name in names]


def status(name: Name = None, as_json: Json = False, lang: Lang = None, config: Config = None) -> None:
    """Show a list's rows by status, the remote work and the last runs."""
    from etazh.cli.remote_status import show
    from etazh.dispatch.status import remote_status
    from etazh.store.database import open_store
    from etazh.store.lists import all_lists, find_list

    settings = settings_from(config)
    engine = open_store(settings)
    names = [stored.name for stored in all_lists(engine)]
    stored = find_list(engine, name) if names or name else None
    work = remote_status(engine, settings, language())
    if as_json:
        fields = ("rows", "status", "with_floors", "with_estimate", "remote")
        about = {**_heading(stored), **{field: stored.summary[field] for field in fields}} if stored else {"list": None}
        print_json({**about, "lists": names, "work": work})
        return
    if stored:
        _print_heading(stored)
        print_summary(stored.summary)
        if others := [other for other in names if other != stored.name]:
            tell(Message("cli.other_lists", names=others[:10]))
    else:
        tell(Message("cli.no_lists"))
    show(work)


def stats(name: Name = None, as_json: Json = False, lang: Lang = None, config: Config = None) -> None:
    """Show a list's floors by source, by height and by region, and the estimate's error."""
    *_, stored = open_list(config, name)
    summary, models = stored.summary, stored.about["models"]
    if as_json:
        print_json({**_heading(stored), **summary, "models": models})
        return
    _print_heading(stored)
    print_summary(summary)
    print()
    print_table(
        [_headers("floors", "stated", "estimated"), *(_band(summary["by_floors"], *band) for band in FLOOR_BANDS)]
    )
    print()
    regions = [
        (
            row["region"] or Message("cli.unknown_region"),
            row["rows"],
            language().share(row["matched"], row["rows"]),
            language().share(row["with_floors"], row["rows"]),
        )
        for row in summary["by_region"]
    ]
    print_table([_headers("region", "rows", "matched", "with_floors"), *regions])
    for model in models:
        verdict = TOO_FEW_EXAMPLES if model["reason"] else Message("cli.learnt_from", buildings=model["trained_on"])
        print()
        tell(Message("cli.estimate_of", map=model["map"], verdict=verdict))
        bands = [(row["band"], row["buildings"], row["error"], row["in_range"]) for row in model["bands"]]
        if bands:
            print_table([_headers("floors", "buildings", "error", "in_range"), *bands])


def _band(by_floors: list[dict[str, int]], low: int, high: int | None) -> tuple[str, int, int]:
    rows = [row for row in by_floors if low <= row["floors"] <= (high or row["floors"])]
    label = f"{low}+" if high is None else str(low) if low == high else f"{low}-{high}"
    return label, sum(row["stated"] for row in rows), sum(row["estimated"] for row in rows)
