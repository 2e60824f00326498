"""Where spraying is allowed: inside the boundary, and away from every no-spray zone."""

from typing import NamedTuple

import numpy as np
import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.plane import LocalPlane
from weed_tools.export.field_map import FieldMap
from weed_tools.export.prescription.boundary import Areas, Boundary, areas_of, choose_field
from weed_tools.export.prescription.outlines import (
    Shapes,
    enclosed_by,
    insides,
    is_closed,
    joined,
    mended,
    polygons_of,
)
from weed_tools.export.prescription.plan import PrescriptionPlan
from weed_tools.export.prescription.task_fields import Purpose
from weed_tools.export.prescription.vector_files import Features, join, read_features
from weed_tools.export.summary import counted

MAX_FIELD_KM = 10
_NEAR_M = 1000.0
_MIN_OVERLAP = 0.5
# Kept dry along every edge, so that no rounding of a coordinate crosses it.
_MARGIN_M = 0.01
# A buffer's round corners are chords, which fall 0.3% short, and the plane may stretch by 0.2%.
_BUFFER_GAIN = 1.005
# Of a line's length. Three sides of a pond leave such a gap, and a corner of a ditch a wider one.
_BEND_GAP = 0.6
# Of the field. Open lines that take in more are the ditches around it, if they join up or bend.
_MAX_JOINED, _MAX_BEND = 0.9, 0.5
# A line that reaches no further beyond a zone belongs to its outline.
_STRAY_M = 0.25


class Limits(NamedTuple):
    """Shapes are in `plane`, where `allowed` starts at x = 0 and y = 0."""

    plane: LocalPlane
    allowed: shapely.Geometry
    excluded: Shapes  # obstacles, and no-spray zones with their buffers, as far as on the field
    notes: list[str]


def find_limits(field: FieldMap, plan: PrescriptionPlan) -> Limits:
    hull = shapely.convex_hull(shapely.multipolygons(field.seen))
    longitude, latitude = field.to_degrees(shapely.get_coordinates(hull.centroid))[0].tolist()
    plane = LocalPlane(latitude, longitude, plan.spraying.row_direction_deg)
    seen = shapely.transform(
        field.seen, lambda places: plane.from_lon_lat(field.to_degrees(places))
    )
    return _limits_around(seen, plane, plan)


def find_limits_unseen(plan: PrescriptionPlan) -> Limits:
    """With no survey to say which of a boundary's fields is meant, it is the largest."""
    files = [read_features(name, plan.folder) for name in plan.boundary]
    if not len(corners := shapely.get_coordinates(join(files).shape)):
        raise WeedscoutError(f"the boundary {', '.join(plan.boundary)} holds no shapes")
    plane = LocalPlane(*corners[0, ::-1].tolist())
    shapes = np.concatenate([areas.shape for areas in _areas_in(files, plane, plan)])
    return _limits_around(shapes[[shapely.area(shapes).argmax()]], plane, plan)


def _areas_in(files: list[Features], plane: LocalPlane, plan: PrescriptionPlan) -> list[Areas]:
    return [
        areas_of(_in_plane(file.where(file.purpose == Purpose.OUTLINE), plane), name)
        for name, file in zip(plan.boundary, files, strict=True)
    ]


def _limits_around(seen: Shapes, plane: LocalPlane, plan: PrescriptionPlan) -> Limits:
    notes: list[str] = []
    boundary, obstacles = _read_boundary(plan, plane, mended(seen), notes)
    ground = boundary.ground
    listed = [_read_no_spray(name, plan, plane, ground, notes) for name in plan.no_spray]
    zones = _zones(join([obstacles, *listed]), plan.spraying.no_spray_buffer_m, ground, notes)
    if plan.no_spray and not zones.intersects(ground):
        notes.append("no no-spray zone reaches the field")
    zones = shapely.union(zones, boundary.obstacles)
    excluded = polygons_of(shapely.intersection(ground, zones))
    allowed = shapely.difference(ground, zones).buffer(-_MARGIN_M, join_style="mitre")
    if allowed.is_empty:
        raise WeedscoutError(
            "the no-spray zones and their buffer cover the whole field; a closed line stands for "
            "its inside, so draw a ditch around the field as a polygon with a hole"
        )

    corner = np.array(allowed.bounds[:2])
    allowed, excluded = (shapely.transform(s, lambda xy: xy - corner) for s in (allowed, excluded))
    shapely.prepare(allowed)
    return Limits(plane.moved_to(complex(*corner)), allowed, excluded, notes)


def _read_boundary(
    plan: PrescriptionPlan, plane: LocalPlane, seen: Shapes, notes: list[str]
) -> tuple[Boundary, Features]:
    """Also the shapes that the files themselves call obstacles."""
    names = ", ".join(plan.boundary)
    files = [read_features(name, plan.folder) for name in plan.boundary]
    degrees, parts = join(files), []
    listed = zip(plan.boundary, files, _areas_in(files, plane, plan), strict=True)
    for number, (name, file, areas) in enumerate(listed):
        parts.append(areas._replace(feature=areas.feature * len(files) + number))
        if error_m := file.error_m.max():
            notes.append(f"{name} is in an old datum, so its edges may be {error_m:g} m off")
    boundary = choose_field(Areas._make(map(np.concatenate, zip(*parts, strict=True))), seen, names)

    ground, survey = boundary.ground, shapely.convex_hull(shapely.geometrycollections(seen))
    # A survey may cover part of a field, or several.
    if shapely.intersection(ground, survey).area < _MIN_OVERLAP * min(ground.area, survey.area):
        raise WeedscoutError(
            f"the boundary {names} does not hold the survey: {_whereabouts(degrees.shape, plane)}"
        )
    if np.ptp(shapely.get_coordinates(ground), axis=0).max() > MAX_FIELD_KM * 1000:
        raise WeedscoutError(
            f"the boundary {names} spans more than {MAX_FIELD_KM} km; give this field's alone"
        )
    if boundary.left_out:
        notes.append(f"left dry: {counted(boundary.left_out, 'unvisited field')} in {names}")
    obstacles = _in_plane(degrees.where(degrees.purpose == Purpose.OBSTACLE), plane)
    return boundary, obstacles.where(shapely.dwithin(ground.envelope, obstacles.shape, _NEAR_M))


def _read_no_spray(
    name: str, plan: PrescriptionPlan, plane: LocalPlane, ground: shapely.Geometry, notes: list[str]
) -> Features:
    """Those of its shapes that are near the field, in metres."""
    degrees = read_features(name, plan.folder)
    if not len(degrees.shape):
        raise WeedscoutError(f"the no-spray file {name} holds no shapes")
    features = _in_plane(degrees, plane)
    is_near = shapely.dwithin(ground.envelope, shapely.envelope(features.shape), _NEAR_M)
    # Passed over, a shape in the wrong place would have its pond sprayed.
    if not is_near.any():
        raise WeedscoutError(
            f"the no-spray file {name} has nothing within {_NEAR_M:.0f} m of the field: "
            + _whereabouts(degrees.shape, plane)
        )
    swapped = shapely.transform(degrees.shape[~is_near], lambda xy: plane.from_lon_lat(xy[:, ::-1]))
    if shapely.dwithin(ground.envelope, shapely.envelope(swapped), _NEAR_M).any():
        raise WeedscoutError(f"in a shape of {name}, longitude and latitude are swapped")
    if error_m := features.error_m.max():
        notes.append(f"{name} is in an old datum, so its zones are widened by {error_m:g} m")
    return features.where(is_near)


def _zones(
    features: Features, buffer_m: float, ground: shapely.Geometry, notes: list[str]
) -> shapely.Geometry:
    """Every shape with its buffer, and all that lines enclose alone or together."""
    dimensions = shapely.get_dimensions(features.shape)
    polygons, lines, points = (features.shape[dimensions == count] for count in (2, 1, 0))
    rings, paths = lines[is_closed(lines)], lines[~is_closed(lines)]
    areas, outlines = mended(polygons), shapely.get_exterior_ring(polygons)
    network = joined(paths)
    # A ring may close a path, as a pond's bank does for the reeds beside it.
    faces = enclosed_by(joined(np.r_[paths, rings]) if len(paths) and len(rings) else network)
    solid = shapely.union_all(
        [
            *areas,
            *insides(np.r_[rings, outlines[shapely.area(areas) == 0]]),
            *_smaller_than(_MAX_JOINED, ground, faces),
        ]
    )
    thin = np.r_[points, lines, outlines]
    if (
        not buffer_m
        and shapely.intersects(ground, shapely.difference(thin, solid.buffer(_STRAY_M))).any()
    ):
        raise WeedscoutError(
            "the no-spray zones or obstacles include points or open lines on the field, which "
            "have no width; give no_spray_buffer_m"
        )

    chains = np.r_[paths, network[~shapely.is_closed(network)]]
    bends = _smaller_than(_MAX_BEND, ground, insides(chains[is_closed(chains, _BEND_GAP)]))
    reach_m = _BUFFER_GAIN * buffer_m + features.error_m.max(initial=0)
    drawn = (
        shapely.union_all(shapely.buffer([solid, *thin], reach_m, quad_segs=16))
        if reach_m
        else solid
    )
    zones = shapely.union_all([drawn, *shapely.buffer(bends, reach_m, quad_segs=16)])
    if (added_m2 := ground.intersection(zones).area - ground.intersection(drawn).area) >= 1:
        notes.append(f"left dry: {added_m2:.0f} m2 that an open no-spray line nearly encloses")
    return zones


def _smaller_than(share: float, ground: shapely.Geometry, shapes: Shapes) -> Shapes:
    smaller: Shapes = shapes[
        shapely.area(shapely.intersection(shapes, ground)) < share * ground.area
    ]
    return smaller


def _in_plane(features: Features, plane: LocalPlane) -> Features:
    return features._replace(shape=shapely.transform(features.shape, plane.from_lon_lat))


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
