"""A lens: from CameraInfo, or the YAML file of ROS's camera_calibration or OpenCV's sample."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from weed_core.config.yaml_files import read_yaml

_IDENTITY = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
_FISHEYE_NAMES = ("equidistant", "fisheye", "kannala_brandt")
_OPENCV_NAMES = {
    "cameramatrix": "camera_matrix",
    **dict.fromkeys(("distcoeffs", "dist_coeffs"), "distortion_coefficients"),
}


@dataclass(frozen=True)
class Calibration:
    """Matrices are row by row, under their names in sensor_msgs/CameraInfo."""

    width: int
    height: int
    distortion_model: str
    d: list[float]
    k: list[float]
    r: list[float]
    p: list[float]


def readout_of(info: Any) -> tuple[int, ...]:
    """The left, top, width and height of the sensor's pixels that are read, and their binning."""
    if isinstance(info, Calibration):
        return 0, 0, info.width, info.height, 1, 1
    roi = info.roi
    width, height = roi.width or info.width, roi.height or info.height
    return roi.x_offset, roi.y_offset, width, height, info.binning_x or 1, info.binning_y or 1


def calibration_for(info: Any, size: tuple[int, int]) -> Calibration | None:
    """For frames of that size, as REP 104 reads a CameraInfo. None if it describes other frames.

    It cannot just be scaled to fit: a camera's other sizes may be cut from the sensor.
    """
    left, top, width, height, across, down = readout_of(info)
    if size == (info.width, info.height):  # some drivers have already allowed for their binning
        left, top, across, down = 0, 0, 1, 1
    elif max(abs(width / across - size[0]), abs(height / down - size[1])) >= 1:
        return None
    # Coordinates count from the middle of the first pixel.
    to_frame = np.array(
        [
            [1 / across, 0, (0.5 - left) / across - 0.5],
            [0, 1 / down, (0.5 - top) / down - 0.5],
            [0, 0, 1],
        ]
    )
    k, p = ((to_frame @ np.reshape(m, (3, len(m) // 3))).ravel().tolist() for m in (info.k, info.p))
    model, d = info.distortion_model, list(map(float, info.d))
    if model.lower() in _FISHEYE_NAMES and not any(d[4:]):
        model, d = "equidistant", d[:4]
    return Calibration(*size, model, d, k, list(map(float, info.r)), p)


def allow_for_rectifying(info: Any, image_topic: str) -> None:
    """Changes a CameraInfo to describe that topic's images, if their name says rectified."""
    name = image_topic.removesuffix("/compressed").rpartition("/")[2]
    if "rect" in name.split("_") and info.p[0] > 0:
        info.k = np.reshape(info.p, (3, 4))[:, :3].ravel()
        info.distortion_model, info.d = "plumb_bob", info.d[:0]


def read_calibration(name: str) -> Calibration:
    """`name` is a path, or the file:// URL that ROS camera drivers take."""
    path = Path(name.removeprefix("file://")).expanduser()
    return read_yaml(path, "calibration", _parse)


def _parse(document: object) -> Calibration:
    if not isinstance(document, dict):
        raise ValueError("it is not a camera calibration")
    fields = {str(key).lower(): value for key, value in document.items()}
    for opencvs, ours in _OPENCV_NAMES.items():
        if opencvs in fields:
            fields.setdefault(ours, fields[opencvs])
    if "distortion_model" not in fields:
        fields |= _opencv_distortion(fields)
    model = str(fields["distortion_model"]).lower()
    if model not in _COEFFICIENT_COUNTS:
        raise ValueError(f"distortion_model must be one of {', '.join(_COEFFICIENT_COUNTS)}")
    k = _matrix(fields, "camera_matrix", (9,))
    if min(k[0], k[4]) <= 0:
        raise ValueError("camera_matrix has no focal length")
    fields.setdefault("rectification_matrix", _IDENTITY)
    fields.setdefault("projection_matrix", [*k[:3], 0, *k[3:6], 0, *k[6:], 0])
    return Calibration(
        width=_size(fields, "image_width"),
        height=_size(fields, "image_height"),
        distortion_model=model,
        d=_matrix(fields, "distortion_coefficients", _COEFFICIENT_COUNTS[model]),
        k=k,
        r=_matrix(fields, "rectification_matrix", (9,)),
        p=_matrix(fields, "projection_matrix", (12,)),
    )


def _opencv_distortion(fields: dict[str, Any]) -> dict[str, Any]:
    """OpenCV names no model, and pads the coefficients with zeros."""
    d = _matrix(fields, "distortion_coefficients", (4, 5, 8, 12, 14))
    if any(d[8:]):
        raise ValueError("ROS has no thin-prism or tilted lens model: calibrate without them")
    model, count = ("rational_polynomial", 8) if any(d[5:]) else ("plumb_bob", 5)
    if fields.get("fisheye_model", "0") != "0":
        model = "equidistant"
    return {"distortion_model": model, "distortion_coefficients": d[:count]}


def _size(fields: dict[str, Any], name: str) -> int:
    size = _number(fields.get(name), name)
    if not (size.is_integer() and 0 < size <= 65535):
        raise ValueError(f"{name} must be a number of pixels, not {size:g}")
    return int(size)


def _matrix(fields: dict[str, Any], name: str, lengths: tuple[int, ...]) -> list[float]:
    entry = fields.get(name)
    values = entry.get("data") if isinstance(entry, dict) else entry
    if not isinstance(values, list) or len(values) not in lengths:
        raise ValueError(f"{name} needs data with {' or '.join(map(str, lengths))} numbers")
    return [_number(value, name) for value in values]


def _number(value: object, name: str) -> float:
    if value is None:
        raise ValueError(f"{name} is missing")
    try:
        number = float(str(value)) if isinstance(value, int | float | str) else math.nan
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{name} holds something that is not a number")
    return number
