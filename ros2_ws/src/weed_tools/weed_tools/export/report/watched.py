"""The plants of watched species, sure or suspected, numbered for a walk to them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import BadImageError
from weed_core.common.roles import SUSPECTED
from weed_core.runs.reading import suspect_photos
from weed_tools.export.field_map import FieldMap, Indices, are_watched
from weed_tools.export.gpx import in_turns
from weed_tools.export.report.examples import photo_url

MAX_LISTED = 500


class WatchedPlant(NamedTuple):
    label: str
    is_suspected: bool
    position: list[float]  # longitude and latitude, or x and y
    score: float  # these two are NaN for a tile
    uncertainty_m: float
    photo_url: str  # empty if the run has none of it


class UnplacedPhoto(NamedTuple):
    name: str  # the run's, and the file's: the label, the frame and the plant's id
    url: str


def choose_watched(field: FieldMap) -> Indices:
    """Into the field's positions, in the order in which they were passed."""
    return np.sort(in_turns(field, set(np.flatnonzero(field.is_watched).tolist()))[:MAX_LISTED])


def describe_watched(field: FieldMap, chosen: Indices) -> list[WatchedPlant]:
    photos = [suspect_photos(run.folder) for run in field.surveys]
    positions = field.to_degrees(field.positions[chosen]) if field.crs else field.positions[chosen]
    plants = []
    for index, position in zip(chosen.tolist(), positions.tolist(), strict=True):
        label, role = field.kinds[field.kind_indices[index]]
        score, uncertainty_m, url = np.nan, np.nan, ""
        if not field.of_tiles:
            score, uncertainty_m = field.plants.score[index], field.plants.uncertainty_m[index]
            if photo := photos[field.plant_runs[index]].get(field.plants.id[index]):
                with suppress(BadImageError):
                    url = photo_url(photo)
        plants.append(WatchedPlant(label, role == SUSPECTED, position, score, uncertainty_m, url))
    return plants


def unplaced_photos(field: FieldMap, listed: int) -> list[UnplacedPhoto]:
    """Of the watched plants that have no position, in the room that the `listed` ones leave."""
    found: list[UnplacedPhoto] = []
    if field.of_tiles or field.of_photos:
        return found
    for run in field.surveys:
        # Beside runs with GNSS, one without it is only counted.
        is_mapped = run.on_earth or not field.crs
        if is_mapped and not are_watched(run.unplaced, field.surveys).any():
            continue
        placed = set(run.plants.id.tolist() if is_mapped else ())
        for plant, photo in suspect_photos(run.folder).items():
            if plant not in placed and listed + len(found) < MAX_LISTED:
                name = f"{run.folder.name}: {photo.stem}"
                with suppress(BadImageError):
                    found.append(UnplacedPhoto(name, photo_url(photo)))
    return found
