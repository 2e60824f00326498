"""A CSV file of the plants that really stand where a bag was recorded."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import read_number, read_rows
from weed_core.runs.survey import Numbers

_TITLES = {
    "label": ("label", "species", "class"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "x": ("x", "xm"),
    "y": ("y", "ym"),
    "stamp": ("stamp",),
}
_LIMITS = {"latitude": 90, "longitude": 360, "stamp": 1e11}


class Truth(NamedTuple):
    """A column that the file lacks is None."""

    labels: list[str]
    degrees: Numbers | None  # (n, 2): longitude and latitude
    metres: Numbers | None  # (n, 2), in the odometry's frame
    stamps: Numbers | None  # (n, 1): when each came into view


def read_truth(path: Path) -> Truth:
    rows = list(read_rows(path, _TITLES, ["label"], "the columns label, latitude and longitude"))
    if not rows:
        raise WeedscoutError(f"{path} lists no plants")
    if line := next((line for line, row in rows if not row["label"]), None):
        raise WeedscoutError(f"line {line} of {path} has no label")

    def columns(*names: str) -> Numbers | None:
        missing = [name for name in names if name not in rows[0][1]]
        if len(missing) == len(names):
            return None
        if missing:
            raise WeedscoutError(f"{path} lacks the column {missing[0]}")
        return np.array([[_number(path, line, n, row[n]) for n in names] for line, row in rows])

    labels = [row["label"] for _, row in rows]
    return Truth(labels, columns("longitude", "latitude"), columns("x", "y"), columns("stamp"))


def _number(path: Path, line: int, column: str, text: str) -> float:
    return read_number(path, line, column, text, _LIMITS.get(column, math.inf))
