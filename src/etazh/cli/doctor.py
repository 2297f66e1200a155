"""etazh doctor."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from etazh.cli.options import Config, Json, settings_from
from etazh.cli.terminal import print_json, printable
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
) -> None:
    """Check the settings, database, Redis, workers, sources and named nodes, with a remedy for each fault."""
    from etazh.doctor.examine import examine
    from etazh.doctor.findings import Finding
    from etazh.doctor.network import Network
    from etazh.doctor.setup import REMEDY, SUBJECT

    try:
        settings = settings_from(config)
    except BadInput as error:
        _show([Finding("failed", SUBJECT, str(error), REMEDY)], as_json)
        raise typer.Exit(error.exit_code) from None
    if failed := _show(examine(settings, Network(timeout), manager or (), node or ()), as_json):
        raise EtazhError(f"checks that failed: {failed}")


def _show(findings: Iterable["Finding"], as_json: bool) -> int:
    """Print each as it comes, and count those that failed."""
    shown = []
    for finding in findings:
        shown.append(finding)
        if not as_json:
            remedy = f"\n{'':9}remedy: {finding.remedy}" if finding.remedy else ""
            print(printable(f"{finding.level:9}{finding.subject}: {finding.text}{remedy}"), flush=True)
    if as_json:
        print_json([asdict(finding) for finding in shown])
    return sum(finding.level == "failed" for finding in shown)
