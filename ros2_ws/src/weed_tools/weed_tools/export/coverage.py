"""The exact area that outlines cover in each cell of a grid, without visiting the empty cells.

Every edge is cut at the grid lines. A piece that runs down adds the area to its right in its row,
and one that runs up takes it away, as in a font rasteriser.
"""

import numpy as np

from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import Indices

_NOTHING = 1e-9  # of a cell: rounding errors stay below this


def cover(starts: Numbers, ends: Numbers, width: int) -> tuple[Indices, Numbers]:
    """The covered cells, as `y * width + x` in rising order, and how much of each is covered.

    The edges are in cells, with 0 <= x < width, and run anticlockwise around what is covered.
    Outlines that overlap add up.
    """
    starts, ends = _cut(*_cut(starts, ends, axis=1), axis=0)
    middles = (starts + ends) / 2
    x, y = np.floor(middles).astype(np.int64).T
    drop = starts[:, 1] - ends[:, 1]
    crossed, piece_cells = np.unique(y * width + x, return_inverse=True)
    beyond = np.cumsum(np.bincount(piece_cells, drop))
    within = beyond - np.bincount(piece_cells, drop * (middles[:, 0] - x))

    lengths = np.where(beyond > _NOTHING, np.diff(crossed, append=crossed[-1:] + 1), 1)
    owners, steps = _count_up(lengths)
    covered = np.where(steps == 0, within[owners], beyond[owners])
    return (crossed[owners] + steps)[covered > _NOTHING], covered[covered > _NOTHING]


def _cut(starts: Numbers, ends: Numbers, axis: int) -> tuple[Numbers, Numbers]:
    """Into pieces that cross no whole number along `axis`."""
    first, last = np.floor(starts[:, axis]), np.floor(ends[:, axis])
    edges, steps = _count_up(np.abs(last - first).astype(np.int64) + 1)
    piece_starts, piece_ends = starts[edges], ends[edges]
    later = np.flatnonzero(steps)
    edges, steps = edges[later], steps[later]
    lines = first[edges] + np.where(last[edges] > first[edges], steps, 1 - steps)
    origin, way = starts[edges], ends[edges] - starts[edges]
    crossings = origin + way * ((lines - origin[:, axis]) / way[:, axis])[:, None]
    crossings[:, axis] = lines
    piece_starts[later] = piece_ends[later - 1] = crossings
    return piece_starts, piece_ends


def _count_up(lengths: Indices) -> tuple[Indices, Indices]:
    """For lengths 2 and 3: 0 0 1 1 1, and 0 1 0 1 2."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
