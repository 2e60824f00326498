import json
import mimetypes
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_core.common.labels import as_line
from weed_core.config.defaults import AUTO, DEFAULT_MODEL, SENSITIVITY
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import (
    BackendOption,
    EnhanceOption,
    EveryFrameOption,
    FieldCropOption,
    FieldModelOption,
    JsonOption,
    MaskOption,
    OverwriteOption,
    ParamsOption,
    SensitivityOption,
    TopicOption,
)
from weed_tools.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from weed_core.pipeline import PipelineSettings
    from weed_tools.evaluation.metrics import Scores


def evaluate(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A labelled data set, a video or a bag.")
    ],
    model: FieldModelOption = "",
    crop: FieldCropOption = None,
    sensitivity: SensitivityOption = SENSITIVITY,
    enhance: EnhanceOption = AUTO,
    detect_every_frame: EveryFrameOption = False,
    drive: Annotated[
        bool, typer.Option("--drive", help="The frames are a drive, in name order: count it too.")
    ] = False,
    as_json: JsonOption = False,
    confusion: Annotated[
        Optional[Path], typer.Option(metavar="FILE.png", help="Draw the confusion matrix.")
    ] = None,
    fold: Annotated[int, typer.Option(min=0, help="For a data set with its own folds.")] = 0,
    overwrite: OverwriteOption = False,
    truth: Annotated[
        Optional[Path],
        typer.Option(
            metavar="PATH", help="A CSV file of a bag's plants, or a video's labelled frames."
        ),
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
    """Score the plants and species found in labelled photos, a drive's count, or a bag's map."""
    from weed_core.config.settings import build
    from weed_core.pipeline import PipelineSettings
    from weed_core.sources.opening import is_bag
    from weed_tools.cli.evaluate_frames import evaluate_frames, evaluate_video
    from weed_tools.datasets.outlines import has_only_outlines

    given: dict[str, object] = {"model": model, "crop": ",".join(crop or ()), "backend": backend}
    given |= {"detect_every_frame": detect_every_frame}
    settings = build(PipelineSettings, given | {"sensitivity": sensitivity, "enhance": enhance})
    if is_bag(data):
        if confusion:
            raise WeedscoutError("--confusion is for a data set, not for a bag")
        with needs_extra("map"):
            from weed_tools.cli.evaluate_bag import evaluate_bag
        evaluate_bag(data, settings, against, truth, topic or [], params, mask, match_m, as_json)
        return
    is_video = (mimetypes.guess_type(data.name)[0] or "").startswith("video/")
    if (truth and not is_video) or against or topic or params or mask:
        raise WeedscoutError(f"{data} is not a bag, which --truth and the like are for")
    problems = _DistinctProblems()
    if not (is_video or has_only_outlines(data)):
        if drive:
            raise WeedscoutError(f"--drive needs frames with masks or polygons, unlike {data}")
        _score_species(data, settings, fold, confusion, overwrite, as_json, problems)
    elif confusion:
        raise WeedscoutError(f"{data} names no species, so there is no confusion matrix to draw")
    elif is_video:
        evaluate_video(data, truth, settings, as_json, problems)
    else:
        evaluate_frames(data, settings, drive, as_json, problems)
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
    settings: "PipelineSettings",
    fold: int,
    confusion: Path | None,
    overwrite: bool,
    as_json: bool,
    problems: Problems,
) -> None:
    from weed_core.imaging.photos import write_photo
    from weed_core.inference.model import Model
    from weed_core.runs.example import match_labels
    from weed_tools.cli.evaluate_frames import as_result, as_text, plant_pipeline
    from weed_tools.datasets.frames import boxed_frames, held_out_frames
    from weed_tools.datasets.reading import held_out, read_dataset
    from weed_tools.evaluation.confusion import draw_confusion
    from weed_tools.evaluation.evaluate import evaluate as run
    from weed_tools.evaluation.frames import score_frames
    from weed_tools.evaluation.latency import latency_ms
    from weed_tools.teaching.taps import is_tap_table

    if is_tap_table(data):
        raise WeedscoutError(
            f"{data} holds taps, which `teach` scores as it learns: give masks, boxes or polygons"
        )
    model = Model(settings.model or DEFAULT_MODEL, backend=settings.backend, say=say)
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
    finding = None
    if frames:
        pipeline = plant_pipeline(settings, data)
        finding = score_frames(pipeline, progress(frames, "Finding"), problems.report)
    split, latency = examples[0].split or "all", latency_ms(model)
    if as_json:
        result = {"data": str(data), "split": split, "latency_ms": latency} | asdict(scores)
        print(json.dumps(result | (as_result(finding) if finding else {})))
    else:
        _print_table(scores)
        print(f"{scores.photos} photos ({split} of {data}), {latency:.1f} ms each on one thread")
        if finding:
            print("", *as_text(finding, split, data), sep="\n")
    if confusion:
        write_photo(confusion, draw_confusion(scores.confusion))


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
