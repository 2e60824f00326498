"""Surveys made by hand. Places are metres east and north of an origin."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from pyproj import Proj

from weed_core.runs.survey import Cover, Plants, Survey, Tiles, Views

GERMANY, ARGENTINA, ANTIMERIDIAN = (9.93, 52.14), (-60.52, -33.71), (179.99995, -16.8)
FAT_HEN, MAIZE, UNKNOWN = ("Fat Hen", "weed"), ("Maize", "crop"), ("unknown", "unknown")
SUSPECTED_RAGWEED = ("Ragweed", "suspected")
VIEW_M = (0.6, 1.0)  # along the travel, and across it
STEP_M = 0.15
START_STAMP = 1_780_000_000.0


def degrees(places, origin=GERMANY):
    """Longitude and latitude, by another projection than the one that maps use."""
    places = np.asarray(places, float)
    around = Proj(proj="aeqd", lon_0=origin[0], lat_0=origin[1], ellps="WGS84")
    x, y = places.reshape(-1, 2).T.copy()
    return np.column_stack(around(x, y, inverse=True)).reshape(places.shape)


def drive(*passes):
    """The views along straight passes, each (from, to). Nothing is seen between two passes."""
    box = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * VIEW_M / 2
    corners, travel_m, follows = [np.empty((0, 4, 2))], [np.empty(0)], [np.empty(0, bool)]
    travelled_m, at = 0.0, None
    for start, end in np.array(passes, float):
        length_m = np.linalg.norm(end - start)
        x, y = (end - start) / length_m
        along_m = np.linspace(0, length_m, int(np.ceil(length_m / STEP_M)) + 1)
        travelled_m += 0 if at is None else np.linalg.norm(start - at)
        corners.append((start + along_m[:, None] * (x, y))[:, None] + box @ [[x, y], [-y, x]])
        travel_m.append(travelled_m + along_m)
        follows.append(along_m > 0)
        travelled_m, at = travelled_m + length_m, end
    return Views(*map(np.concatenate, (corners, travel_m, follows)))


def rows(count, length_m, spacing_m=1.0):
    """The passes of a serpentine that sees from (0, 0) to (length_m, count * spacing_m)."""
    ends = (VIEW_M[0] / 2, length_m - VIEW_M[0] / 2)
    return [
        [(x, (row + 0.5) * spacing_m) for x in (ends[::-1] if row % 2 else ends)]
        for row in range(count)
    ]


def survey(
    passes=(),
    plants=(),
    tiles=(),
    origin=GERMANY,
    name="run",
    start_s=0.0,
    unplaced=(),
    unplaced_tiles=(),
    watch="",
    sensors=None,
    notes=(),
):
    """Each pass reports those of `plants`, (x, y, kind), that it goes over.

    `tiles` are (x, y, kind) too, half a metre wide. With no `origin` the run had no GNSS.
    """
    views = drive(*passes)
    places = np.array([plant[:2] for plant in plants], float).reshape(-1, 2)
    found, travel_m = [np.empty(0, int)], [np.empty(0)]
    for (start, end), start_m in zip(
        np.array(passes, float), views.travel_m[~views.follows], strict=True
    ):
        length_m = np.linalg.norm(end - start)
        x, y = (end - start) / length_m
        along, across = ((places - start) @ [[x, -y], [y, x]]).T
        is_along = abs(along - length_m / 2) < (length_m + VIEW_M[0]) / 2
        passed = np.flatnonzero(is_along & (abs(across) < VIEW_M[1] / 2))
        found.append(passed[np.argsort(along[passed])])
        travel_m.append(start_m + along[found[-1]].clip(0, length_m))
    found, travel_m = np.concatenate(found), np.concatenate(travel_m)

    def place(points):
        return points if origin is None else degrees(points, origin)

    def names(things):
        return np.array([thing[2] for thing in things], object).reshape(-1, 2)

    middles = np.array([tile[:2] for tile in tiles], float).reshape(-1, 1, 2)
    tile_corners = middles + np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) / 4
    return Survey(
        folder=Path(name),
        description={
            "format_version": 1,
            "started": f"{np.datetime64(int(START_STAMP + start_s), 's')}+00:00",
            "source": "simulated",
            "model_sha256": "0" * 64,
            "configuration": {"model": "seedlings", "crop": "", "watch": watch},
            "changes": [],
        },
        on_earth=origin is not None,
        plants=Plants(
            np.arange(len(found)),
            START_STAMP + start_s + travel_m,
            *names(plants)[found].T,
            np.full(len(found), 0.9),
            place(places[found]),
            np.full(len(found), 0.08),
            np.full(len(found), 0.03),
            travel_m,
        ),
        unplaced=Counter(dict(unplaced)),
        views=views._replace(corners=place(views.corners)),
        tiles=Tiles(place(tile_corners), *names(tiles).T),
        unplaced_tiles=Counter(dict(unplaced_tiles)),
        path=place(views.corners.mean(axis=1)),
        timeline=np.c_[START_STAMP + start_s + views.travel_m, views.travel_m, 10 * views.travel_m],
        sensors=sensors or {},
        notes=list(notes),
    )


def covered(run, mats, origin=GERMANY, size_m=(12, 8)):
    """With cover measured from (0, 0) to `size_m`: each of `mats`, (shape, kind), and else soil."""
    places = np.mgrid[0.125 : size_m[0] : 0.25, 0.125 : size_m[1] : 0.25].reshape(2, -1).T
    kinds = np.full((len(places), 2), "soil", object)
    for shape, kind in mats:
        kinds[shapely.contains_xy(shape, places)] = kind
    on_earth = places if origin is None else degrees(places, origin)
    zeros = np.zeros(len(places))
    return replace(run, cover=Cover(*kinds.T, zeros + 0.25**2, on_earth, zeros, zeros))


def scatter(count, width_m, height_m, kinds=(FAT_HEN,), seed=0):
    """Plants at random, from (0, 0) to (width_m, height_m)."""
    places = np.random.default_rng(seed).uniform(0, (width_m, height_m), (count, 2)).tolist()
    return [(x, y, kinds[index % len(kinds)]) for index, (x, y) in enumerate(places)]


def lopsided_field(origin=GERMANY, **more):
    """An L, which no mirror or turn maps onto itself: 12 m by 3 m, and 3 m by 5 m on its west end.

    Forty fat hen stand at its east end, from (9, 0) to (11, 2), and a row of maize along y = 2.5.
    """
    arm = [[(x, y + 3) for x, y in ends] for ends in rows(5, 3)]
    plants = [(x + 9, y, kind) for x, y, kind in scatter(40, 2, 2)]
    plants += [(x + 0.5, 2.5, MAIZE) for x in range(12)]
    plants += [(1.5, 7.5, SUSPECTED_RAGWEED), (5.5, 0.5, UNKNOWN), (0.5, 4.5, UNKNOWN)]
    return survey([*rows(3, 12), *arm], plants, origin=origin, **more)
