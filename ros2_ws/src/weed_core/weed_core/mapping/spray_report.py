"""What the sprayer did. Positions are in the odometry's frame."""

from typing import NamedTuple

from weed_core.geometry.ground import Points

# What became of a weed. Any fault that closed the valves is an outcome too.
SPRAYED = "sprayed"
NOT_CHOSEN = "not a chosen species or size"
NEAR_CROP = "too near a crop or unknown plant"
OUTSIDE_AREA = "outside the spray area"
UNSEEN = "beside unseen ground"
TOO_SLOW = "the nozzle was too slow in a turn"
NOT_REACHED = "no nozzle passed over it"


class WeedOutcome(NamedTuple):
    id: int
    label: str
    position: complex
    outcome: str


class SprayReport(NamedTuple):
    """Since the report before."""

    stamp_ns: int
    is_dry_run: bool
    flow_l_min: float  # of one nozzle; 0 is unknown
    open_s: float  # of all nozzles together
    blanket_s: float  # the same, had they sprayed wherever they were free to
    patches: Points  # (n, 4): the corners of wetted ground
    weeds: list[WeedOutcome]
