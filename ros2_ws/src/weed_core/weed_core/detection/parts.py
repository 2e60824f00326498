"""From the network's maps to connected parts of vegetation, and from parts to plants."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detection.segmenter import CELL_PX, FrameMaps
from weed_core.inference.head import Floats, Indices


class Parts:
    """They are measured by their runs, the unbroken pieces of a row, which are few."""

    def __init__(self, maps: FrameMaps, threshold: float) -> None:
        self.maps = maps
        regions = cv2.connectedComponents(_as_pixels(maps.vegetation > threshold), ltype=cv2.CV_16U)
        self.count, self.grid = regions[0] - 1, np.asarray(regions[1], np.uint16)
        flat = self.grid.ravel()
        is_start = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
        is_start[:: self.grid.shape[1]] = True
        starts = np.flatnonzero(is_start)
        lengths, owners = np.diff(starts, append=flat.size), flat[starts]
        order = np.argsort(owners, kind="stable")[np.count_nonzero(owners == 0) :]
        self._ys, self._xs = np.divmod(starts[order], self.grid.shape[1])
        self._lengths = lengths[order]
        self._firsts = np.searchsorted(owners[order], np.arange(1, self.count + 1))
        self.areas = np.add.reduceat(self._lengths, self._firsts).astype(float)

    @cached_property
    def corners(self) -> Indices:
        """(parts, 4): left, top, and one past right and bottom."""
        starts = np.column_stack([self._xs, self._ys])
        ends = np.column_stack([self._xs + self._lengths, self._ys + 1])
        return np.hstack(
            [np.minimum.reduceat(starts, self._firsts), np.maximum.reduceat(ends, self._firsts)]
        )

    def means(self, values: Floats) -> Floats:
        """Of a map that is coarser than the pixels, along the middle of each part."""
        step = len(self.grid) // len(values)
        samples = values[self._ys // step, (self._xs + self._lengths // 2) // step]
        samples *= self._lengths[:, None].astype(np.float32)
        return np.asarray(np.add.reduceat(samples, self._firsts) / self.areas[:, None], np.float32)

    def plants(self) -> Indices:
        """For each part, the largest part of its plant."""
        return np.arange(self.count)


def _as_pixels(cells: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """(rows, columns, 16) to the picture. A cell's four pixels in a row move as one number."""
    rows = np.ascontiguousarray(cells.view(np.uint32).transpose(0, 2, 1))
    return rows.view(np.uint8).reshape(CELL_PX * len(cells), -1)
