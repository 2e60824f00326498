"""Which of a boundary file's shapes are the field, and which are obstacles in it."""

from typing import NamedTuple

import numpy as np
import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import Indices, Mask
from weed_tools.export.prescription.outlines import (
    Shapes,
    enclosed_by,
    filled,
    insides,
    is_closed,
    joined,
    mended,
)
from weed_tools.export.prescription.vector_files import Features

# Of the smaller of two polygons. Neighbours that were drawn by hand overlap by less.
_SLIVER = 0.1
# Of the larger. An obstacle is smaller than the first, and a second copy shares the second.
_LARGEST_OBSTACLE, _SAME_OUTLINE = 0.5, 0.95
# Against the feature that holds most of the seen ground: as an area, or as a share of its own.
_VISITED_AREA, _VISITED_SHARE = 0.1, 0.25


class Areas(NamedTuple):
    shape: Shapes
    feature: Indices
    is_named: Mask  # as the only feature of a file that the plan lists


class Boundary(NamedTuple):
    ground: shapely.Geometry
    obstacles: shapely.Geometry
    left_out: int  # features that the robot did not visit


def areas_of(features: Features, name: str) -> Areas:
    """From shapes in metres. A closed line stands for its inside, and so do lines that join up."""
    dimensions = shapely.get_dimensions(features.shape)
    polygons, lines = features.where(dimensions == 2), features.where(dimensions == 1)
    rings, paths = lines.where(is_closed(lines.shape)), lines.where(~is_closed(lines.shape))
    faces = enclosed_by(joined(paths.shape))
    shapes = np.r_[mended(polygons.shape), insides(rings.shape), faces]
    owners = np.r_[polygons.feature, rings.feature, np.repeat(paths.feature[:1], len(faces))]
    layers = np.r_[polygons.layer, rings.layer, np.repeat(paths.layer[:1], len(faces))]
    has_area = shapely.area(shapes) > 0
    if not has_area.any():
        raise WeedscoutError(f"the boundary {name} holds no polygon and no closed line")
    if len(names := list(dict.fromkeys(layers[has_area]))) > 1:
        raise WeedscoutError(
            f"the boundary {name} has the layers {', '.join(names)}; name one, as in "
            f"{name}|layername={names[0]}, and list any with obstacles under no_spray"
        )
    owners = owners[has_area]
    return Areas(shapes[has_area], owners, np.full(len(owners), len(set(owners)) == 1))


def choose_field(areas: Areas, seen: Shapes, names: str) -> Boundary:
    """A file may hold a whole farm, so a feature that the robot did not visit is another field.

    A polygon inside another is an obstacle, as guidance systems write one.
    """
    whole = filled(areas.shape)
    area, piece = shapely.STRtree(seen).query(areas.shape, "intersects")
    seen_m2 = np.bincount(
        area, shapely.area(shapely.intersection(areas.shape[area], seen[piece])), len(whole)
    ).astype(float)
    is_chosen = areas.is_named | _is_visited(areas, seen_m2)
    sizes_m2, is_obstacle = shapely.area(whole), np.zeros(len(whole), bool)
    dry = []
    for pair in shapely.STRtree(whole).query(whole, "intersects").T:
        if pair[0] >= pair[1] or not is_chosen[pair].any():
            continue
        small, large = pair[sizes_m2[pair].argsort()]
        shared = shapely.intersection(whole[small], whole[large])
        if shared.area >= _SAME_OUTLINE * sizes_m2[large]:
            dry.append(shapely.symmetric_difference(*areas.shape[pair]))
        elif shared.area <= _SLIVER * sizes_m2[small]:
            dry.append(shared.buffer(0))
        elif sizes_m2[small] > _LARGEST_OBSTACLE * sizes_m2[large] or (
            seen_m2[small] > _LARGEST_OBSTACLE * shapely.area(seen).sum()
        ):
            raise WeedscoutError(
                f"the boundary {names} has polygons of {sizes_m2[small]:.0f} and "
                f"{sizes_m2[large]:.0f} m2 that overlap, and either may be the field; "
                "keep one, and list any obstacle under no_spray"
            )
        else:
            is_obstacle[small] = True
    is_field = is_chosen & ~is_obstacle
    holes = shapely.difference(whole[is_field], areas.shape[is_field])
    return Boundary(
        shapely.union_all(whole[is_field]),
        shapely.union_all([*dry, *holes, *whole[is_obstacle]]),
        len(set(areas.feature[~is_chosen & ~is_obstacle])),
    )


def _is_visited(areas: Areas, seen_m2: Numbers) -> Mask:
    """A turn on the headland also shows a little of the next field."""
    _, feature = np.unique(areas.feature, return_inverse=True)
    seen = np.bincount(feature, seen_m2)
    most, shares = seen.argmax(), seen / np.bincount(feature, shapely.area(areas.shape))
    is_visited: Mask = (seen >= _VISITED_AREA * seen[most]) | (
        shares >= _VISITED_SHARE * shares[most]
    )
    return is_visited[feature]
