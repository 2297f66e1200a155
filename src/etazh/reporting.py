"""How the core tells its caller what is going on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from etazh.messages import Message


class Reporter:
    """Says nothing. The command line and the dashboard override what they show."""

    def say(self, message: Message | str) -> None:
        """Report a fact, such as the columns that were taken."""

    def warn(self, message: Message | str) -> None:
        """Report something the user may need to act on."""

    def confirm(self, question: Message | str) -> bool:
        """Ask before something costly. With nobody to ask, the answer is no."""
        return False

    @contextmanager
    def task(self, title: Message | str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Mark a step of the work. The yielded function adds to the count done, from any thread."""
        yield lambda done: None


SILENT = Reporter()
