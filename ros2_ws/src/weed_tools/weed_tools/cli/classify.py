import json
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.labels import as_line
from weed_core.config.defaults import AUTO, DEFAULT_MODEL
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import (
    BackendOption,
    CropOption,
    JsonOption,
    ModelOption,
    OverwriteOption,
    PhotosArgument,
    WatchOption,
)
from weed_tools.cli.outputs import mirror_into, refuse_overwriting


def classify(
    paths: PhotosArgument,
    model: ModelOption = DEFAULT_MODEL,
    crop: CropOption = None,
    watch: WatchOption = None,
    as_json: JsonOption = False,
    out: Annotated[
        Optional[Path], typer.Option(metavar="DIR", help="Save captioned copies here.")
    ] = None,
    overwrite: OverwriteOption = False,
    backend: BackendOption = AUTO,
) -> None:
    """Name photos that each show one plant."""
    from weed_core.detection.annotate import caption, tag_text
    from weed_core.detection.classifier import Classifier
    from weed_core.imaging.photos import find_photos, read_photo, write_photo
    from weed_core.inference.model import Model
    from weed_core.runs.example import Example
    from weed_core.runs.unknown_rate import UnknownRateMonitor
    from weed_tools.evaluation.classification import classify_examples

    photos = [photo for path in paths for photo in find_photos(path)]
    targets = mirror_into(out, photos) if out else {}
    refuse_overwriting(targets.values(), photos, overwrite)
    classifier = Classifier(Model(model, backend=backend, say=say), crop or (), watch or ())
    problems, unknown_rate = Problems(), UnknownRateMonitor()
    examples = map(Example, progress(photos, "Naming"))
    for (photo, *_), name in classify_examples(classifier, examples, problems.report):
        unknown_rate.count([name])
        if as_json:
            print(json.dumps({"file": str(photo), **name._asdict()}))
        else:
            print(f"{as_line(str(photo))}\t{as_line(name.label)}\t{name.role}\t{name.score:.2f}")
        if targets:
            write_photo(targets[photo], caption(read_photo(photo), tag_text(name), name.role))
    if advice := unknown_rate.advice():
        say(f"Note: {advice}.")
    problems.fail_if_any()
