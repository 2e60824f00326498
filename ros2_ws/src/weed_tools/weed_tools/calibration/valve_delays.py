"""The valves' delays, from where liquid began and ended around a leaf.

A wrong delay moves an edge in proportion to the speed. A misplaced boom moves both at any speed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.spraying.settings import MAX_DELAY_S, SprayerSettings

_MIN_SPREAD_M_S, _MAX_MARK_M = 0.3, 2.0
_TOLERANCE_S = 0.01


class DelayFit(NamedTuple):
    open_delay_s: float
    close_delay_s: float
    forward_m: float  # to add to the nozzles' places


def fit_delays(
    settings: SprayerSettings,
    speeds_m_s: Sequence[float],
    before_m: Sequence[float],
    after_m: Sequence[float],
) -> DelayFit:
    if not len(speeds_m_s) == len(before_m) == len(after_m):
        raise WeedscoutError("give --speed, --before and --after once for each pass")
    if not (np.isfinite(speeds_m_s).all() and min(speeds_m_s) > 0):
        raise WeedscoutError("each --speed must be more than 0")
    if np.ptp(speeds_m_s) < _MIN_SPREAD_M_S:
        raise WeedscoutError(f"the passes' speeds must differ by {_MIN_SPREAD_M_S} m/s or more")
    if not (np.abs([before_m, after_m]) <= _MAX_MARK_M).all():
        raise WeedscoutError(f"--before and --after are metres, and at most {_MAX_MARK_M:g}")
    margin_m = settings.weed_margin_m
    late_m = np.column_stack([margin_m - np.array(before_m), np.array(after_m) - margin_m])
    lateness_s, shifts_m = np.polyfit(speeds_m_s, late_m, 1)
    delays_s = lateness_s + np.array([settings.open_delay_s, settings.close_delay_s])
    if not (delays_s.min() >= -_TOLERANCE_S and delays_s.max() <= MAX_DELAY_S):
        raise WeedscoutError(
            f"the marks give delays of {delays_s[0]:.3f} and {delays_s[1]:.3f} s: measure again"
        )
    opening_s, closing_s = delays_s.clip(0).tolist()
    return DelayFit(opening_s, closing_s, float(shifts_m.mean()))
