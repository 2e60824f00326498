import json
from contextlib import suppress
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated, Any

import typer

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_core.config.defaults import SEGMENTER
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
        typer.Option(
            help="mobilevit-eca, mobilevit-no-eca, hybrid, hybrid-cnn or a timm "
            "model; "
            f"{SEGMENTER} trains on boxes for whole frames."
        ),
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
        Path | None,
        typer.Option(metavar="DIR", help="Photos like DATA's, unlabelled; with taps, also a run."),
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
    """Train a model on taps, masks or labelled photos. Run it again to resume."""
    options = {"arch": arch, "epochs": epochs, "seed": seed, "teacher": teacher}
    given = {name: value for name, value in options.items() if value is not None}
    from weed_tools.teaching.marks import are_marks

    if arch == SEGMENTER or are_marks(data):
        others = {
            "shots": shots,
            "folds": folds,
            "fold": fold,
            "group-by": group_by,
            "preset": preset != "default" or None,
        }
        given |= dict(map(_parse_change, changes or ())) | {
            k: v for k, v in others.items() if v is not None
        }
        return _train_frames(data, out, crop or [], unlabelled, credit, overwrite, given)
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


def _train_frames(
    data: Path,
    out: Path,
    crops: list[str],
    unlabelled: Path | None,
    credit: str,
    overwrite: bool,
    given: dict[str, Any],
) -> None:
    from weed_core.inference.model import refuse_model_path
    from weed_tools.cli.console import say
    from weed_tools.cli.field_report import report_field
    from weed_tools.cli.outputs import refuse_overwriting
    from weed_tools.page.galleries import photos_of
    from weed_tools.teaching.marks import read_marks

    if given.pop("arch", SEGMENTER) != SEGMENTER:
        raise WeedscoutError(f"taps and masks train the network {SEGMENTER}: leave --arch out")
    if others := sorted(set(given) - {"teacher", "seed", "steps"}):
        raise WeedscoutError(
            f"{others[0]} is for photos of single plants; whole frames take "
            "--teacher, --seed and --set steps=N"
        )
    for name in {"seed", "steps"} & set(given):
        if isinstance(given[name], str) or given[name] % 1 or given[name] < 0:
            raise WeedscoutError(f"{name} must be a whole number, not {given[name]}")
        given[name] = int(given[name])
    refuse_model_path(out)
    refuse_overwriting([out], (), overwrite)
    photos = photos_of(unlabelled) if unlabelled else []
    marks = read_marks([data], crops)
    with needs_extra("train"):
        from weed_training.field.train import FieldJob, train_field

    tuned, taught = train_field(FieldJob(*marks, out, photos, credit=credit, **given), say)
    whose = "it" if taught.lesson.are_whole else "its teacher"
    report_field(taught, tuned.doubts(taught, [p.path for p in taught.lesson.photos]), whose=whose)
    say(f"Wrote {out}")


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
