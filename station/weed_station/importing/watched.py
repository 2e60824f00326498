"""A run's watch-listed plants, as alerts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.common.labels import fold_label
from weed_core.common.roles import SUSPECTED
from weed_core.runs.folders import watched_labels
from weed_core.runs.survey import Kind, Numbers, Plants, Survey, Texts
from weed_tools.export.field_map import FieldMap, Indices

_SAME_PLANT_M = 1.0
_TILES_TOGETHER_M = 8.0


class WatchedSighting(NamedTuple):
    kind: Kind
    number: int = 1  # of plants or tiles
    stamp: float | None = None
    score: float | None = None
    longitude: float | None = None
    latitude: float | None = None


def raw_counts(survey: Survey) -> Counter[Kind]:
    """With every second pass, so the radio cannot have told of more."""
    counts = survey.unplaced + survey.unplaced_tiles
    for placed in (survey.plants, survey.tiles):
        counts.update(zip(placed.label.tolist(), placed.role.tolist(), strict=True))
    return counts


def watched_kinds(field: FieldMap) -> list[Kind]:
    labels = watched_labels([field.surveys[0].description])
    kinds = raw_counts(field.surveys[0])
    return [kind for kind in kinds if kind[1] == SUSPECTED or fold_label(kind[0]) in labels]


def sightings(field: FieldMap, kinds: list[Kind]) -> Iterator[WatchedSighting]:
    for kind in kinds:
        yield from _tiles(field, kind) if field.of_tiles else _plants(field, kind)
        if count := field.unplaced[kind]:
            yield WatchedSighting(kind, count)


def _plants(field: FieldMap, kind: Kind) -> Iterator[WatchedSighting]:
    """The map leaves a second pass out, but a plant that only it saw still needs a visit."""
    plants = field.surveys[0].plants
    plants = Plants._make(column[_is_kind(plants.label, plants.role, kind)] for column in plants)
    metres = plants.position if field.crs is None else field.from_degrees(plants.position)
    is_wanted = np.isin(plants.id, field.plants.id)
    if len(again := np.flatnonzero(~is_wanted)):
        same_label = np.flatnonzero(field.plants.label == kind[0])
        mapped = shapely.STRtree(shapely.points(field.plants.position[same_label]))
        near, _ = mapped.query_nearest(shapely.points(metres[again]), _SAME_PLANT_M)
        missed = np.delete(again, near)
        is_wanted[missed[_squares(metres[missed], _SAME_PLANT_M)[0]]] = True
    columns = [plants.stamp, plants.score, *(plants.position.T if field.crs else ())]
    for values in np.column_stack(columns)[is_wanted].tolist():
        yield WatchedSighting(kind, 1, *values)


def _tiles(field: FieldMap, kind: Kind) -> Iterator[WatchedSighting]:
    """Tiles overlap, so those that lie together make one alert."""
    middles = field.positions[_is_kind(field.tiles.label, field.tiles.role, kind)]
    for first, count in zip(*_squares(middles, _TILES_TOGETHER_M), strict=True):
        degrees = field.to_degrees(middles[first]).tolist() if field.crs else ()
        yield WatchedSighting(kind, int(count), None, None, *degrees)


def _is_kind(labels: Texts, roles: Texts, kind: Kind) -> NDArray[np.bool_]:
    is_kind: NDArray[np.bool_] = (labels == kind[0]) & (roles == kind[1])
    return is_kind


def _squares(metres: Numbers, side_m: float) -> tuple[Indices, Indices]:
    """For each square that has any of the points, the first one and how many."""
    _, firsts, counts = np.unique(metres // side_m, axis=0, return_index=True, return_counts=True)
    return firsts, counts
