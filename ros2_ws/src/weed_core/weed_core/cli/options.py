"""Options that several commands share."""

from typing import Annotated

import typer

ModelOption = Annotated[
    str, typer.Option("--model", metavar="M", help="A model file or a shipped model's name.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
