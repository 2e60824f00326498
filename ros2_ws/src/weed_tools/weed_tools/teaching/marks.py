"""What users mark in whole frames: taps, boxes, polygons and masks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import CROP, WEED, is_background, is_fallow
from weed_core.detection.detections import MASK_VALUES
from weed_core.runs.example import TEST, VAL, Example
from weed_tools.datasets.frames import in_pixels
from weed_tools.datasets.masks import read_mask_values
from weed_tools.datasets.outlines import has_only_outlines, read_outlined_frames
from weed_tools.datasets.reading import read_dataset
from weed_tools.teaching.field_photo import FieldPhoto, Flags, MarkedArea
from weed_tools.teaching.taps import Tap, is_tap_table, read_taps

_MIN_REGION_PX = 30
# The largest of each label. More add time and no knowledge.
_REGIONS_PER_MASK = 40


class MaskFile(NamedTuple):
    path: Path  # of the photo
    mask: Path
    crop_label: str = CROP

    def values(self, photo: FieldPhoto) -> np.ndarray:
        """MASK_VALUES, for the reduced photo."""
        values = read_mask_values(self.mask, *photo.size.tolist())
        if strange := sorted(set(np.unique(values).tolist()) - {0, *MASK_VALUES.values()}):
            raise WeedscoutError(
                f"{self.mask} holds the value {strange[0]}; a mask to teach from "
                "has 0 for soil, 1 for weeds and 2 for the crop"
            )
        size = photo.plants.shape[::-1]
        return cv2.resize(values.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)


Mark = Tap | Example | MaskFile


def are_marks(path: Path) -> bool:
    """Whether it can only teach whole frames. Boxes can also teach single plants."""
    return is_tap_table(path) or has_only_outlines(path)


def read_marks(paths: Sequence[Path], crops: Sequence[str]) -> tuple[list[Mark], list[str]]:
    """Those outside val and test, and `crops` with those that their data sets declare."""
    marks: list[Mark] = []
    declared: list[str] = []
    for path in dict.fromkeys(paths):
        if is_tap_table(path):
            marks += read_taps(path)
        elif has_only_outlines(path):
            crop = crops[0] if len(crops) == 1 and not is_fallow(crops) else CROP
            frames = [f for f in read_outlined_frames(path) if f.split not in (VAL, TEST)]
            if lacking := [frame.path for frame in frames if not frame.mask]:
                raise WeedscoutError(f"{lacking[0]} has no mask that tells its crop from its weeds")
            marks += [MaskFile(frame.path, frame.mask, crop) for frame in frames if frame.mask]
        else:
            dataset = read_dataset(path)
            if not all(example.box for example in dataset.examples):
                raise WeedscoutError(
                    f"{path} holds photos of single plants, and a model for whole frames "
                    "needs taps, boxes or masks"
                )
            marks += [example for example in dataset.examples if example.split not in (VAL, TEST)]
            declared += dataset.used_crops()
    if not marks:
        raise WeedscoutError(f"{paths[0]} marks no plant to learn from")
    return marks, [*crops, *(() if is_fallow(crops) else declared)]


def marked_regions(mark: Example | MaskFile, photo: FieldPhoto) -> Iterator[tuple[str, Flags]]:
    """Each plant's label and pixels."""
    if isinstance(mark, Example):
        box = in_pixels([mark], *photo.size.tolist())[0]
        polygons = mark.box.polygons if mark.box else ()
        yield mark.label, photo.outlined(box, polygons) if polygons else photo.boxed(box)
        return
    values = mark.values(photo)
    for role, label in ((CROP, mark.crop_label), (WEED, WEED)):
        _, regions, stats, _ = cv2.connectedComponentsWithStats(
            (values == MASK_VALUES[role]).view(np.uint8)
        )
        areas = stats[1:, cv2.CC_STAT_AREA]
        for region in np.argsort(-areas)[
            : min(_REGIONS_PER_MASK, np.count_nonzero(areas >= _MIN_REGION_PX))
        ]:
            yield label, regions == region + 1


def selections(mark: Mark, photo: FieldPhoto) -> Iterator[tuple[str, MarkedArea | None]]:
    """None where the mark lies on no plant."""
    if isinstance(mark, Tap):
        yield mark.label, photo.tapped(mark.x, mark.y, is_background(mark.label))
    else:
        for label, pixels in marked_regions(mark, photo):
            yield label, photo.selected(pixels & (photo.plants > 0))
