"""What commands show besides their results. All of it goes to stderr, so results can be piped."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import typer

Item = TypeVar("Item")


def say(message: str) -> None:
    print(message, file=sys.stderr)


def percent(share: float | None, sign: str = "") -> str:
    return "-" if share is None else f"{share:{sign}.1%}"


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Passes `items` through, with a progress bar where stderr is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        redirect_stdout=sys.stdout.isatty(),
        transient=True,
    ) as bar:
        yield from bar.track(items, total=total, description=description)


class Problems:
    """Bad inputs are named and passed over; the command then fails once the rest is done."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, error: Exception) -> None:
        self.count += 1
        say(f"weedscout: {error}")

    def fail_if_any(self) -> None:
        if self.count:
            raise typer.Exit(1)
