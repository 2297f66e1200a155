"""How the core tells its caller what is going on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from etazh.messages import Message


@dataclass(frozen=True)
class RemoteProgress:
    """How far a run's remote stage has got, in distinct addresses."""

    answered: int
    unanswered: int  # their sources failed on them, or were given up for this run
    waiting: int
    seconds_left: int | None  # unknown while no source is answering
    troubles: list[Message]  # of the sources that do not answer, are paused or were given up


class Reporter:
    """Says nothing. The command line and the dashboard override what they show."""

    def say(self, message: Message) -> None:
        """Report a fact, such as the columns that were taken."""

    def warn(self, message: Message) -> None:
        """Report something the user may need to act on."""

    def confirm(self, question: Message) -> bool:
        """Ask before something costly. With nobody to ask, the answer is no."""
        return False

    def remote_progress(self, progress: RemoteProgress) -> None:
        """Called about once a second within the remote stage's task, and once more as it ends."""

    @contextmanager
    def task(self, title: Message, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Mark a step of the work. The yielded function adds to the count done, from any thread."""
        yield lambda done: None


SILENT = Reporter()
