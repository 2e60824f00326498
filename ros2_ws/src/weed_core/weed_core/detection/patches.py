"""Connected patches of green, and what is measured of each."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels

Integers = NDArray[np.int64]


class Patches(NamedTuple):
    corners: Integers  # (n, 4): left, top, and one past right and bottom
    area: Integers
    mass: Integers  # the sum of the pixels' greenness
    proofs: Integers  # how many pixels are surely a leaf's
    frame_size: tuple[int, int]  # width and height

    @property
    def box_fraction(self) -> NDArray[np.float64]:
        sides = (self.corners[:, 2:] - self.corners[:, :2]) / self.frame_size
        return np.asarray(sides[:, 0] * sides[:, 1])

    @property
    def is_cut(self) -> NDArray[np.bool_]:
        """Whether each touches the frame's edge."""
        at_edge = (self.corners[:, :2] == 0) | (self.corners[:, 2:] == self.frame_size)
        return np.asarray(at_edge.any(axis=1))


def row_runs(mask: Pixels, levels: Pixels, proof: Pixels) -> Patches:
    """Each unbroken piece of a row. Measuring these is far cheaper than visiting each pixel."""
    # A blank column on either side keeps a run within its row.
    flat = cv2.copyMakeBorder(mask, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    top, left = np.divmod(changes[::2], mask.shape[1] + 2)
    area = changes[1::2] - changes[::2]
    above_start = top * (mask.shape[1] + 1) + left
    below_start = above_start + mask.shape[1] + 1

    def sums(image: Pixels) -> Integers:
        table = cv2.integral(image).ravel()
        within = table[below_start + area] - table[below_start]
        return np.asarray(within - table[above_start + area] + table[above_start], np.int64)

    return Patches(
        np.column_stack([left, top, left + area, top + 1]),
        area,
        sums(levels),
        sums(cv2.threshold(proof, 0, 1, cv2.THRESH_BINARY)[1]),
        (mask.shape[1], mask.shape[0]),
    )


def join(runs: Patches, links: Pixels) -> Patches:
    """One patch for the runs in each connected region of `links`, which must cover them all."""
    # The finder's frames are too small for more regions than 16 bits count, and those sort faster.
    regions = cv2.connectedComponents(links, ltype=cv2.CV_16U)[1][
        runs.corners[:, 1], runs.corners[:, 0]
    ]
    order = np.argsort(regions, kind="stable")
    counts = np.bincount(regions)
    firsts = (counts.cumsum() - counts)[counts > 0]
    corners = runs.corners.take(order, axis=0)
    return Patches(
        np.hstack(
            [
                np.minimum.reduceat(corners[:, :2], firsts),
                np.maximum.reduceat(corners[:, 2:], firsts),
            ]
        ),
        np.add.reduceat(runs.area[order], firsts),
        np.add.reduceat(runs.mass[order], firsts),
        np.add.reduceat(runs.proofs[order], firsts),
        runs.frame_size,
    )
