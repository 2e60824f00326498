"""How a radio plan's airtime is shared out."""

from dataclasses import dataclass

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import RadioPlan
from weed_core.telemetry.packets import ACK_BYTES, OVERHEAD_BYTES
from weed_core.telemetry.transceiver import HOUR_S

MIN_PACKET_BYTES = 96  # holds the longest name of a species
# Of the duty cycle. The rest is kept for a burst of alerts.
_STEADY_SHARE, _BURST_SHARE = 0.82, 0.1
# Packets are made smaller where full ones would come more seldom than this.
_LONGEST_PERIOD_S, _SHORTEST_PERIOD_S = 285.0, 5.0
_SHORTEST_STATUS_INTERVAL_S = 15.0
# What is left of a packet beside a status and the totals.
_MAP_SHARE = 0.75
# For a map of at least so many bytes an hour, the side of a block in metres.
_BLOCKS_M = {6000: 8, 600: 16, 0: 32}
_STATION_DELAY_S = 1.5


@dataclass(frozen=True)
class Budget:
    steady_share: float  # of all time, on the air
    burst_s: float
    room: int  # bytes of records in a packet
    period_s: float  # between routine packets
    answer_s: float  # the longest wait for an acknowledgement

    @property
    def status_interval_s(self) -> float:
        return max(self.period_s, _SHORTEST_STATUS_INTERVAL_S)

    @property
    def map_room(self) -> int:
        return int(_MAP_SHARE * self.room)

    @property
    def map_bytes_per_s(self) -> float:
        return self.map_room / self.period_s

    @property
    def block_m(self) -> int:
        return min(m for least, m in _BLOCKS_M.items() if self.map_bytes_per_s * HOUR_S >= least)


def budget_for(plan: RadioPlan) -> Budget:
    airtime_s, share = plan.profile.airtime_s, _STEADY_SHARE * plan.duty_cycle
    if plan.max_payload < MIN_PACKET_BYTES or airtime_s(MIN_PACKET_BYTES) > share * HOUR_S / 2:
        raise WeedscoutError(
            f"at spreading factor {plan.profile.spreading_factor} this band leaves too little "
            f"airtime for packets of {MIN_PACKET_BYTES} bytes: choose a lower one, or another band"
        )
    lengths = range(MIN_PACKET_BYTES, plan.max_payload + 1)
    length = max(
        (n for n in lengths if airtime_s(n) <= share * _LONGEST_PERIOD_S), default=lengths[0]
    )
    return Budget(
        steady_share=share,
        burst_s=_BURST_SHARE * plan.duty_cycle * HOUR_S,
        room=length - OVERHEAD_BYTES,
        period_s=max(airtime_s(length) / share, _SHORTEST_PERIOD_S),
        answer_s=airtime_s(ACK_BYTES) + _STATION_DELAY_S,
    )
