from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError
from weed_tools.cli.console import say


def group(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    groups: Annotated[
        Optional[int], typer.Option(min=1, max=999, help="How many; by default as they need.")
    ] = None,
) -> None:
    """Group a run's unnamed plants by likeness again, as every run does when it ends."""
    from weed_core.common.run_files import RUN_FILE
    from weed_core.runs.groups import Grouper

    if not (run / RUN_FILE).is_file():
        raise WeedscoutError(f"{run} is not a run folder")
    say(Grouper(run).group(groups) or f"{run} has no unnamed plants")
