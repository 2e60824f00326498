"""Where spraying is allowed: inside the boundary, and away from every no-spray zone."""

from typing import NamedTuple

import numpy as np
import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.plane import LocalPlane
from weed_tools.export.field_map import FieldMap
from weed_tools.export.prescription.outlines import Shapes, polygons_of, read_layers
from weed_tools.export.prescription.plan import PrescriptionPlan

MAX_FIELD_KM = 10
_NEAR_M = 1000.0
_MIN_OVERLAP = 0.5
# Kept dry along every edge, so that no rounding of a coordinate crosses it.
_MARGIN_M = 0.01
# A buffer's round corners are chords, which fall 0.3% short, and the plane may stretch by 0.2%.
_BUFFER_GAIN = 1.005


class Limits(NamedTuple):
    """Shapes are in `plane`, where `allowed` starts at x = 0 and y = 0."""

    plane: LocalPlane
    allowed: shapely.Geometry
    excluded: Shapes  # the no-spray zones with their buffers, as far as they are on the field
    notes: list[str]


def find_limits(field: FieldMap, plan: PrescriptionPlan) -> Limits:
    survey = shapely.convex_hull(shapely.multipolygons(field.seen))
    survey = shapely.transform(survey, field.to_degrees)
    longitude, latitude = shapely.get_coordinates(survey.centroid)[0].tolist()
    plane = LocalPlane(latitude, longitude, plan.spraying.row_direction_deg)
    survey = shapely.transform(survey, plane.from_lon_lat)

    boundary = _read_boundary(plan, plane, survey)
    zones = shapely.union_all([_read_zones(name, plan, plane, boundary) for name in plan.no_spray])
    excluded = polygons_of(shapely.intersection(boundary, zones))
    allowed = shapely.difference(boundary, zones).buffer(-_MARGIN_M, join_style="mitre")
    if allowed.is_empty:
        raise WeedscoutError("the no-spray zones and their buffer cover the whole field")

    notes = []
    if unvisited := int(shapely.disjoint(polygons_of(boundary), survey).sum()):
        notes.append(f"{unvisited} of the boundary's polygons were not visited, so all is unseen")
    if plan.no_spray and not len(excluded):
        notes.append("no no-spray zone reaches the field")
    corner = np.array(allowed.bounds[:2])
    allowed, excluded = (shapely.transform(s, lambda xy: xy - corner) for s in (allowed, excluded))
    shapely.prepare(allowed)
    return Limits(plane.moved_to(complex(*corner)), allowed, excluded, notes)


def _read_boundary(
    plan: PrescriptionPlan, plane: LocalPlane, survey: shapely.Geometry
) -> shapely.Geometry:
    names = ", ".join(plan.boundary)
    degrees = np.concatenate([_boundary_polygons(name, plan) for name in plan.boundary])
    boundary = shapely.union_all(_in_plane(degrees, plane))
    # A survey may cover part of a field, or several.
    if shapely.intersection(boundary, survey).area < _MIN_OVERLAP * min(boundary.area, survey.area):
        raise WeedscoutError(
            f"the boundary {names} does not hold the survey: {_whereabouts(degrees, plane)}"
        )
    if np.ptp(shapely.get_coordinates(boundary), axis=0).max() > MAX_FIELD_KM * 1000:
        raise WeedscoutError(
            f"the boundary {names} spans more than {MAX_FIELD_KM} km; give this field's alone"
        )
    return boundary


def _boundary_polygons(name: str, plan: PrescriptionPlan) -> Shapes:
    layers = {layer: polygons_of(s) for layer, s in read_layers(name, plan.folder).items()}
    filled = [layer for layer, polygons in layers.items() if len(polygons)]
    if not filled:
        raise WeedscoutError(f"the boundary {name} holds no polygon and no closed line")
    if len(filled) > 1:
        raise WeedscoutError(
            f"the boundary {name} has the layers {', '.join(filled)}; "
            f"name one, as in {name}|layername={filled[0]}"
        )
    return layers[filled[0]]


def _read_zones(
    name: str, plan: PrescriptionPlan, plane: LocalPlane, boundary: shapely.Geometry
) -> shapely.Geometry:
    degrees = np.concatenate([np.array([], object), *read_layers(name, plan.folder).values()])
    if not len(degrees):
        raise WeedscoutError(f"the no-spray file {name} holds no shapes")
    shapes = _in_plane(degrees, plane)
    shapes = shapes[shapely.dwithin(boundary.envelope, shapes, _NEAR_M)]
    # Passed over, a file in the wrong place would have its pond sprayed.
    if not len(shapes):
        raise WeedscoutError(
            f"the no-spray file {name} has nothing within {_NEAR_M:.0f} m of the field: "
            + _whereabouts(degrees, plane)
        )
    buffer_m = plan.spraying.no_spray_buffer_m
    thin = shapes[shapely.get_dimensions(shapes) < 2]
    if not buffer_m and shapely.intersects(boundary, thin).any():
        raise WeedscoutError(
            f"the no-spray file {name} has points or open lines on the field, which have no "
            "width; give no_spray_buffer_m"
        )
    return shapely.union_all(shapely.buffer(shapes, _BUFFER_GAIN * buffer_m, quad_segs=16))


def _in_plane(degrees: Shapes, plane: LocalPlane) -> Shapes:
    # Where a ring touches itself, rounding can make it cross.
    shapes: Shapes = shapely.make_valid(
        shapely.transform(degrees, plane.from_lon_lat), method="structure"
    )
    return shapes


def _whereabouts(degrees: Shapes, plane: LocalPlane) -> str:
    points = shapely.get_coordinates(degrees)
    direct_m, swapped_m = (
        np.linalg.norm(plane.from_lon_lat(some), axis=1).min() for some in (points, points[:, ::-1])
    )
    if swapped_m < min(direct_m, MAX_FIELD_KM * 1000):
        return "its longitude and latitude are swapped"
    middles = points.mean(0), (plane.longitude, plane.latitude)
    places = [f"latitude {y:.5f}, longitude {x:.5f}" for x, y in middles]
    return (
        f"it lies around {places[0]} and the survey around {places[1]}; "
        "check that it is this field's, its coordinate system, and the order of its axes"
    )
