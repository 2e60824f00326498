import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import as_line
from weed_core.config.defaults import BACKBONE, SEGMENTER
from weed_tools.cli.console import progress, say
from weed_tools.cli.options import (
    CreditOption,
    CropOption,
    JsonOption,
    ModelOutOption,
    OverwriteOption,
)
from weed_tools.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from weed_tools.teaching.teach import Taught

_ENOUGH_PHOTOS, _GOOD_RECALL = 10, 0.9
_POOR_ACCURACY = 0.8


def teach(
    examples: Annotated[
        list[Path],
        typer.Argument(
            metavar="EXAMPLES...",
            help="A table of taps, frames with masks, class folders, a run with named groups, "
            "or a data set.",
        ),
    ],
    out: ModelOutOption,
    model: Annotated[
        Optional[str],
        typer.Option(
            metavar="M",
            help=f"Add to this model; {BACKBONE} starts anew, and {SEGMENTER} makes a model for "
            "whole frames from boxes. By default, a run adds to the model of yours that "
            "scanned it.",
        ),
    ] = None,
    crop: CropOption = None,
    credit: CreditOption = "",
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a model from a few taps on a field's plants, or from ten photos of each species."""
    from weed_core.common.roles import is_fallow, lacks_crop
    from weed_core.inference.metadata import FRAMES
    from weed_core.inference.model import Model, refuse_model_path
    from weed_core.runs.example import TEST, VAL
    from weed_tools.datasets.reading import read_dataset
    from weed_tools.teaching.marks import are_marks
    from weed_tools.teaching.succession import model_to_add_to, write_successor
    from weed_tools.teaching.teach import teach as run

    refuse_model_path(out)
    refuse_overwriting([out], (), overwrite)
    if any(map(are_marks, examples)):
        return _teach_frames(examples, out, model or "", crop or [], credit, as_json)
    base = Model(model or model_to_add_to(examples))
    if base.metadata.subject == FRAMES:
        return _teach_frames(examples, out, str(base.path), crop or [], credit, as_json)
    datasets = [read_dataset(path) for path in dict.fromkeys(examples)]
    photos = [e for dataset in datasets for e in dataset.examples if e.split not in (VAL, TEST)]
    if not photos:
        raise WeedscoutError("there are val or test photos but none to learn from")
    crops = crop or []
    if not is_fallow(crops):
        crops = [*crops, *(label for dataset in datasets for label in dataset.used_crops())]
    taught = run(base, photos, crops, credit, partial(progress, description="Learning"))
    write_successor(out, base.path.read_bytes(), taught.metadata, say)

    classes = taught.scores.classes
    weak = [
        label
        for label in sorted(classes, key=lambda label: classes[label].recall)
        if classes[label].photos < _ENOUGH_PHOTOS or classes[label].recall < _GOOD_RECALL
    ]
    if as_json:
        left_out = [str(example.path) for example in taught.strays]
        print(json.dumps({"needs_more_photos": weak, "left_out": left_out} | asdict(taught.scores)))
    else:
        _print_table(taught, weak)
    if lacks_crop(taught.metadata.labels, taught.metadata.roles):
        say("Note: --crop named no crop, so each run with this model must name it.")
    if len(base.metadata.labels) > 1 and taught.scores.accuracy < _POOR_ACCURACY:
        say(
            f"Note: {base.path} tells these species apart poorly; --model {BACKBONE} may do better."
        )
    say(f"Wrote {out}, which knows {as_line(', '.join(taught.metadata.labels))}")


def _teach_frames(
    paths: list[Path], out: Path, model: str, crops: list[str], credit: str, as_json: bool
) -> None:
    from weed_tools.cli.field_report import report_field
    from weed_tools.teaching.marks import read_marks
    from weed_tools.teaching.succession import write_successor
    from weed_tools.teaching.tap_teaching import TapTeacher

    teacher = TapTeacher(model)
    taught = teacher.teach(*read_marks(paths, crops), credit)
    write_successor(out, teacher.model.path.read_bytes(), taught.metadata, say)
    photos = [photo.path for photo in taught.lesson.photos]
    report_field(taught, teacher.doubts(taught, photos), as_json)
    say(f"Wrote {out}")


def _print_table(taught: "Taught", weak: list[str]) -> None:
    scores = taught.scores
    roles = dict(zip(taught.metadata.labels, taught.metadata.roles, strict=True))
    width = max(map(len, scores.classes))
    print(f"{'':{width}}  role     photos   right  mostly mistaken for")
    for label, entry in scores.classes.items():
        wrong = {answer: n for answer, n in scores.confusion[label].items() if answer != label}
        usual = max(wrong, key=wrong.__getitem__, default="")
        row = f"{label:{width}}  {roles[label]:7}  {entry.photos:6}  {entry.recall:6.0%}  {usual}"
        print(as_line(row.rstrip()))
    print(f"\ncross-validated accuracy {scores.accuracy:.1%}")
    if taught.strays:
        print(f"{len(taught.strays)} photos look like another class and were left out; see --json")
    if weak:
        print(f"More photos would help most for: {as_line(', '.join(weak))}")
