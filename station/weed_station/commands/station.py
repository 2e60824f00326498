from pathlib import Path
from typing import Annotated, Any

import typer

from weed_core.common.errors import needs_extra
from weed_station import HOME, SITE
from weed_station.commands.radio import radio_settings, with_radio_options
from weed_station.commands.robots import add_robot, new_key, retire
from weed_station.commands.runs import import_runs
from weed_tools.cli.page_options import (
    CertificateOption,
    HostOption,
    PortOption,
    PrivateKeyOption,
    password_option,
)
from weed_tools.web.website import ServerSettings, read_password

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
    host: HostOption = "127.0.0.1",
    port: PortOption = 8080,
    password_file: Annotated[Path | None, password_option(SITE)] = None,
    certificate: CertificateOption = None,
    private_key: PrivateKeyOption = None,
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
            from weed_station.serving import serve

        password = read_password(password_file, SITE.password_variable)
        site = ServerSettings(host, port, password, certificate, private_key)
        serve(database, site, radio_settings(params, radio_options))
