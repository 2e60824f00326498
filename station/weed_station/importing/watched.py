"""A run's watch-listed plants, as alerts."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.runs.survey import Kind, Numbers, Survey, Texts
from weed_tools.export.field_map import FieldMap, Indices, are_watched

_TILES_TOGETHER_M = 8.0


class WatchedSighting(NamedTuple):
    kind: Kind
    number: int = 1  # of plants or tiles
    after_s: float = 0.0  # the run's start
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
    kinds = list(raw_counts(field.surveys[0]))
    return list(compress(kinds, are_watched(kinds, field.surveys)))


def sightings(field: FieldMap, kinds: list[Kind], after_s: Numbers) -> Iterator[WatchedSighting]:
    """`after_s` has a time for each of the field's plants."""
    for kind in kinds:
        yield from _tiles(field, kind) if field.of_tiles else _plants(field, kind, after_s)
        if count := field.unplaced[kind]:
            yield WatchedSighting(kind, count)


def _plants(field: FieldMap, kind: Kind, after_s: Numbers) -> Iterator[WatchedSighting]:
    plants, is_kind = field.plants, _is_kind(field.plants.label, field.plants.role, kind)
    degrees = field.to_degrees(plants.position[is_kind]).T if field.crs else ()
    for values in np.column_stack([after_s[is_kind], plants.score[is_kind], *degrees]).tolist():
        yield WatchedSighting(kind, 1, *values)


def _tiles(field: FieldMap, kind: Kind) -> Iterator[WatchedSighting]:
    """Tiles overlap, so those that lie together make one alert."""
    middles = field.positions[_is_kind(field.tiles.label, field.tiles.role, kind)]
    for first, count in zip(*_squares(middles, _TILES_TOGETHER_M), strict=True):
        degrees = field.to_degrees(middles[first]).tolist() if field.crs else ()
        yield WatchedSighting(kind, int(count), 0.0, None, *degrees)


def _is_kind(labels: Texts, roles: Texts, kind: Kind) -> NDArray[np.bool_]:
    is_kind: NDArray[np.bool_] = (labels == kind[0]) & (roles == kind[1])
    return is_kind


def _squares(metres: Numbers, side_m: float) -> tuple[Indices, Indices]:
    """For each square that has any of the points, the first one and how many."""
    _, firsts, counts = np.unique(metres // side_m, axis=0, return_index=True, return_counts=True)
    return firsts, counts
