import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import needs_extra
from weed_core.common.process import set_on_interrupt
from weed_tools.cli.options import CropOption
from weed_tools.cli.page_options import (
    CertificateOption,
    HostOption,
    PortOption,
    PrivateKeyOption,
    password_option,
)
from weed_tools.page import LABEL_SITE
from weed_tools.web.website import ServerSettings, read_password


def label(
    place: Annotated[
        Path, typer.Argument(metavar="RUN_OR_PHOTOS", help="A run folder, or a folder of photos.")
    ],
    out: Annotated[
        Optional[Path],
        typer.Option(metavar="DIR", help="Where taps.csv is kept; by default in that folder."),
    ] = None,
    crop: CropOption = None,
    model: Annotated[
        str,
        typer.Option(
            "--model", metavar="M", help="A model from train, to build on.", show_default=False
        ),
    ] = "",
    host: HostOption = "127.0.0.1",
    port: PortOption = 8081,
    password_file: Annotated[Optional[Path], password_option(LABEL_SITE)] = None,
    certificate: CertificateOption = None,
    private_key: PrivateKeyOption = None,
) -> None:
    """Serve the page on which you tap plants to teach a field."""
    with needs_extra("page"):
        from weed_tools.page.app import label_app
        from weed_tools.web.server import PageServer
    from weed_tools.page.galleries import photos_of
    from weed_tools.page.tap_book import TAPS_FILE, TapBook

    password = read_password(password_file, LABEL_SITE.password_variable)
    settings = ServerSettings(host, port, password, certificate, private_key)
    with closing(PageServer(LABEL_SITE, settings)) as server:
        photos = photos_of(place)
        book = TapBook(out or (place if place.is_dir() else place.parent))
        for name in crop or ():
            book.add_label(name, is_crop=True)
        server.start(label_app(place, photos, book, model, password))
        set_on_interrupt(stop := threading.Event())
        print(f"Taps go to {book.folder / TAPS_FILE}. The page is at {server.address}", flush=True)
        while not stop.wait(1):
            server.check()
