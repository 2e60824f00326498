"""The classified plants of one frame."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.roles import CROP, WEED
from weed_core.detection.outlines import Outlines
from weed_core.inference.decision_policy import Prediction

# (n, 4): x, y, width and height, in pixels of the upright frame.
Boxes = NDArray[np.int32]
# (corners, 2): x and y, in the same pixels.
Polygon = NDArray[np.int32]

# In a mask of roles. Soil is 0.
MASK_VALUES, OTHER_PLANT = {WEED: 1, CROP: 2}, 3


class FrameWindow(NamedTuple):
    """The part of a frame that is looked at, in pixels."""

    x: int
    y: int
    width: int
    height: int


class Detection(NamedTuple):
    id: int
    label: str
    role: str
    score: float
    box: list[int]


@dataclass(frozen=True)
class Detections:
    ids: NDArray[np.int64]
    boxes: Boxes
    names: list[Prediction]
    unsettled: frozenset[int] = frozenset()  # ids whose name may yet change
    repeated: frozenset[int] = frozenset()  # ids that had settled in an earlier frame
    are_tiles: bool = False
    is_still: bool = False  # the picture is the same as the one before
    # They are the last keyframe's, moved with the picture. Ground that is new since has none.
    is_carried: bool = False
    fault: str = ""  # why the frame does not show the ground
    window: FrameWindow | None = None  # what a mask leaves of the frame
    # Their first regions are the detections, and the rest are `unreported`.
    outlines: Outlines | None = None
    outlined: FrameWindow = FrameWindow(0, 0, 0, 0)  # noqa: RUF009  # what their grid covers
    # Vegetation that is no detection: specks, and plants that are still coming into view.
    unreported: list[Prediction] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.boxes.shape != (len(self.names), 4) or self.ids.shape != (len(self.names),):
            raise ValueError("each detection needs one id, one box and one name")

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Detection]:
        for plant, name, box in zip(
            self.ids.tolist(), self.names, self.boxes.tolist(), strict=True
        ):
            yield Detection(plant, *name, box)

    def newly_settled(self) -> list[Detection]:
        """Through a run's frames, this gives each plant once."""
        known = self.unsettled | self.repeated
        return [] if self.is_carried else [plant for plant in self if plant.id not in known]

    def carried(self, shift: NDArray[np.float64], is_still: bool) -> "Detections":
        """For a later frame, whose picture has moved by so many pixels."""
        size, outlines = np.array(self.outlined[2:]), self.outlines
        if outlines:
            cell = size / outlines.parts.shape[::-1]
            cells = np.rint(shift / cell)
            outlines, shift = outlines.shifted(*cells.astype(int).tolist()), cells * cell
        starts = self.boxes[:, :2] + np.rint(shift)
        starts, ends = np.maximum(starts, 0), np.minimum(starts + self.boxes[:, 2:], size)
        is_in_view = (ends > starts).all(axis=1)
        kept = np.flatnonzero(is_in_view)
        if outlines and len(kept) < len(self):
            stays = np.append(is_in_view, np.ones(len(self.unreported), bool))
            outlines = outlines.renumbered(stays.cumsum() * stays - 1)
        return replace(
            self,
            ids=self.ids[kept],
            boxes=np.hstack([starts, ends - starts])[kept].astype(np.int32),
            names=[self.names[index] for index in kept.tolist()],
            repeated=self.repeated | (frozenset(self.ids.tolist()) - self.unsettled),
            is_still=is_still,
            is_carried=True,
            outlines=outlines,
        )

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """Of what was looked at: for each detection, and then for each of the `unreported`."""
        regions = len(self) + len(self.unreported)
        return self.outlines.shares(regions) if self.outlines else np.zeros(regions)

    @property
    def areas_px(self) -> NDArray[np.float64]:
        return self.shares[: len(self)] * self.outlined.width * self.outlined.height

    def cover(self) -> dict[tuple[str, str], float]:
        """The share of what was looked at that each label and role covers."""
        cover: dict[tuple[str, str], float] = defaultdict(float)
        for name, share in zip([*self.names, *self.unreported], self.shares.tolist(), strict=True):
            cover[name.label, name.role] += share
        return dict(cover)

    def polygons(self, index: int) -> list[Polygon]:
        """The outer edge of each piece of a detection. Without outlines, that is its box."""
        if not self.outlines:
            x, y, width, height = self.boxes[index].tolist()
            right, bottom = x + width - 1, y + height - 1
            return [np.array([[x, y], [right, y], [right, bottom], [x, bottom]], np.int32)]
        origin, scale, windows = self._on_grid
        edges = self.outlines.edges(index, *windows[index])
        return [(origin + edge * scale).astype(np.int32) for edge in edges]

    @cached_property
    def _on_grid(self) -> tuple[NDArray[np.float64], NDArray[np.float64], list[list[int]]]:
        """In pixels, the middle of the outlines' first cell and a cell's size; each box's cells."""
        assert self.outlines
        scale = np.divide(self.outlined[2:], self.outlines.parts.shape[::-1])
        starts = self.boxes[:, :2] - self.outlined[:2]
        windows = np.hstack([starts // scale, (starts + self.boxes[:, 2:]) // scale + 1])
        return self.outlined[:2] + scale / 2, scale, windows.astype(int).tolist()

    def role_mask(self, width: int, height: int) -> NDArray[np.uint8]:
        """Of a frame of this size, with MASK_VALUES. Without outlines, boxes are filled."""
        mask = np.zeros((height, width), np.uint8)
        if not self.outlines:
            # Weeds first: where boxes overlap, the pixel may be another plant's.
            for plant in sorted(self, key=lambda plant: plant.role != WEED):
                x, y, columns, rows = plant.box
                mask[y : y + rows, x : x + columns] = MASK_VALUES.get(plant.role, OTHER_PLANT)
        else:
            values = [MASK_VALUES.get(n.role, OTHER_PLANT) for n in [*self.names, *self.unreported]]
            x, y, columns, rows = self.outlined
            mask[y : y + rows, x : x + columns] = cv2.resize(
                self.outlines.painted(np.array(values, np.uint8)),
                (columns, rows),
                interpolation=cv2.INTER_NEAREST_EXACT,
            )
        return mask
