"""From the network's maps to parts of vegetation, and from parts to plants.

Vegetation is first cut wherever two plants may meet. Each cell says where its plant's centre is,
and parts are joined again where those votes converge.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detection.segmenter import CELL_PX, OFFSET_UNIT_PX, FrameMaps
from weed_core.inference.head import Floats, Indices, unit

Flags = NDArray[np.bool_]

# In logits above the threshold. Fainter vegetation has an outline, but proves and links nothing.
_SURE_MARGIN = 1.8
_BORDER_LOGIT = 0.5
# Votes that move apart by this much from one cell to the next are for two plants.
_STRETCH_PX = 7.0
# Two parts' votes are this much closer than the parts are, if they touch and if they do not.
_TOUCHING_RATIO, _LOOSE_RATIO = 0.9, 0.5
# Parts that look less alike than this are joined less readily.
_USUAL_LIKENESS, _LIKENESS_WEIGHT = 0.85, 1.0
_MAX_VOTE_GAP = 1.0  # in the parts' widths
# A part this small joins what it touches: one of its own group, and one of another.
_SLIVER_PX, _OTHER_SLIVER_PX = 45, 20
_ROUNDS = 3
# Loose specks are more often seedlings of their own than the leaves of one.
_MIN_LEAF_PX = 110


class Vegetation(NamedTuple):
    pixels: NDArray[np.uint8]  # 1 where a pixel of the reduced frame shows it
    is_sure: Flags  # for each cell


def find_vegetation(logits: Floats, threshold: float) -> Vegetation:
    """A cell's four pixels in a row move as one number, and eight are tested as one."""
    rows = np.ascontiguousarray((logits > threshold).view(np.uint32).transpose(0, 2, 1))
    sure = (logits > threshold + _SURE_MARGIN).view(np.uint64)
    pixels = rows.view(np.uint8).reshape(CELL_PX * len(logits), -1)
    return Vegetation(pixels, (sure[..., 0] | sure[..., 1]) != 0)


class Parts:
    """They are measured by their runs, the unbroken pieces of a row, which are few."""

    def __init__(
        self, maps: FrameMaps, vegetation: Vegetation, groups: NDArray[np.uint8] | None = None
    ) -> None:
        """No part, and no plant, spans cells that differ in `groups`."""
        self.maps, self._is_sure = maps, vegetation.is_sure
        self._groups = np.zeros(self._is_sure.shape, np.uint8) if groups is None else groups
        self._clusters = _clusters(self._is_sure, maps.layout)
        _, regions = cv2.connectedComponents(vegetation.pixels, ltype=cv2.CV_16U)
        self._find_runs(np.asarray(regions, np.uint16), self._clusters << 2 | self._groups)

    def _find_runs(self, regions: NDArray[np.uint16], kinds: NDArray[np.int32]) -> None:
        """A part is what one connected region has of one kind of cell."""
        height, width = regions.shape
        is_start = np.ones((height, width), bool)
        np.not_equal(regions[:, 1:], regions[:, :-1], out=is_start[:, 1:])
        changes = (kinds[:, 1:] != kinds[:, :-1]).repeat(CELL_PX, axis=0)
        is_start[:, CELL_PX::CELL_PX] |= changes & (regions[:, CELL_PX::CELL_PX] != 0)
        starts = np.flatnonzero(is_start)
        lengths, owners = np.diff(starts, append=regions.size), regions.ravel()[starts]
        runs = np.flatnonzero(owners)
        ys, xs = np.divmod(starts[runs], width)
        keys = owners[runs].astype(np.int64) << 32 | kinds[ys // CELL_PX, xs // CELL_PX]
        order = np.argsort(keys, kind="stable")
        is_first = np.diff(keys[order], prepend=-1) != 0
        self._firsts, self._part_of_run = np.flatnonzero(is_first), is_first.cumsum() - 1
        self._ys, self._xs, self._lengths = ys[order], xs[order], lengths[runs[order]]
        self._middles = self._xs + self._lengths // 2
        self.count = len(self._firsts)
        self.areas = np.add.reduceat(self._lengths, self._firsts).astype(float)
        owners[runs[order]] = self._part_of_run + 1
        self.grid = owners.repeat(lengths).reshape(height, width)  # 0 is soil, and i + 1 part i

    @cached_property
    def corners(self) -> Indices:
        """(parts, 4): left, top, and one past right and bottom."""
        lefts = np.minimum.reduceat(self._xs, self._firsts)
        rights = np.maximum.reduceat(self._xs + self._lengths, self._firsts)
        bottoms = np.maximum.reduceat(self._ys, self._firsts) + 1
        return np.column_stack([lefts, self._ys[self._firsts], rights, bottoms])

    @cached_property
    def sure_areas(self) -> NDArray[np.float64]:
        return self.areas * self.means(self._is_sure[..., None])[:, 0]  # type: ignore[no-any-return]

    def means(self, cells: NDArray[np.generic]) -> Floats:
        """Of a map of (rows, columns, values), along the middle of each part."""
        places = self._ys // CELL_PX * cells.shape[1] + self._middles // CELL_PX
        return self._averaged(cells.reshape(-1, cells.shape[2]).take(places, axis=0))

    def _averaged(self, of_runs: NDArray[np.generic]) -> Floats:
        sums = np.add.reduceat(
            np.multiply(of_runs, self._lengths[:, None], dtype=np.float32), self._firsts
        )
        return np.asarray(sums / self.areas[:, None], np.float32)

    def plants(self) -> Indices:
        """For each part, the number of a part that stands for its plant."""
        centres = self._averaged(np.column_stack([self._middles, self._ys]))
        votes = centres + OFFSET_UNIT_PX * self.means(self.maps.layout)[:, :2]
        touching = self._touching()
        pairs = np.hstack([touching, self._voted_for(votes)])
        touches = np.arange(pairs.shape[1]) < touching.shape[1]
        inner = (self._firsts + np.append(self._firsts[1:], len(self._ys))) // 2
        ys, xs = self._ys[inner] // CELL_PX, self._middles[inner] // CELL_PX
        looks, groups = unit(self.maps.features[ys // 2, xs // 2]), self._groups[ys, xs]
        likeness = np.einsum("ij,ij->i", *looks[pairs]) - _USUAL_LIKENESS
        ratios = np.where(touches, _TOUCHING_RATIO, _LOOSE_RATIO)
        ratios += _LIKENESS_WEIGHT * np.minimum(likeness, 0)

        leaders, places = np.arange(self.count), np.hstack([centres, votes]) * self.areas[:, None]
        # A leaf may reach its plant only once the stalk between them has joined either.
        for _ in range(_ROUNDS):
            areas = np.bincount(leaders, self.areas, self.count)
            x, y, vote_x, vote_y = (
                np.bincount(leaders, column, self.count) / (areas + 1e-9) for column in places.T
            )
            first, second = leaders[pairs]
            is_smaller = (areas[first] - areas[second]) * self.count + first - second < 0
            small, large = np.where(is_smaller, (first, second), (second, first))
            apart = np.hypot(x[small] - x[large], y[small] - y[large])
            reach = np.minimum(
                ratios * apart, _MAX_VOTE_GAP * (areas[small] ** 0.5 + areas[large] ** 0.5)
            )
            doubts = np.hypot(vote_x[small] - vote_x[large], vote_y[small] - vote_y[large])
            doubts /= np.maximum(reach, 1e-3)
            doubts[~touches & (areas[large] < _MIN_LEAF_PX)] = np.inf
            is_kin = groups[small] == groups[large]
            is_sliver = touches & (areas[small] < np.where(is_kin, _SLIVER_PX, _OTHER_SLIVER_PX))
            joins = np.flatnonzero((small != large) & (is_sliver | (is_kin & (doubts < 1))))
            if not len(joins):
                break
            # Each joins only its best match, so that a scrap between two plants links neither.
            joins = joins[np.lexsort((-doubts[joins], is_kin[joins]))]
            leaders[small[joins]] = large[joins]
            while ((further := leaders[leaders]) != leaders).any():
                leaders = further
        return leaders

    def _touching(self) -> Indices:
        """(2, pairs)."""
        width = self.grid.shape[1]
        middles, ends = self._ys * width + self._middles, self._xs + self._lengths
        beside = self._ys * width + np.minimum(ends, width - 1)
        places = np.array([beside, middles - width, middles + width])
        is_inside = (places >= 0) & (places < self.grid.size)
        others = self.grid.ravel().take(places, mode="clip").astype(np.intp) - 1
        own = np.broadcast_to(self._part_of_run, others.shape)
        is_other = is_inside & (others >= 0) & (others != own)
        pairs = np.sort(own[is_other] * self.count + others[is_other])
        is_new = np.diff(pairs, prepend=-1) != 0  # several times as fast as np.unique
        return np.array(np.divmod(pairs[is_new], max(self.count, 1)))

    def _voted_for(self, votes: Floats) -> Indices:
        """(2, pairs): each part, and the largest part that lies where it votes or votes there."""
        rows, columns = self._clusters.shape
        ys = (votes[:, 1] // CELL_PX).astype(int).clip(0, rows - 1)
        xs = (votes[:, 0] // CELL_PX).astype(int).clip(0, columns - 1)
        own = self._clusters[self._ys[self._firsts] // CELL_PX, self._xs[self._firsts] // CELL_PX]
        voted, parts, order = self._clusters[ys, xs], np.arange(self.count), np.argsort(self.areas)
        largest = np.full((2, self._clusters.max() + 1), -1)
        largest[0, own[order]], largest[1, voted[order]] = order, order
        pairs = np.array([np.tile(parts, 2), largest[:, voted].ravel()])
        return pairs[:, (pairs[1] >= 0) & (pairs[0] != pairs[1])]


def _clusters(is_sure: Flags, layout: Floats) -> NDArray[np.int32]:
    """For each cell, the nearest patch of cells that surely show one plant."""
    is_cut = ~is_sure | (layout[..., 2] > _BORDER_LOGIT)
    for offsets, sure, cut in (
        (layout[..., 0].T, is_sure.T, is_cut.T),
        (layout[..., 1], is_sure, is_cut),
    ):
        parted = offsets[1:] - offsets[:-1] > (_STRETCH_PX - CELL_PX) / OFFSET_UNIT_PX
        parted &= sure[:-1] & sure[1:]
        cut[:-1] |= parted
        cut[1:] |= parted
    if is_cut.all():
        return np.zeros(is_cut.shape, np.int32)
    return np.asarray(
        cv2.distanceTransformWithLabels(is_cut.view(np.uint8), cv2.DIST_L2, 3)[1], np.int32
    )
