"""--database, which may stand before or after a sub-command's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from weed_core.common.errors import needs_extra

if TYPE_CHECKING:
    from sqlalchemy import Engine

DatabaseOption = Annotated[
    str | None, typer.Option(metavar="PATH_OR_URL", help="As for weedscout station.")
]


@contextmanager
def opened(context: typer.Context, database: str | None) -> Iterator["Engine"]:
    with needs_extra("station"):
        from weed_station.database import open_database

    engine = open_database(database or context.obj)
    try:
        yield engine
    finally:
        engine.dispose()
