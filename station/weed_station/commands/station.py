from pathlib import Path
from typing import Annotated, Any

import typer

from weed_core.common.errors import needs_extra
from weed_station import HOME
from weed_station.commands.radio import radio_settings, with_radio_options
from weed_station.commands.robots import add_robot, new_key, retire
from weed_station.commands.runs import import_runs
from weed_station.password import MIN_LENGTH, PASSWORD_VARIABLE, read_password

station = typer.Typer(invoke_without_command=True, rich_markup_mode=None)
for command in (add_robot, new_key, retire):
    station.command()(command)
station.command("import")(import_runs)


@station.callback()
@with_radio_options
def _station(
    context: typer.Context,
    database: Annotated[
        str,
        typer.Option(
            metavar="PATH_OR_URL",
            envvar="WEEDSCOUT_STATION_DATABASE",
            help="A SQLite file, or a postgresql:// URL.",
        ),
    ] = f"{HOME}/station.db",
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 is every network, and needs a password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    password_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=f"The page's password, of {MIN_LENGTH} characters or more; "
            f"or set {PASSWORD_VARIABLE}.",
        ),
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE.pem", help="Serve HTTPS with it.")
    ] = None,
    private_key: Annotated[
        Path | None, typer.Option(metavar="FILE.pem", help="The certificate's key.")
    ] = None,
    params: Annotated[
        Path | None,
        typer.Option(metavar="robot.yaml", help="Its radio settings, where no option is given."),
    ] = None,
    **radio_options: Any,
) -> None:
    """Receive from the robots, and serve the page."""
    context.obj = database
    if not context.invoked_subcommand:
        with needs_extra("station"):
            from weed_station.serving import ServerSettings, serve

        site = ServerSettings(host, port, read_password(password_file), certificate, private_key)
        serve(database, site, radio_settings(params, radio_options))
