"""How fast the robot may drive before plants are missed or counted twice."""

import math
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.ground import GroundProjector, as_pairs

# From frame to frame, as a share of the frame's shorter side. Each plant gets three looks.
_MAX_SHIFT = 1 / 3
# The tracker expects all plants to move alike, but near ground moves faster than far ground.
_MAX_MISFIT = 0.045
_MAX_SMEAR = 0.003  # of the frame's longer side; at 0.01, thin leaves vanish into the soil
_SAMPLES = 9


class CameraCoverage(NamedTuple):
    area_m2: float
    stride_m: float  # the furthest that the robot may move from one frame to the next
    is_slanted: bool  # perspective or distortion sets the stride, not the view's length
    smear_m: float  # the furthest during an exposure


def view_of(ground: GroundProjector) -> CameraCoverage:
    size = ground.end_px - ground.start_px
    along = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    pixels = ground.start_px + np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2) * size
    pixels = pixels[ground.shows(ground.project(pixels))]
    if not len(pixels):
        raise WeedscoutError("the camera sees hardly any ground: check camera_pitch_deg")
    steps_m = [as_pairs(ground.project(pixels + px) - ground.project(pixels)) for px in np.eye(2)]
    # How far each part of the picture moves for a metre of driving, in pixels.
    flow = np.linalg.inv(np.stack(steps_m, axis=-1))[..., 0]
    pace = np.linalg.norm(flow, axis=1)
    side_m = float(size.max() / pace.max())  # the frame's longer side, on the nearest ground
    misfit = float((np.linalg.norm(flow - np.median(flow, axis=0), axis=1) / pace).max())
    by_overlap_m = _MAX_SHIFT * float(size.min() / pace.max())
    by_slant_m = _MAX_MISFIT * side_m / max(misfit, 1e-9)
    area_m2 = float((ground.outline.conj() * np.roll(ground.outline, -1)).imag.sum()) / 2
    stride_m = min(by_overlap_m, by_slant_m)
    return CameraCoverage(area_m2, stride_m, by_slant_m < by_overlap_m, _MAX_SMEAR * side_m)


def speed_limits(
    view: CameraCoverage, camera_fps: float, frame_s: float, exposure_s: float
) -> dict[str, float]:
    """In metres a second, by cause. `frame_s` is the time that a slow frame takes to process."""
    # A frame that takes longer than the camera's interval costs a whole number of them.
    intervals = math.ceil(frame_s * camera_fps)
    return {
        "frame_rate": view.stride_m * camera_fps,
        "processing": view.stride_m * (camera_fps / intervals if intervals > 1 else 1 / frame_s),
        "blur": view.smear_m / exposure_s,
    }
