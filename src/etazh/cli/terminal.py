"""Progress bars on a terminal, timestamped lines anywhere else. Both go to standard error."""

import io
import json
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

from etazh.messages import Language, Message
from etazh.reporting import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_EVERY = 30  # seconds between the lines of a long step
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


_chosen: dict[str, Language] = {}


def choose_language(by: Literal["flag", "setting"], chosen: Language) -> None:
    _chosen[by] = chosen


def language() -> Language:
    """The language in which the command speaks and writes."""
    return _chosen.get("flag") or _chosen.get("setting") or Language()


def printable(text: str) -> str:
    """Text from a file or a map must not drive the terminal."""
    return _CONTROL.sub("?", text)


def tell(*messages: Message) -> None:
    """Print a command's outcome, a line for each message."""
    for message in messages:
        print(printable(language().word(message)))


def print_json(value: object) -> None:
    """JSON is UTF-8, whatever code page Windows gives a redirected stream."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    print(json.dumps(value, ensure_ascii=False, indent=2))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column to the left, the others to the right."""
    cells = [[printable(_cell_text(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(f"  {'  '.join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])}".rstrip())


def _cell_text(cell: object) -> str:
    return language().format_field(cell, "," if isinstance(cell, int) else "")


def reporter() -> Reporter:
    return Bars() if sys.stderr.isatty() else Log()


class Log(Reporter):
    def say(self, message: Message) -> None:
        moment = datetime.now().astimezone().isoformat(timespec="seconds")
        sys.stderr.write("".join(f"{moment} {printable(line)}\n" for line in language().word(message).splitlines()))
        sys.stderr.flush()

    def warn(self, message: Message) -> None:
        self.say(Message("cli.warning", message=message))

    @contextmanager
    def task(self, title: Message, total: int | None = None) -> Iterator[Callable[[int], None]]:
        start = logged = time.monotonic()
        done, lock = 0, threading.Lock()

        def advance(count: int) -> None:
            nonlocal done, logged
            with lock:
                done += count
                if total and done and (now := time.monotonic()) - logged >= LOG_EVERY:
                    logged, left = now, timedelta(seconds=round((now - start) * max(total - done, 0) / done))
                    self.say(Message("cli.progress", title=title, share=language().share(done, total), left=str(left)))

        self.say(title)
        yield advance


class Bars(Reporter):
    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._progress: Progress | None = None

    def say(self, message: Message) -> None:
        self._console.print(printable(language().word(message)))

    def warn(self, message: Message) -> None:
        self._console.print(printable(language().word(message)), style="yellow")

    def confirm(self, question: Message) -> bool:
        import typer

        return sys.stdin.isatty() and typer.confirm(language().word(question), err=True)

    @contextmanager
    def task(self, title: Message, total: int | None = None) -> Iterator[Callable[[int], None]]:
        from rich import progress as rich

        outermost = self._progress is None
        progress = self._progress = self._progress or rich.Progress(
            rich.SpinnerColumn(),
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeElapsedColumn(),
            rich.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        task = progress.add_task(printable(language().word(title)), total=total)
        progress.start()
        try:
            yield lambda count: progress.advance(task, count)
        finally:
            progress.remove_task(task)
            if outermost:
                progress.stop()
                self._progress = None
