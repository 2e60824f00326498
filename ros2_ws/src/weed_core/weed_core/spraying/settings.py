"""The sprayer's parameters, and the boom that they describe."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.config.settings import setting

NO_VALVES, TOPIC_VALVES, BOARD_VALVES = "none", "topic", "board"
MAX_NOZZLES, MAX_DELAY_S = 64, 0.5
_PLACES_M, _WIDTHS_M, _DELAYS_S = (-20.0, 20.0), (0.01, 2.0), (0.0, MAX_DELAY_S)
_SAME_PLACE_M = 0.001


@dataclass(frozen=True)
class SprayerSettings:
    valves: str = setting(
        NO_VALVES,
        "What drives the valves; none leaves the sprayer out.",
        choices=(NO_VALVES, TOPIC_VALVES, BOARD_VALVES),
    )
    valve_port: str = setting("", "The board's USB port, best one under /dev/serial/by-id.")
    dry_run: bool = setting(False, "Decide and record, but open no valve.")
    nozzles_left_m: str = setting("", "Each nozzle to the left of base_link, with commas.")
    nozzles_forward_m: str = setting("", "The nozzles ahead of base_link: one number, or one each.")
    nozzle_widths_m: str = setting("", "The strip that a nozzle wets: one number, or one each.")
    nozzle_flow_l_min: float = setting(0.0, "Of one open nozzle; 0 is unknown.", (0.0, 100.0))
    open_delay_s: float = setting(0.05, "From switching on until liquid lands.", _DELAYS_S)
    close_delay_s: float = setting(0.05, "From switching off until none lands.", _DELAYS_S)
    min_pulse_s: float = setting(0.01, "The shortest pulse that opens a valve.", (0.002, 0.2))
    weed_margin_m: float = setting(0.02, "Sprayed around each weed.", (0.0, 0.5))
    crop_buffer_m: float = setting(0.03, "Kept dry around crop and unknown plants.", (0.0, 0.5))
    spray_species: str = setting("", "The only weeds to spray, with commas; empty is all.")
    min_weed_size_m: float = setting(0.0, "Narrower weeds are not sprayed.", (0.0, 10.0))
    max_weed_size_m: float = setting(100.0, "Wider weeds are not sprayed.", (0.0, 100.0))
    spray_area: str = setting("", "A file from `weedscout sprayer area`; empty is anywhere.")
    top_speed_m_s: float = setting(1.0, "The speed that the geometry must allow.", (0.05, 5.0))
    min_speed_m_s: float = setting(0.1, "A slower nozzle stays closed.", (0.02, 2.0))
    max_frame_age_s: float = setting(0.3, "Valves close when no frame is newer.", (0.05, 2.0))
    max_odometry_age_s: float = setting(0.2, "Valves close when no pose is newer.", (0.02, 0.5))
    max_fix_age_s: float = setting(1.2, "Likewise for GNSS fixes, with spray_area.", (0.1, 3.0))


class Boom(NamedTuple):
    """Each nozzle wets a line across the way."""

    nozzles: NDArray[np.complex128]  # their middles, forward and to the left of the robot
    widths_m: NDArray[np.float64]

    @property
    def ends(self) -> NDArray[np.complex128]:
        """[nozzle, right or left]"""
        return np.asarray(self.nozzles[:, None] + 1j * np.outer(self.widths_m, [-0.5, 0.5]))


def boom_of(settings: SprayerSettings) -> Boom:
    """Also refuses settings that contradict each other."""
    left_m = _numbers(settings, "nozzles_left_m", _PLACES_M)
    if len(left_m) > MAX_NOZZLES:
        raise WeedscoutError(f"nozzles_left_m lists more than {MAX_NOZZLES} nozzles")
    forward_m = _numbers(settings, "nozzles_forward_m", _PLACES_M, len(left_m))
    nozzles = forward_m + 1j * left_m
    if (np.abs(nozzles[:, None] - nozzles) < _SAME_PLACE_M).sum() > len(nozzles):
        raise WeedscoutError("nozzles_left_m puts two nozzles in one place")
    for least, most in (("min_weed_size_m", "max_weed_size_m"), ("min_speed_m_s", "top_speed_m_s")):
        if getattr(settings, least) >= getattr(settings, most):
            raise WeedscoutError(f"{least} must be less than {most}")
    return Boom(nozzles, _numbers(settings, "nozzle_widths_m", _WIDTHS_M, len(nozzles)))


def _numbers(
    settings: SprayerSettings, name: str, limits: tuple[float, float], count: int = 0
) -> NDArray[np.float64]:
    """Where there is no decimal point, a comma between digits is one."""
    text = getattr(settings, name).strip("[] ")
    words = re.split(r"[,;\s]+" if "." in text else r",?[;\s]+", text)
    try:
        numbers = np.array([float(word.replace(",", ".")) for word in words if word])
    except ValueError:
        numbers = np.empty(0)
    if not (len(numbers) and ((limits[0] <= numbers) & (numbers <= limits[1])).all()):
        raise WeedscoutError(
            f"parameter {name} must be metres from {limits[0]:g} to {limits[1]:g}, "
            f'such as "0.1, 0.25", not {text!r}'
        )
    if count and len(numbers) not in (1, count):
        raise WeedscoutError(f"{name} has {len(numbers)} numbers for {count} nozzles")
    return np.resize(numbers, count or len(numbers))
