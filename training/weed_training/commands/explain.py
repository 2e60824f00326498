from pathlib import Path
from typing import Annotated

import typer

from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import DEFAULT_MODEL
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import ModelOption, OverwriteOption, PhotosArgument
from weed_tools.cli.outputs import mirror_into, refuse_overwriting

_SMALLEST_SIDE_PX = 320


def explain(
    paths: PhotosArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the overlays go.")] = Path(
        "explained"
    ),
    model: ModelOption = DEFAULT_MODEL,
    label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Explain this class, not the likeliest.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Show which parts of each photo speak for its name (Grad-CAM)."""
    from weed_core.common.labels import fold_label
    from weed_core.common.parallel import map_photos
    from weed_core.detection.annotate import caption, tag_text
    from weed_core.detection.classifier import Classifier
    from weed_core.imaging.photos import find_photos, read_photo, write_photo
    from weed_core.imaging.resize import resize
    from weed_core.inference.model import Model
    from weed_training.explain import GradCam, overlay

    photos = [photo for path in paths for photo in find_photos(path)]
    targets = mirror_into(out, photos)
    refuse_overwriting(targets.values(), photos, overwrite)
    loaded = Model(model)
    labels = loaded.metadata.labels
    wanted = {fold_label(each): i for i, each in enumerate(labels)}.get(fold_label(label or ""))
    if label is not None and wanted is None:
        raise WeedscoutError(f"the model has no class {label}; it has {', '.join(labels)}")

    grad_cam, classifier, problems = GradCam(loaded), Classifier(loaded), Problems()
    for photo, picture in map_photos(read_photo, progress(photos, "Explaining"), problems.report):
        heat, index = grad_cam(picture, wanted)
        (name,) = classifier.classify([picture])
        text = tag_text(name) + ("" if name.label == labels[index] else f"; map: {labels[index]}")
        height, width = picture.shape[:2]
        scale = max(1, _SMALLEST_SIDE_PX / max(height, width))
        shown = overlay(resize(picture, round(width * scale), round(height * scale)), heat)
        write_photo(targets[photo], caption(shown, text, name.role))
    if done := len(photos) - problems.count:
        say(f"Explained {done} photo(s) in {out}")
    problems.fail_if_any()
