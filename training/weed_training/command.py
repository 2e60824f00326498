"""The `weedscout train` command. Torch loads only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from weed_core.cli.console import say
from weed_core.errors import WeedscoutError
from weed_training.recipe import Recipe


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A folder for each class, or train and val folders of such."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="M.onnx", help="The model file to write.")],
    crop: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="A class that is a crop; repeat it for several."),
    ] = None,
    arch: Annotated[str, typer.Option(help="A timm model.")] = Recipe.arch,
    pretrained: Annotated[bool, typer.Option(help="Start from ImageNet weights.")] = True,
    epochs: Annotated[int, typer.Option(min=1)] = Recipe.epochs,
    size: Annotated[int, typer.Option(min=32, max=1024, help="Input pixels.")] = Recipe.size,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = Recipe.seed,
    credit: Annotated[str, typer.Option(help="The photos' authors and licence.")] = "",
) -> None:
    """Train a model on labelled photos. Run it again to resume after an interruption."""
    try:
        from weed_training.train import train as run
    except ModuleNotFoundError as error:
        raise WeedscoutError(
            f"training needs {error.name}: in a weedscout clone, run pip install '.[train]'"
        ) from error
    from weed_core.inference.metadata import CROP

    recipe = Recipe(arch=arch, pretrained=pretrained, size=size, epochs=epochs, seed=seed)
    metadata = run(data, out, recipe, crop or (), credit)
    say(f"Wrote {out}, which names {', '.join(metadata.labels)}.")
    if CROP not in metadata.roles:
        say("No class is called a weed until one is the crop: run this again with --crop CLASS.")
