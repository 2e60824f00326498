"""Whether the cameras see the ground early and widely enough for the nozzles."""

from collections.abc import Sequence

import numpy as np

from weed_core.geometry.ground import GroundProjector
from weed_core.spraying.settings import Boom, SprayerSettings
from weed_core.spraying.valves import TICK_NS
from weed_core.tracking.keyframes import MAX_NEW_GROUND, MAX_WAIT_S

# Of the view's depth. A plant has to come this far into view to be classified.
_ENTRY_SHARE = 0.25


def judge_geometry(
    settings: SprayerSettings, boom: Boom, grounds: Sequence[GroundProjector | str]
) -> tuple[float, str]:
    """The highest speed at which a decision comes in time, and why to refuse, if at all."""
    views = []
    for ground in grounds:
        if isinstance(ground, str):
            return 0.0, ground
        views.append(ground.outline)
    far_m, depths_m = np.array([(view.real.max(), np.ptp(view.real)) for view in views]).T
    border_m = max(settings.weed_margin_m, settings.crop_buffer_m)
    rooms_m = far_m - _ENTRY_SHARE * depths_m - border_m - boom.nozzles.real.max()
    lead_s = settings.max_frame_age_s + TICK_NS / 1e9
    lead_s += max(settings.open_delay_s, settings.close_delay_s)
    # The next keyframe comes after so much new ground or so much time, whichever is first.
    waits_m = MAX_NEW_GROUND * depths_m
    tops_m_s = np.maximum((rooms_m - waits_m) / lead_s, rooms_m / (lead_s + MAX_WAIT_S))
    if (top_m_s := max(0.0, float(tops_m_s.min()))) < (wanted_m_s := settings.top_speed_m_s):
        needed_m = wanted_m_s * lead_s + np.minimum(waits_m, wanted_m_s * MAX_WAIT_S)
        return top_m_s, (
            f"above {top_m_s:.2f} m/s the nozzles arrive before the decision, and top_speed_m_s is "
            f"{wanted_m_s:g}: lower that or max_frame_age_s, or put the nozzles "
            f"{(needed_m - rooms_m).max():.2f} m further behind the camera"
        )
    sides_m, ends_m = [(view.imag.min(), view.imag.max()) for view in views], boom.ends.imag
    is_seen = np.any([(right <= ends_m) & (ends_m <= left) for right, left in sides_m], axis=0)
    if len(blind := np.flatnonzero(~is_seen.all(axis=1))):
        shown = " and ".join(f"{right:.2f} to {left:.2f}" for right, left in sides_m)
        return top_m_s, f"nozzle {blind[0] + 1} reaches beyond the view, which is {shown} m left"
    return top_m_s, ""
