"""What TensorRT must be told about a graph: its input's shapes, and how to try its engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from weed_core.imaging.drawn_field import draw_field
from weed_core.inference.head import Floats, Head, apply_head
from weed_core.inference.metadata import FRAMES, Metadata
from weed_core.inference.network import FRAME_STEP_PX, MAX_FRAME_SIDE_PX, Batch, Outputs
from weed_core.inference.prepare import BATCH_SIZE, Preparer

Shape = tuple[int, ...]
Gaps = dict[str, Floats]  # by what is compared: a share for each picture

# FP16's rounding stays well within these. With such scores, only a near tie can change a class.
_CLASSIFIER_LIMITS = {"embeddings": 0.03, "scores": 0.05, "familiarity": 0.03}
# The tracker asks about a few plants in a frame, and a frame has a few tiles.
_USUAL_BATCH = 4
_USUAL_FRAME = 1, 352, 640, 3
# An engine computes an INT8 graph in floating point, so it lacks that graph's own rounding.
_FRAME_LIMITS = {"outputs": 0.15}
_PROBE_PLANTS = 36
_EXPOSURES = (1.0, 0.5, 1.6)
_HALF_SIDES_PX = (40, 50, 60, 70)


def relative_gaps(expected: Outputs, got: Outputs) -> Gaps:
    """Each picture's error in its worst output, as a share of that output's length."""
    return {"outputs": np.max([*map(_relative_errors, expected, got)], axis=0)}


@dataclass(frozen=True)
class EngineSpec:
    """Its functions go to the building process, so each is a module's own or a partial of one."""

    smallest: Shape
    usual: Shape
    largest: Shape  # a longer batch is split
    probes: Callable[[], list[Batch]]
    gaps: Callable[[Outputs, Outputs], Gaps] = relative_gaps  # of the graph's, the engine's
    limits: dict[str, float] = field(default_factory=lambda: {"outputs": 0.03})

    @property
    def shapes(self) -> tuple[Shape, Shape, Shape]:
        return self.smallest, self.usual, self.largest


def engine_spec_of(metadata: Metadata) -> EngineSpec:
    if metadata.subject == FRAMES:
        smallest, largest = ((1, side, side, 3) for side in (FRAME_STEP_PX, MAX_FRAME_SIDE_PX))
        return EngineSpec(smallest, _USUAL_FRAME, largest, _probe_frames, limits=_FRAME_LIMITS)
    picture = metadata.input_size, metadata.input_size, 3
    return EngineSpec(
        smallest=(1, *picture),
        usual=(_USUAL_BATCH, *picture),
        largest=(BATCH_SIZE, *picture),
        probes=partial(_probe_plants, metadata.input_size, metadata.enhancement),
        gaps=partial(_classifier_gaps, metadata.head),
        limits=_CLASSIFIER_LIMITS,
    )


def _probe_frames() -> list[Batch]:
    """Drawn plants, in two lights and two sizes."""
    pixels = draw_field(640, 352).pixels
    return [pixels[None, :352], np.ascontiguousarray(pixels[None, 352:640, :256]) // 2]


def _probe_plants(size: int, enhancement: str) -> list[Batch]:
    """Black, white, noise and soil, then drawn plants in three lights: a batch that is split."""
    drawn = draw_field(960, 540)
    noise = np.random.default_rng(0).integers(0, 256, (size, size, 3), np.uint8)
    pictures = [np.zeros_like(noise), np.full_like(noise, 255), noise, drawn.pixels[:24, :24]]
    for index, (x, y) in enumerate(drawn.plant_centres[:_PROBE_PLANTS]):
        half = _HALF_SIDES_PX[index % len(_HALF_SIDES_PX)]
        plant = drawn.pixels[max(y - half, 0) : y + half, max(x - half, 0) : x + half]
        lit = plant * _EXPOSURES[index % len(_EXPOSURES)]
        pictures.append(lit.clip(0, 255).astype(np.uint8))
    return [*Preparer(size, enhancement).batches(pictures, most=len(pictures))]


def _classifier_gaps(head: Head, expected: Outputs, got: Outputs) -> Gaps:
    right, other = apply_head(head, expected[0]), apply_head(head, got[0])
    # Far beyond the limit of what is familiar, a small step changes nothing.
    reach = np.maximum(right.distances, head.max_distance[right.classes]) + 1e-9
    steps = np.abs(other.distances - right.distances) * (other.classes == right.classes)
    return {
        "embeddings": _relative_errors(expected[0], got[0]),
        "scores": np.abs(other.probabilities - right.probabilities).max(axis=1),
        "familiarity": steps / reach,
    }


def _relative_errors(expected: Floats, got: Floats) -> Floats:
    rows = expected.reshape(len(expected), -1).astype(np.float32)
    lengths = np.linalg.norm(rows, axis=1)
    errors = np.linalg.norm(got.reshape(rows.shape) - rows, axis=1)
    return np.asarray(errors / (np.maximum(lengths, np.median(lengths)) + 1e-9), np.float32)
