"""The options of a command that serves a page."""

from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_tools.web.website import MIN_LENGTH, Website

HostOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="0.0.0.0 is every network, and needs a password.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
CertificateOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE.pem", help="Serve HTTPS with it.")
]
PrivateKeyOption = Annotated[
    Optional[Path], typer.Option(metavar="FILE.pem", help="The certificate's key.")
]


def password_option(site: Website) -> object:
    return typer.Option(
        metavar="FILE",
        help=f"The page's password, of {MIN_LENGTH} characters or more; "
        f"or set {site.password_variable}.",
    )
