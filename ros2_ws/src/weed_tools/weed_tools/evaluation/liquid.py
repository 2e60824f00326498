"""Where the liquid of simulated valves lands, by the simulator's geometry and not the sprayer's."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.geometry.ground import as_pairs
from weed_core.spraying.settings import Boom
from weed_sim.truth import TrueGeometry
from weed_sim.valves import Span

Shapes = NDArray[np.object_]

_STEP_NS = 100_000_000


def strips(boom: Boom, spans: Sequence[Sequence[Span]], truth: TrueGeometry) -> Shapes:
    """The ground that each nozzle passes in its spans of time, in short pieces."""
    pieces = [np.empty((0, 4), complex)]
    for ends, own in zip(boom.ends, spans, strict=True):
        for start_ns, end_ns in own:
            steps = math.ceil((end_ns - start_ns) / _STEP_NS)
            lines = truth.place(ends, np.linspace(start_ns / 1e9, end_ns / 1e9, steps + 1)).T
            pieces.append(np.hstack([lines[:-1], lines[1:]]))
    hulls = shapely.convex_hull(shapely.multipoints(as_pairs(np.vstack(pieces))))
    return np.asarray(hulls[shapely.area(hulls) > 0])


def swept(boom: Boom, truth: TrueGeometry) -> Shapes:
    start_s, end_s = truth.route[[0, -1], 0]
    return strips(boom, [[(round(start_s * 1e9), round(end_s * 1e9))]] * len(boom.nozzles), truth)


def shapes_of(outlines: Sequence[NDArray[np.float64]]) -> Shapes:
    return np.array([shapely.Polygon(corners) for corners in outlines], object)


def areas_within(plants: Shapes, ground: Shapes) -> NDArray[np.float64]:
    """How much of each plant lies on that ground, whose pieces may overlap."""
    tree = shapely.STRtree(ground)
    nearby = (shapely.union_all(ground[tree.query(plant, "intersects")]) for plant in plants)
    return np.array(
        [plant.intersection(near).area for plant, near in zip(plants, nearby, strict=True)]
    )
