"""CWFID's YAML: under `annotation`, each plant's `points` as lists of `x` and `y`."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from weed_core.common.errors import BadImageError
from weed_tools.datasets.frames import TrueBoxes


def read_polygons(path: Path, width: int, height: int) -> TrueBoxes:
    try:
        plants = yaml.load(path.read_bytes(), yaml.BaseLoader)["annotation"]
        boxes = [_box(plant["points"], width, height) for plant in _listed(plants)]
    except KeyError as error:
        raise BadImageError(f"cannot use the polygons in {path}: no entry {error}") from error
    except TypeError as error:
        raise BadImageError(
            f"cannot use the polygons in {path}: expected annotation, a list of points with x and y"
        ) from error
    except (OSError, ValueError, yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise BadImageError(f"cannot use the polygons in {path}: {cause}") from error
    return np.array(boxes, np.float64).reshape(-1, 4)


def _listed(value: Any) -> list[Any]:
    """CWFID writes a list of one without its brackets."""
    if isinstance(value, list):
        return value
    return [] if value in ("", "null", "~") else [value]


def _box(points: Any, width: int, height: int) -> list[float]:
    xs, ys = ([float(value) for value in _listed(points[axis])] for axis in "xy")
    if not xs or len(xs) != len(ys) or not np.isfinite([xs, ys]).all():
        raise ValueError("a polygon needs a number in y for each number in x")
    left, right = max(0, min(xs)), min(width, max(xs))
    top, bottom = max(0, min(ys)), min(height, max(ys))
    if left > right or top > bottom:
        raise ValueError(f"a polygon lies outside the {width}x{height} photo")
    return [left, top, right - left, bottom - top]
