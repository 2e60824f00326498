"""The model that speed is measured with: one taught from thirty taps, as a user would."""

from functools import cache

from benchmarks.peers.environment import OUT
from benchmarks.taps import masked_frames, thirty_taps
from tests.support.data import DATA
from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import CROP
from weed_core.inference.model import write_model
from weed_core.runs.example import TRAIN
from weed_tools.teaching.tap_teaching import TapTeacher


@cache
def taught_model(field: str) -> str:
    """The path of a new model file, from the field's train split."""
    if not (DATA / field).is_dir():
        raise WeedscoutError(f"{DATA} has no {field} set to teach a model from: set WEEDSCOUT_DATA")
    teacher, path = TapTeacher(), OUT / f"taught-{field}.onnx"
    taught = teacher.teach(thirty_taps(masked_frames(DATA / field, TRAIN), seed=0), [CROP])
    OUT.mkdir(parents=True, exist_ok=True)
    write_model(path, teacher.model.path.read_bytes(), taught.metadata)
    return str(path)
