"""What the shapes that people draw or walk enclose, faults and all. Lengths are metres."""

import numpy as np
import shapely
from numpy.typing import NDArray

Shapes = NDArray[np.object_]

# Of a line's length: a walk round a pond never ends just where it began.
RING_GAP = 0.1
_MAX_JOINT_M = 15.0
_SNAP_M = 0.001


def parts_of(shapes: Shapes) -> Shapes:
    """Twice, since a collection may hold multi-polygons."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    filled: Shapes = parts[~shapely.is_empty(parts)]
    return filled


def polygons_of(shapes: Shapes) -> Shapes:
    parts = parts_of(shapes)
    polygons: Shapes = parts[shapely.get_dimensions(parts) == 2]
    return polygons


def mended(polygons: Shapes) -> Shapes:
    """One valid shape for each. The largest ring is the outer one, wherever it was listed."""
    polygons = polygons.copy()
    for index in np.flatnonzero(~shapely.is_valid(polygons)):
        rings = shapely.get_rings(polygons[index])
        outer = shapely.area(shapely.convex_hull(rings)).argmax()
        holes = shapely.union_all(insides(np.delete(rings, outer)))
        polygons[index] = shapely.difference(insides(rings[[outer]])[0], holes)
    return polygons


def insides(lines: Shapes) -> Shapes:
    """What each line encloses once its ends are joined, which may be nothing."""
    polygons = np.empty(len(lines), object)
    polygons[:] = [shapely.Polygon(line if len(line.coords) > 2 else None) for line in lines]
    # The default method would turn ground that a ring circles twice into a hole.
    valid: Shapes = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    return valid


def filled(shapes: Shapes) -> Shapes:
    """Each without its holes."""
    whole = np.empty(len(shapes), object)
    whole[:] = [
        shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_of(shape))))
        for shape in shapes
    ]
    return whole


def is_closed(lines: Shapes, gap: float = RING_GAP) -> NDArray[np.bool_]:
    """Whether the ends are within this share of the length of each other."""
    gaps_m = shapely.distance(shapely.get_point(lines, 0), shapely.get_point(lines, -1))
    is_near = gaps_m <= gap * shapely.length(lines)
    closed: NDArray[np.bool_] = is_near & (shapely.get_num_points(lines) > 2)
    return closed


def joined(lines: Shapes) -> Shapes:
    """As a network from junction to junction. An end that stops short of a line is led on to it."""
    ends = np.r_[shapely.get_point(lines, 0), shapely.get_point(lines, -1)]
    end, other = shapely.STRtree(lines).query(ends, "dwithin", _MAX_JOINT_M)
    own, lengths_m = end % max(len(lines), 1), shapely.length(lines)
    joints = shapely.shortest_line(ends[end], lines[other])
    gaps_m = shapely.length(joints)
    joints = joints[(gaps_m > 0) & (gaps_m <= RING_GAP * (lengths_m[own] + lengths_m[other]))]
    return parts_of(shapely.line_merge(shapely.union_all(np.r_[lines, joints], grid_size=_SNAP_M)))


def enclosed_by(network: Shapes) -> Shapes:
    nearly_closed = network[is_closed(network) & ~shapely.is_closed(network)]
    return polygons_of(np.append(insides(nearly_closed), shapely.polygonize(network)))
