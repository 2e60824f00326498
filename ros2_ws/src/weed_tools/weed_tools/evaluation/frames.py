"""The pipeline's results on labelled frames, scored."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.parallel import map_photos
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo
from weed_core.pipeline import Pipeline
from weed_tools.datasets.frames import MarkedFrame, TrueBoxes
from weed_tools.datasets.masks import read_mask_values
from weed_tools.evaluation.detection import DetectionScore, summarise, tally
from weed_tools.evaluation.masks import MaskScores, compare_masks, score_masks


class FrameScores(NamedTuple):
    finding: DetectionScore
    masks: MaskScores | None  # None where no frame has a mask


def score_frames(
    pipeline: Pipeline, frames: Iterable[MarkedFrame], report: Callable[[BadImageError], None]
) -> FrameScores:
    """Each frame stands alone."""
    tallies, comparisons = [], []
    for _, (pixels, plants, mask) in map_photos(_read, frames, report):
        height, width = pixels.shape[:2]
        detections = pipeline(pixels)
        tallies.append(tally(detections.boxes, plants, width * height))
        if mask is not None:
            comparisons.append(compare_masks(detections.role_mask(width, height), mask))
    if not tallies:
        raise WeedscoutError("none of the labelled frames could be scored")
    return FrameScores(summarise(tallies), score_masks(comparisons) if comparisons else None)


def _read(frame: MarkedFrame) -> tuple[Pixels, TrueBoxes, NDArray[Any] | None]:
    pixels = read_photo(frame.path)
    height, width = pixels.shape[:2]
    plants = frame.plants(width, height)
    return pixels, plants, read_mask_values(frame.mask, width, height) if frame.mask else None
