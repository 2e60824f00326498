"""All sub-commands under one name."""

from importlib.metadata import entry_points
from typing import Annotated

import typer

from weed_core import __version__
from weed_tools.cli.calibrate import calibrate
from weed_tools.cli.classify import classify
from weed_tools.cli.doctor import doctor
from weed_tools.cli.engine import engine
from weed_tools.cli.enhance import enhance
from weed_tools.cli.evaluate import evaluate
from weed_tools.cli.group import group
from weed_tools.cli.label import label
from weed_tools.cli.map import map_runs
from weed_tools.cli.scan import scan
from weed_tools.cli.simulate import simulate
from weed_tools.cli.sprayer import sprayer
from weed_tools.cli.teach import teach


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_weedscout)
    for command in (classify, scan, group, label, teach, enhance, evaluate, simulate, engine):
        app.command()(command)
    app.command("map")(map_runs)
    app.command()(doctor)
    app.add_typer(calibrate, name="calibrate")
    app.add_typer(sprayer, name="sprayer")
    # Packages that build on this one add their commands here, so it need not import them.
    for entry in entry_points(group="weedscout.commands"):
        if isinstance(added := entry.load(), typer.Typer):
            app.add_typer(added, name=entry.name)
        else:
            app.command(entry.name)(added)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"weedscout {__version__}")
        raise typer.Exit


def _weedscout(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Find and name crop and weed plants."""
