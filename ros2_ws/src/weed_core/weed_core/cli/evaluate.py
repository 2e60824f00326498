import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from weed_core.cli.console import Problems, progress, say
from weed_core.cli.options import DataArgument, JsonOption, ModelOption, OverwriteOption
from weed_core.cli.outputs import refuse_overwriting
from weed_core.defaults import DEFAULT_MODEL

if TYPE_CHECKING:
    from weed_core.evaluation.metrics import Scores


def evaluate(
    data: DataArgument,
    model: ModelOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
    confusion: Annotated[
        Optional[Path], typer.Option(metavar="FILE.png", help="Draw the confusion matrix.")
    ] = None,
    fold: Annotated[int, typer.Option(min=0, help="For a data set with its own folds.")] = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Score a model on a data set's test split, or else on val, or else on all of it."""
    from weed_core.datasets.example import match_labels
    from weed_core.datasets.reading import held_out, read_dataset
    from weed_core.evaluation.confusion import draw_confusion
    from weed_core.evaluation.evaluate import evaluate as run
    from weed_core.evaluation.latency import latency_ms
    from weed_core.inference.model import Model
    from weed_core.photos import write_photo

    loaded = Model(model)
    examples = match_labels(held_out(read_dataset(data, fold)), loaded.metadata.labels)
    if confusion:
        refuse_overwriting([confusion], (example.path for example in examples), overwrite)
    if strangers := sorted({example.label for example in examples} - set(loaded.metadata.labels)):
        say(f"The model does not know {', '.join(strangers)}; these photos count as wrong.")

    problems = Problems()
    scores = run(loaded, progress(examples, "Naming"), problems.report)
    split, latency = examples[0].split or "all", latency_ms(loaded)
    if as_json:
        print(
            json.dumps({"data": str(data), "split": split, "latency_ms": latency} | asdict(scores))
        )
    else:
        _print_table(scores)
        print(f"{scores.photos} photos ({split} of {data}), {latency:.1f} ms each on one thread")
    if confusion:
        write_photo(confusion, draw_confusion(scores.confusion))
    problems.fail_if_any()


def _print_table(scores: "Scores") -> None:
    rows = [(label, c.photos, c.precision, c.recall, c.f1) for label, c in scores.classes.items()]
    rows.append(
        ("mean", scores.photos, scores.macro_precision, scores.macro_recall, scores.macro_f1)
    )
    width = max(len(row[0]) for row in rows)
    print(f"{'':{width}}  photos  precision  recall      F1")
    for label, photos, precision, recall, f1 in rows:
        print(f"{label:{width}}  {photos:6}  {precision:9.1%}  {recall:6.1%}  {f1:6.1%}")
    error = "undefined" if scores.calibration_error is None else f"{scores.calibration_error:.1%}"
    print(
        f"\naccuracy {scores.accuracy:.1%}, unknown {scores.unknown_fraction:.1%}, "
        f"calibration error {error}"
    )
