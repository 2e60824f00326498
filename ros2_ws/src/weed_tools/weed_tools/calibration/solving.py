"""From the board's corners in photos to a lens and a mounting, or to the reason why not."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.mounting import Mounting
from weed_tools.calibration.corners import Corners
from weed_tools.calibration.fitting import Fit, fit, mounting_from, normals
from weed_tools.calibration.lens import USUAL_DISTORTION, Lens

Photos = Mapping[Path, Corners]

MAX_HEIGHT_ERROR, MAX_TILT_ERROR_DEG = 0.01, 0.5
_SIGMAS = 2
_MIN_TILTED, _MIN_TILT_DEG = 6, 15
_MIN_REACH = 0.7  # of the way from the frame's middle to its corners
# As shares of the frame's longer side: 0.8 and 1.5 px in 1280. Between them a photo is left out
# if its error is so many times the usual one.
_FINE_ERROR, _MAX_ERROR, _ODD_ERRORS = 0.0006, 0.0012, 4
_HOLD_IT = "hold the board at 20 to 45 degrees to the ground, leaning a different way each time"


class Placing(NamedTuple):
    """The board in the first flat photo."""

    square_m: float
    forward_m: float
    left_m: float
    thickness_m: float


class Solution(NamedTuple):
    lens: Lens
    mounting: Mounting
    height_error: float  # as a share, at two sigmas like the next
    tilt_error_deg: float
    error_px: float
    photos: int


def solve(
    flat: Photos,
    tilted: Photos,
    lens: Lens | tuple[int, int],
    placing: Placing,
    warn: Callable[[str], None],
) -> Solution:
    """`lens` is a known one, or else the photos' size."""
    first, photos, is_known = next(iter(flat)), {**flat, **tilted}, isinstance(lens, Lens)
    if not isinstance(lens, Lens):
        _refuse_few_tilted(len(tilted))
        lens = _first_lens(list(photos.values()), lens)

    def weed_out(lens: Lens, shares_plane: bool, fault: str, remedy: str) -> Fit:
        """The worst photo goes first, since it spoils the others' fit too."""
        suspects = [path for path in photos if path in flat or not shares_plane]
        allowance = (len(suspects) - 1) // 2
        while True:
            sharing = len(photos.keys() & flat) if shares_plane else 0
            result = fit(list(photos.values()), lens, is_known, sharing)
            errors_px, lens = result.errors_px[: sharing or None], result.lens
            limits_px = max(lens.size) * np.array([_FINE_ERROR, _MAX_ERROR])
            if errors_px.max() <= np.clip(_ODD_ERRORS * np.median(errors_px), *limits_px):
                return result
            worst = list(photos)[errors_px.argmax()]
            problem = f"{worst} is {errors_px.max():.1f} px off: {fault}"
            if worst == first or not allowance:
                raise WeedscoutError(f"{problem}; {remedy}")
            warn(f"{problem}, so it is left out")
            del photos[worst]
            allowance -= 1

    or_lens = ", or --lens is not this camera's" if is_known else ""
    fault = f"the board is bent or blurred{or_lens}"
    lens = weed_out(lens, False, fault, "stick it to something stiff, and hold it still").lens
    fault = f"the board is not in the plane of the other flat photos{or_lens}"
    result = weed_out(lens, True, fault, "take them again on a level floor, with the robot still")
    if not is_known:
        _check_lens(result, list(photos.values()))
    return _judged(result, placing, is_known)


def _first_lens(photos: list[Corners], size: tuple[int, int]) -> Lens:
    fits = []
    for model in USUAL_DISTORTION:
        # Poses start anew, as a wrong lens can make a board seem to lean the other way.
        rough = fit(photos, Lens.guess(size, model), False)
        fits.append(fit(photos, rough.lens, False))
    return min(fits, key=lambda f: (not f.lens.fills_the_frame, np.median(f.errors_px))).lens


def _refuse_few_tilted(count: int) -> None:
    if count < _MIN_TILTED:
        raise WeedscoutError(
            f"{count} photos show the board tilted, and {_MIN_TILTED} are needed to tell the focal "
            f"length from the height: {_HOLD_IT}; or give --lens"
        )


def _check_lens(result: Fit, photos: list[Corners]) -> None:
    leanings = normals(result.poses) @ normals(result.poses[0])
    _refuse_few_tilted(int((leanings < math.cos(math.radians(_MIN_TILT_DEG))).sum()))
    half = np.divide(result.lens.size, 2)
    reach = max(np.linalg.norm(photo.pixels - half, axis=1).max() for photo in photos)
    if reach < _MIN_REACH * np.linalg.norm(half) or not result.lens.fills_the_frame:
        raise WeedscoutError(
            "the lens is not determined in the frame's corners: add tilted photos with the board "
            "in each corner, partly out of view"
        )


def _judged(result: Fit, placing: Placing, is_lens_known: bool) -> Solution:
    pose, (about_right, about_down, distance) = result.poses[0], _SIGMAS * result.plane_sigmas
    height_error = abs(distance / pose[2])
    tilt_error_deg = math.degrees(math.hypot(about_right * math.cos(pose[1]), about_down))
    if not (height_error <= MAX_HEIGHT_ERROR and tilt_error_deg <= MAX_TILT_ERROR_DEG):
        more = "" if is_lens_known else f", and tilted ones nearer the lens ({_HOLD_IT})"
        raise WeedscoutError(
            f"the height may be {height_error:.1%} off and the tilt {tilt_error_deg:.2f} degrees, "
            f"where {MAX_HEIGHT_ERROR:.0%} and {MAX_TILT_ERROR_DEG} are allowed: add flat photos "
            f"with the board in other parts of the view{more}, or print a larger board"
        )
    mounting = mounting_from(pose, placing.square_m, placing[1:])
    error_px = math.sqrt(np.mean(result.errors_px**2))
    return Solution(
        result.lens, mounting, height_error, tilt_error_deg, error_px, len(result.poses)
    )
