import json
from contextlib import suppress
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated, Any

import typer

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_tools.cli.options import (
    CreditOption,
    CropOption,
    DataArgument,
    ModelOutOption,
    OverwriteOption,
)
from weed_training.recipe import PRESETS, make_recipe


def train(
    data: DataArgument,
    out: ModelOutOption,
    crop: CropOption = None,
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = "default",
    arch: Annotated[
        str | None,
        typer.Option(help="mobilevit-eca, mobilevit-no-eca, hybrid, hybrid-cnn or a timm model."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    seed: Annotated[int | None, typer.Option()] = None,
    teacher: Annotated[
        str | None, typer.Option(help="dinov2-small, a timm model or a weedscout model.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="See docs/reference/parameters.md."),
    ] = None,
    shots: Annotated[
        int | None, typer.Option(min=2, metavar="K", help="Use only K labels a class.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Photos of single plants, without labels.")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate over this many.")] = None,
    fold: Annotated[int | None, typer.Option(min=0, help="Train only this fold.")] = None,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Photos whose names match alike stay in one split."),
    ] = None,
    credit: CreditOption = "",
    overwrite: OverwriteOption = False,
) -> None:
    """Train a model on labelled photos. Run it again to resume after an interruption."""
    options = {"arch": arch, "epochs": epochs, "seed": seed, "teacher": teacher}
    given = {name: value for name, value in options.items() if value is not None}
    recipe = make_recipe(preset, dict(map(_parse_change, changes or ())) | given)
    if folds and shots:
        raise WeedscoutError("--shots leaves no labels to validate on, so it excludes --folds")
    with needs_extra("train"):
        from weed_training.data.splits import Selection
        from weed_training.processes import this_process
        from weed_training.train import Job, run

    outs = {fold: out}
    if folds and fold is None:
        outs = {i: out.with_suffix(f".fold{i}{out.suffix}") if i else out for i in range(folds)}
    accuracies = []
    with this_process() as process:
        for number, path in outs.items():
            selection = Selection(folds, number, group_by, shots, unlabelled)
            job = Job(data, path, recipe, selection, crop or (), credit, overwrite)
            if scores := run(job, process):
                accuracies.append(scores.accuracy)
        if len(accuracies) > 1:
            spread = f"{mean(accuracies):.1%}, standard deviation {stdev(accuracies):.1%}"
            process.say(f"Validation accuracy over {folds} folds: {spread}")


def _parse_change(text: str) -> tuple[str, Any]:
    name, has_value, value = (part.strip() for part in text.partition("="))
    if not has_value:
        raise WeedscoutError(f"--set takes NAME=VALUE, not {text}")
    name = name.replace("-", "_")
    with suppress(ValueError):
        return name, float(value)
    with suppress(ValueError):
        return name, json.loads(value.lower())
    return name, value
