import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_core.common.labels import as_line
from weed_core.config.defaults import AUTO, DEFAULT_MODEL
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import (
    BackendOption,
    JsonOption,
    MaskOption,
    ModelOption,
    OverwriteOption,
    ParamsOption,
    TopicOption,
)
from weed_tools.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from weed_core.inference.model import Model
    from weed_tools.evaluation.detection import DetectionScore
    from weed_tools.evaluation.metrics import Scores


def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A labelled data set, or a bag.")],
    model: ModelOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
    confusion: Annotated[
        Optional[Path], typer.Option(metavar="FILE.png", help="Draw the confusion matrix.")
    ] = None,
    fold: Annotated[int, typer.Option(min=0, help="For a data set with its own folds.")] = 0,
    overwrite: OverwriteOption = False,
    truth: Annotated[
        Optional[Path], typer.Option(metavar="FILE.csv", help="For a bag: its true plants.")
    ] = None,
    against: Annotated[
        Optional[str], typer.Option(metavar="M", help="For a bag: a model to compare with.")
    ] = None,
    match_m: Annotated[
        float, typer.Option(min=0.001, max=5, help="For a bag: how far off a plant may be mapped.")
    ] = 0.15,
    topic: TopicOption = None,
    params: ParamsOption = None,
    mask: MaskOption = None,
    backend: BackendOption = AUTO,
) -> None:
    """Score naming and finding on a data set's held-out photos, or the map from a bag."""
    from weed_core.inference.model import Model
    from weed_core.sources.opening import is_bag
    from weed_tools.datasets.outlines import has_only_outlines

    if is_bag(data):
        if confusion:
            raise WeedscoutError("--confusion is for a data set, not for a bag")
        with needs_extra("map"):
            from weed_tools.cli.evaluate_bag import evaluate_bag
        models = [model, against] if against else [model]
        evaluate_bag(data, models, truth, topic or [], params, mask, match_m, as_json, backend)
        return
    if truth or against or topic or params or mask:
        raise WeedscoutError(f"{data} is not a bag, which --truth and the like are for")
    loaded, problems = Model(model, backend=backend, say=say), _DistinctProblems()
    if not has_only_outlines(data):
        _score_species(data, loaded, fold, confusion, overwrite, as_json, problems)
    elif confusion:
        raise WeedscoutError(f"{data} names no species, so there is no confusion matrix to draw")
    elif loaded.metadata.subject == "tiles":
        raise WeedscoutError(f"{data} can only score finding plants, and {model} names tiles")
    else:
        _score_outlines(data, as_json, problems)
    problems.fail_if_any()


class _DistinctProblems(Problems):
    """Naming and finding read the same photos, and a bad one is worth one message."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def report(self, error: Exception) -> None:
        if str(error) not in self._said:
            self._said.add(str(error))
            super().report(error)


def _score_species(
    data: Path,
    model: "Model",
    fold: int,
    confusion: Path | None,
    overwrite: bool,
    as_json: bool,
    problems: Problems,
) -> None:
    from weed_core.imaging.photos import write_photo
    from weed_core.runs.example import match_labels
    from weed_tools.datasets.frames import boxed_frames, held_out_frames
    from weed_tools.datasets.reading import held_out, read_dataset
    from weed_tools.evaluation.confusion import draw_confusion
    from weed_tools.evaluation.detection import score_detection
    from weed_tools.evaluation.evaluate import evaluate as run
    from weed_tools.evaluation.latency import latency_ms

    dataset = read_dataset(data, fold)
    examples = match_labels(held_out(dataset), model.metadata.labels)
    frames = [] if model.metadata.subject == "tiles" else boxed_frames(dataset)
    frames = held_out_frames(frames, {example.split for example in examples})
    if confusion:
        photos = [each.path for each in dataset.examples] + [frame.path for frame in frames]
        masks = data.glob("**/masks/**/*") if confusion.exists() else ()
        refuse_overwriting([confusion], [*photos, *masks], overwrite)
    if strangers := sorted({example.label for example in examples} - set(model.metadata.labels)):
        say(f"The model does not know {', '.join(strangers)}; these photos count as wrong.")

    scores = run(model, progress(examples, "Naming"), problems.report)
    finding = score_detection(progress(frames, "Finding"), problems.report) if frames else None
    split, latency = examples[0].split or "all", latency_ms(model)
    if as_json:
        result = {"data": str(data), "split": split, "latency_ms": latency} | asdict(scores)
        print(json.dumps(result | ({"finding": asdict(finding)} if finding else {})))
    else:
        _print_table(scores)
        print(f"{scores.photos} photos ({split} of {data}), {latency:.1f} ms each on one thread")
        if finding:
            print()
            _print_finding(finding, split, data)
    if confusion:
        write_photo(confusion, draw_confusion(scores.confusion))


def _score_outlines(data: Path, as_json: bool, problems: Problems) -> None:
    from weed_tools.datasets.frames import held_out_frames
    from weed_tools.datasets.outlines import read_outlined_frames
    from weed_tools.evaluation.detection import score_detection

    frames = read_outlined_frames(data)
    frames = held_out_frames(frames, {frame.split for frame in frames})
    finding = score_detection(progress(frames, "Finding"), problems.report)
    split = frames[0].split or "all"
    if as_json:
        print(json.dumps({"data": str(data), "split": split, "finding": asdict(finding)}))
    else:
        _print_finding(finding, split, data)


def _print_finding(score: "DetectionScore", split: str, data: Path) -> None:
    print(
        f"finding plants: precision {score.precision:.1%}, recall {score.recall:.1%}, "
        f"F1 {score.f1:.1%}\n"
        f"{score.hits} found, {score.missed} missed, {score.false_detections} false "
        f"in {score.frames} frames ({split} of {data})"
    )


def _print_table(scores: "Scores") -> None:
    rows = [(label, c.photos, c.precision, c.recall, c.f1) for label, c in scores.classes.items()]
    rows.append(
        ("mean", scores.photos, scores.macro_precision, scores.macro_recall, scores.macro_f1)
    )
    width = max(len(row[0]) for row in rows)
    print(f"{'':{width}}  photos  precision  recall      F1")
    for label, photos, precision, recall, f1 in rows:
        print(f"{as_line(label):{width}}  {photos:6}  {precision:9.1%}  {recall:6.1%}  {f1:6.1%}")
    error = "undefined" if scores.calibration_error is None else f"{scores.calibration_error:.1%}"
    print(
        f"\naccuracy {scores.accuracy:.1%}, unknown {scores.unknown_fraction:.1%}, "
        f"calibration error {error}"
    )
