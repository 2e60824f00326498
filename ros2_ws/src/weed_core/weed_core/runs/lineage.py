"""The model that a run was scanned with, so that teaching from the run adds to it."""

import re
import shlex
from itertools import count
from pathlib import Path
from typing import Any

from weed_core.common.labels import split_labels
from weed_core.inference.metadata import FRAMES
from weed_core.inference.model import SHIPPED_FOLDER, Model, shipped_models
from weed_core.runs.reading import read_description


def describe_model(model: Model) -> dict[str, Any]:
    """For a run's description."""
    is_own = model.path.parent != SHIPPED_FOLDER and not model.yolo
    return {
        "own_model": str(model.path.absolute()) if is_own else "",
        "learns_from_taps": is_own and model.metadata.subject == FRAMES,
        "classes": model.metadata.labels,
    }


def own_model(run: Path) -> str:
    """The user's file that can be taught more. Empty where the run had none."""
    stage = _last_stage(run)
    # Before format 3, there is only the name as it was typed.
    typed = stage.get("configuration", {}).get("model", "")
    return str(stage.get("own_model", "" if typed in shipped_models() else typed))


def model_classes(run: Path) -> list[str]:
    return list(_last_stage(run).get("classes", ()))


def learns_from_taps(run: Path) -> bool:
    """Named groups cannot add to such a model."""
    return bool(_last_stage(run).get("learns_from_taps"))


def teaching_advice(run: Path) -> str:
    if learns_from_taps(run):
        command = shlex.join(["weedscout", "label", str(run)])
        return f"Tap such plants with `{command}`, and make a model of the old and new taps."
    return f"Rename a group's folder to its species, then: {_teach_command(run)}"


def _teach_command(run: Path) -> str:
    """It keeps what the run's model knows, and replaces no file."""
    words, model = ["weedscout", "teach", str(run)], own_model(run)
    crops = split_labels(
        _last_stage(run).get("configuration", {}).get("crop", ""), model_classes(run)
    )
    if model:
        words += ["--model", model]
    words += ["--out", str(free_name(Path(model or "field.onnx").expanduser()))]
    for crop in crops or ([] if model else ["SPECIES"]):
        words += ["--crop", crop]
    return shlex.join(words)


def free_name(model: Path) -> Path:
    """The first of field.onnx, field-2.onnx and so on that is not taken."""
    stem = re.sub(r"-\d{1,3}$", "", model.stem)
    others = (model.with_name(f"{stem}-{number}.onnx") for number in count(2))
    return next(path for path in others if not path.exists()) if model.exists() else model


def _last_stage(run: Path) -> dict[str, Any]:
    description = read_description(run, [])
    return dict([description, *description.get("changes", ())][-1])
