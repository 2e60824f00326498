"""A run's photos, and their plants, which take each photo's position."""

import math
from collections import Counter
from typing import Any

import numpy as np

from weed_core.common.labels import as_unicode
from weed_core.mapping.records import PhotoRecord, PlantRecord
from weed_core.runs.survey import Kind, Photos, Plants


class PhotoReader:
    """Its methods raise TypeError or ValueError for a damaged record."""

    def __init__(self) -> None:
        self._photos: list[tuple[Any, ...]] = []
        self._plants: list[tuple[Any, ...]] = []
        self._places: dict[int, tuple[float, ...]] = {}  # by plant, until its own record comes

    def __len__(self) -> int:
        return len(self._photos)

    def add(self, record: PhotoRecord) -> None:
        latitude, longitude, sigma_m = map(float, record.fix or [math.nan] * 3)
        taken_s, area_m2 = np.array([record.taken, record.area_m2], float).tolist()
        counts: Counter[Kind] = Counter()
        cover: dict[Kind, float] = {}
        for label, role, count, share in record.kinds:
            counts[as_unicode(label), role] = int(count)
            cover[as_unicode(label), role] = float(share or 0)
        if record.fix:
            # Which way the photo faces is not known, so a plant may be anywhere in it.
            spread_m = math.hypot(sigma_m, math.sqrt((record.area_m2 or 0) / 6))
            self._places |= dict.fromkeys(record.ids, (longitude, latitude, spread_m, taken_s))
        where = (longitude, latitude), sigma_m, taken_s, area_m2
        texts = as_unicode(record.file), str(record.fault or "")
        self._photos.append((*texts, *where, counts, cover if record.has_cover else None))

    def place(self, plant: PlantRecord) -> bool:
        """Whether it is in a photo that has a position."""
        if not (place := self._places.pop(plant.id, None)):
            return False
        longitude, latitude, sigma_m, taken_s = place
        what = int(plant.id), taken_s, as_unicode(plant.label), plant.role, float(plant.score)
        self._plants.append((*what, (longitude, latitude), math.nan, sigma_m, 0.0))
        return True

    def photos(self) -> Photos:
        types = object, object, float, float, float, float, object, object
        return Photos(*_columns(self._photos, types)) if self._photos else Photos()

    def plants(self) -> Plants | None:
        types = np.int64, float, object, object, float, float, float, float, float
        return Plants(*_columns(self._plants, types)) if self._plants else None


def _columns(rows: list[tuple[Any, ...]], types: tuple[type, ...]) -> list[Any]:
    return [np.array(*pair) for pair in zip(zip(*rows, strict=True), types, strict=True)]
