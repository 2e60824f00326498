"""Ours and a peer take turns at the same work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np

from benchmarks.peers.environment import OUT, Peers
from benchmarks.peers.stopwatch import Turn
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize

_ROUNDS, _TURN_S = 9, 0.2
# Of processor time to time on the clock. Above is a second thread, and below is a busy machine.
_LOADS = (0.95, 1.05)
_MAX_COUNT_DIFFERENCE = 0.03

Timer = Callable[[float], Turn]  # given the turn's length in seconds


class Rival(NamedTuple):
    name: str
    timer: Timer
    forms_ms: dict[str, float]  # the trial, with the chosen form first


@dataclass
class DriveCounts:
    keyframe_share: float
    plants: int
    from_every_frame: int

    @property
    def difference(self) -> float:
        return self.plants / self.from_every_frame - 1

    @property
    def met(self) -> bool:
        return abs(self.difference) <= _MAX_COUNT_DIFFERENCE


@dataclass
class Row:
    task: str
    peer: str
    ours_ms: float
    peer_ms: float
    times_faster: float  # the median of the rounds' ratios
    times_faster_range: tuple[float, float]
    times_faster_by_cpu: float
    loads: tuple[float, float]  # ours and the peer's
    target: float | None  # times faster
    forms_ms: dict[str, float]
    plants: float | None = None
    counts: DriveCounts | None = None
    f1: dict[str, float] = field(default_factory=dict)
    f1_met: bool | None = None  # None where nothing is asked or known

    @property
    def met(self) -> bool | None:
        """Of speed. Only a comparison on one thread each can meet a target."""
        if self.target is None:
            return None
        return self.times_faster >= self.target and max(self.loads) <= _LOADS[1]

    @property
    def doubt(self) -> str:
        if max(self.loads) > _LOADS[1]:
            return "more than one thread"
        return "busy machine" if min(self.loads) < _LOADS[0] else ""


def compare(task: str, ours: Timer, rival: Rival, target: float | None = None) -> Row:
    # Rounds, then ours and the peer's, then wall and processor time.
    turns = np.array([(ours(_TURN_S), rival.timer(_TURN_S)) for _ in range(_ROUNDS)])
    ratios, cpu_ratios = (turns[:, 1] / turns[:, 0]).T.tolist()
    ours_ms, peer_ms = np.median(turns[..., 0], axis=0).tolist()
    our_load, peer_load = np.median(turns[..., 1] / turns[..., 0], axis=0).tolist()
    return Row(
        task,
        rival.name,
        ours_ms,
        peer_ms,
        median(ratios),
        (min(ratios), max(ratios)),
        median(cpu_ratios),
        (our_load, peer_load),
        target,
        rival.forms_ms,
    )


def fastest_form(
    peers: Peers,
    name: str,
    networks: Sequence[str | Path],
    pictures: Sequence[Pixels],
    size: tuple[int, int],
    batch_sizes: Sequence[int] = (1,),
    cache: Path = OUT / "exports",
) -> Rival:
    """The network alone: its input is ready, and its output is not read."""
    print(f"Trying the forms of {name}", flush=True)
    with NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, np.stack([resize(picture, *size) for picture in pictures]))
        forms_ms = peers("networks.choose", name, networks, batch_sizes, file.name, cache)
    return Rival(name, lambda seconds: Turn(*peers("networks.turn", name, seconds)), forms_ms)
