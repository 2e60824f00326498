"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOption = Annotated[
    str, typer.Option("--model", metavar="M", help="A model file or a shipped model's name.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
DataArgument = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="Class folders, a CSV file, YOLO boxes or COCO JSON."),
]
PhotosArgument = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos or folders.")]
