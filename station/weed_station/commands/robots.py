import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import sync
from weed_station.commands.opening import DatabaseOption, opened
from weed_tools.cli.console import say

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the page calls the robot.")]
KeyFile = Annotated[Path, typer.Option(metavar="KEYFILE", help="A new file for the robot's key.")]


def add_robot(
    context: typer.Context, name: Name, out: KeyFile, database: DatabaseOption = None
) -> None:
    """Add a robot, and write its key."""
    with opened(context, database) as engine, _saved_key(out) as key:
        from weed_station.store import Database

        Database(engine).add_robot(name, key)
    say(f"Added {name}. Move {out} to that robot, and keep it secret.")


def new_key(
    context: typer.Context, name: Name, out: KeyFile, database: DatabaseOption = None
) -> None:
    """Replace a robot's key; it also ends a retirement."""
    with opened(context, database) as engine, _saved_key(out) as key:
        from weed_station.store import Database

        Database(engine).set_key(name, key)
    say(f"The old key of {name} no longer works. Move {out} to that robot, and keep it secret.")


def retire(context: typer.Context, name: Name, database: DatabaseOption = None) -> None:
    """End a robot's key and alarms, and keep its data."""
    with opened(context, database) as engine:
        from weed_station.store import Database

        Database(engine).set_key(name, None)
    say(f"Retired {name}. weedscout station new-key brings it back.")


@contextmanager
def _saved_key(path: Path) -> Iterator[bytes]:
    """A new key, on disk before the database has it. The file goes again if that fails."""
    from weed_core.telemetry import keys

    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise WeedscoutError(f"{path} already exists; a key needs a new file") from None
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(keys.key_text(key := keys.new_key()))
        sync(path)
        sync(path.parent)
        yield key
    except BaseException:
        path.unlink()
        raise
