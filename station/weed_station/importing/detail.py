"""A run folder, worked out in full before the database is locked for it."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.run_files import DETECTIONS_FILE, RUN_FILE, SURVEY_FILE
from weed_core.runs.folders import run_id
from weed_core.runs.reading import read_survey
from weed_core.runs.survey import Survey
from weed_station.importing.layout import kind_number, lay_out, origin_of
from weed_station.importing.watched import raw_counts, sightings, watched_kinds
from weed_station.schema import SENSORS
from weed_tools.export.merging import merge

_SENSOR_COLUMNS = dict(zip(("temperature", "humidity", "illuminance"), SENSORS, strict=True))
# Stamps this far from the run's start are by another clock: a bag's, or a video's.
_EARLIEST_S, _LATEST_S = -60, 7 * 86400
_YEAR_2001_S = 1e9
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
        self.blocks = list(lay_out(self.field, self.origin)) if self.origin else []

        counts, watched = raw_counts(survey), watched_kinds(self.field)
        self.found, self.watched = counts.total(), sum(counts[kind] for kind in watched)
        self._sightings = list(sightings(self.field, watched))
        kinds = dict.fromkeys([*self.field.kinds, *watched])
        self.kinds = {kind: kind_number(index) for index, kind in enumerate(kinds)}

        series = (points[:, 0] for points in survey.sensors.values())
        stamps = np.concatenate([survey.plants.stamp, *series])
        started_s = survey.started_s or time.time()
        first, last = (stamps.min(), stamps.max()) if len(stamps) else (started_s, started_s)
        is_own_clock = _EARLIEST_S <= first - started_s <= _LATEST_S
        self._start_stamp = float(started_s if is_own_clock else first)
        self.started_s = self._start_stamp if self._start_stamp > _YEAR_2001_S else started_s
        self.length_s = float(last - self._start_stamp)

    def plants(self, started_s: float) -> tuple[list[str], Rows]:
        field, plants = self.field, self.field.plants
        places = field.to_degrees(plants.position) if field.crs else plants.position
        columns = {
            "run": np.full(len(plants.id), self.run),
            "id": plants.id,
            "kind": np.array(list(self.kinds.values()))[field.kind_indices[: len(plants.id)]],
            "time_s": plants.stamp - self._start_stamp + started_s,
            "longitude" if field.crs else "x_m": places[:, 0],
            "latitude" if field.crs else "y_m": places[:, 1],
            "score": plants.score,
            "size_m": plants.size_m,
            "uncertainty_m": plants.uncertainty_m,
        }
        return list(columns), _rows(list(columns.values()))

    def alerts(self, started_s: float) -> tuple[list[str], Rows]:
        def rows() -> Rows:
            for index, (kind, count, stamp, *rest) in enumerate(self._sightings):
                time_s = started_s + (0 if stamp is None else stamp - self._start_stamp)
                yield self.run, -1 - index, self.kinds[kind], count, time_s, *rest

        names = ["run", "number", "kind", "count", "time_s", "score", "longitude", "latitude"]
        return names, rows()

    def readings(self, started_s: float, robot: int | None) -> tuple[list[str], Rows]:
        return ["robot", "run", "sensor", "time_s", "value"], (
            (robot, self.run, column, stamp - self._start_stamp + started_s, value)
            for sensor, column in _SENSOR_COLUMNS.items()
            for stamp, value in self.survey.sensors.get(sensor, np.empty((0, 2))).tolist()
            if math.isfinite(stamp + value)
        )


def _rows(columns: list[NDArray[Any]]) -> Rows:
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        yield from zip(
            *(part[start : start + _ROWS_AT_ONCE].tolist() for part in columns), strict=True
        )
