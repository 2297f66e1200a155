"""etazh doctor."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.options import Config, Json, Lang, settings_from
from etazh.cli.terminal import language, print_json, printable
from etazh.errors import BadInput, EtazhError

if TYPE_CHECKING:
    from etazh.doctor.findings import Finding


def doctor(
    manager: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Check Swarm's ports on this manager. Repeat for several.")
    ] = None,
    node: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Check Swarm's ports on this node. Repeat for several.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds to wait for each answer.")] = 10,
    as_json: Json = False,
    config: Config = None,
    lang: Lang = None,
) -> None:
    """Check the settings, database, Redis, workers, sources and named nodes, with a remedy for each fault."""
    from etazh.doctor.examine import examine
    from etazh.doctor.findings import Finding
    from etazh.doctor.network import Network
    from etazh.doctor.setup import REMEDY, SUBJECT

    try:
        settings = settings_from(config)
    except BadInput as error:
        _show([Finding("failed", SUBJECT, error.message, REMEDY)], as_json)
        raise typer.Exit(error.exit_code) from None
    if failed := _show(examine(settings, Network(timeout), manager or (), node or ()), as_json):
        raise EtazhError("doctor.checks_failed", checks=failed)


def _show(findings: Iterable["Finding"], as_json: bool) -> int:
    """Print each as it comes, and count those that failed."""
    shown, words = [], language()
    for finding in findings:
        text, remedy = words.word(finding.text), finding.remedy and words.word(finding.remedy)
        shown.append({"level": finding.level, "subject": finding.subject, "text": text, "remedy": remedy})
        if not as_json:
            level = words.text(f"doctor.level_{finding.level}")
            advice = f"\n{'':9}{words.text('doctor.remedy', remedy=remedy)}" if remedy else ""
            print(printable(f"{level:9}{finding.subject}: {text}{advice}"), flush=True)
    if as_json:
        print_json(shown)
    return sum(finding["level"] == "failed" for finding in shown)
