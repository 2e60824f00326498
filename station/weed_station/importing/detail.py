"""A run folder, worked out in full before the database is locked for it."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.run_files import DETECTIONS_FILE, RUN_FILE, SURVEY_FILE
from weed_core.runs.folders import run_id, watched_labels
from weed_core.runs.reading import read_survey
from weed_core.runs.survey import Survey
from weed_station.importing.layout import LEAF_KINDS, kind_number, lay_out, origin_of
from weed_station.importing.watched import raw_counts, sightings, watched_kinds
from weed_station.outlines import Outline
from weed_station.schema import SENSORS
from weed_tools.export.merging import merge

_SENSOR_COLUMNS = dict(zip(("temperature", "humidity", "illuminance"), SENSORS, strict=True))
_ROWS_AT_ONCE = 50_000

Rows = Iterator[tuple[Any, ...]]


def read_detail(folder: Path) -> "Detail":
    journals = (folder / name for name in (SURVEY_FILE, DETECTIONS_FILE))
    size = next((path.stat().st_size for path in journals if path.is_file()), 0)
    return Detail(read_survey(folder), size)


class Detail:
    """`size` tells a longer copy of a run from a shorter one."""

    def __init__(self, survey: Survey, size: int) -> None:
        if not survey.description:
            raise WeedscoutError(
                f"{survey.folder} has no readable {RUN_FILE}, so nothing says which run it is"
            )
        self.survey, self.size, self.run = survey, size, run_id(survey.description)
        self.field = merge([survey])
        self.origin = origin_of(self.field)
        counts, watched = raw_counts(survey), watched_kinds(self.field)
        self.found, self.watched = counts.total(), sum(counts[kind] for kind in watched)
        kinds = dict.fromkeys(
            [*self.field.kinds, *watched, *(LEAF_KINDS if self.field.has_cover else ())]
        )
        self.kinds = {kind: kind_number(index) for index, kind in enumerate(kinds)}
        self.blocks = list(lay_out(self.field, self.origin, self.kinds)) if self.origin else []

        self._dates = dates = self.field.dates[0]
        self.started_s, self.scanned_s = dates.started_s or time.time(), dates.scanned_s
        self.length_s = dates.ended_s - dates.started_s
        # The map keeps some of the survey's plants, and a stamp finds each again.
        order = np.argsort(survey.plants.stamp)
        places = order[np.searchsorted(survey.plants.stamp[order], self.field.plants.stamp)]
        self._plant_after_s = dates.plant_times_s[places] - dates.started_s
        self._sightings = list(sightings(self.field, watched, self._plant_after_s))

    def outline(self) -> Outline:
        field, count = self.field, len(self.field.positions)
        return Outline(
            shapely.transform(field.seen, field.to_degrees),
            np.array(list(watched_labels([self.survey.description])), object),
            np.arange(count) if field.of_tiles else field.plants.id,
            kind_number(0) - field.kind_indices,
            field.to_degrees(field.positions),
            np.zeros(count) if field.of_tiles else field.plants.uncertainty_m,
        )

    def plants(self, started_s: float) -> tuple[list[str], Rows]:
        field, plants = self.field, self.field.plants
        places = field.to_degrees(plants.position) if field.crs else plants.position
        columns = {
            "run": np.full(len(plants.id), self.run),
            "id": plants.id,
            "kind": np.array(list(self.kinds.values()))[field.kind_indices[: len(plants.id)]],
            "time_s": started_s + self._plant_after_s,
            "longitude" if field.crs else "x_m": places[:, 0],
            "latitude" if field.crs else "y_m": places[:, 1],
            "score": plants.score,
            "size_m": plants.size_m,
            "uncertainty_m": plants.uncertainty_m,
        }
        return list(columns), _rows(list(columns.values()))

    def alerts(self, started_s: float) -> tuple[list[str], Rows]:
        def rows() -> Rows:
            for index, (kind, count, after_s, *rest) in enumerate(self._sightings):
                yield self.run, -1 - index, self.kinds[kind], count, started_s + after_s, *rest

        names = ["run", "number", "kind", "count", "time_s", "score", "longitude", "latitude"]
        return names, rows()

    def readings(self, started_s: float, robot: int | None) -> tuple[list[str], Rows]:
        return ["robot", "run", "sensor", "time_s", "value"], (
            (robot, self.run, column, time_s - self._dates.started_s + started_s, value)
            for sensor, column in _SENSOR_COLUMNS.items()
            for time_s, value in self._dates.readings.get(sensor, np.empty((0, 2))).tolist()
            if math.isfinite(time_s + value)
        )


def _rows(columns: list[NDArray[Any]]) -> Rows:
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        yield from zip(
            *(part[start : start + _ROWS_AT_ONCE].tolist() for part in columns), strict=True
        )
