import time
from pathlib import Path
from typing import Annotated

import typer

from weed_core.common.errors import WeedscoutError, describe, needs_extra
from weed_station.commands.opening import DatabaseOption, opened
from weed_tools.cli.console import Problems, progress, say


def import_runs(
    context: typer.Context,
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished run folders.")],
    robot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose they are, if the radio has not said.")
    ] = None,
    database: DatabaseOption = None,
) -> None:
    """Load finished runs in full detail."""
    with needs_extra("station"):
        from weed_station.importing.detail import read_detail
        from weed_station.importing.replacing import import_run
        from weed_tools.export.summary import summarise

    problems = Problems()
    with opened(context, database) as engine:
        for folder in progress(runs, "Importing", len(runs)):
            try:
                detail = read_detail(folder)
                notes = import_run(engine, detail, robot, time.time())
            except (WeedscoutError, OSError) as error:
                problems.report(WeedscoutError(describe(error)))
            else:
                say("\n".join([f"Imported {folder}", *(f"Note: {note}." for note in notes)]))
                print(summarise(detail.field), flush=True)
    problems.fail_if_any()
