"""The sprayer, the real driver and the real firmware, all on one simulated clock."""

import zlib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.firmware.conftest import FIRMWARE
from tests.support.spraying import BOOM, SprayedDrive, area_file, mat
from tests.support.waiting import wait_until
from weed_core.common.errors import WeedscoutError
from weed_core.spraying.board_valves import BoardValves
from weed_core.spraying.valves import SLOTS, TICK_NS, Schedule
from weed_sim.board import SimulatedBoard
from weed_sim.instruments import START_NS

MS, CLOSING_MS = 10**6, 50
ALL_ON = np.ones((8, SLOTS), bool)


class Bench(BoardValves):
    """The board's time keeps step with the schedules' stamps."""

    def __init__(self, board):
        self.board, self.now_ns, self.readings = board, START_NS, []
        super().__init__(str(board.usb.path), 8, lambda: self.now_ns, self.readings.append)

    def command(self, schedule):
        self.wait(schedule.stamp_ns - self.now_ns)
        super().command(schedule)

    def wait(self, duration_ns):
        self.now_ns += duration_ns
        self.board.run_until(self.board.now_ms + duration_ns // MS)

    def rewind(self):
        """Sets our clock back to a drive's start, and lets the driver find the board's."""
        self.now_ns = START_NS - 700 * MS
        while self.now_ns < START_NS - TICK_NS:
            self.command(Schedule.closed(self.now_ns + TICK_NS, 8))
        self.wait(TICK_NS)
        self.start_ms = self.board.now_ms
        self.board.switchings.clear()
        return not self.fault

    @property
    def switchings(self):
        """In milliseconds since the start, with the outputs that are then on."""
        return [(at_ms - self.start_ms, pins) for at_ms, pins in self.board.switchings]


@pytest.fixture(scope="module")
def shared_bench(interpreter, tmp_path_factory):
    port = tmp_path_factory.mktemp("usb") / "board"
    with SimulatedBoard(FIRMWARE, port, 0, interpreter) as board, closing(Bench(board)) as bench:
        yield bench


@pytest.fixture
def bench(shared_bench):
    wait_until(shared_bench.rewind)
    return shared_bench


def test_the_board_times_the_pulses_and_reads_its_sensors_meanwhile(bench):
    is_on = np.zeros((8, SLOTS), bool)
    is_on[0, 5:20] = is_on[7, 15:40] = True
    bench.command(Schedule(START_NS, is_on))
    bench.wait(1200 * MS)
    assert bench.switchings == [(10, ["B12"]), (30, ["B12", "A1"]), (40, ["A1"]), (80, [])]
    bench.readings.clear()
    bench.command(Schedule.closed(bench.now_ns, 8))
    assert bench.readings[-1].temperature_c == 21


@pytest.mark.parametrize("is_hung", [False, True], ids=["silent host", "unplugged"])
def test_silence_closes_every_valve(bench, is_hung):
    bench.command(Schedule(START_NS, ALL_ON))
    bench.wait(10 * MS)
    if is_hung:
        bench.board.usb.unplug()
        bench.command(Schedule(bench.now_ns, ALL_ON))
        assert "disconnected" in bench.fault
    bench.wait(600 * MS)
    assert [(at_ms, len(pins)) for at_ms, pins in bench.switchings] == [(1, 8), (100, 0)]
    assert bench.fault
    bench.board.usb.plug_in()


def test_a_schedule_that_was_held_up_opens_nothing_late(bench):
    bench.wait(60 * MS)
    BoardValves.command(bench, Schedule(START_NS, ALL_ON))
    bench.wait(60 * MS)
    BoardValves.command(bench, Schedule(START_NS, ALL_ON))
    bench.wait(200 * MS)
    assert [(at_ms, len(pins)) for at_ms, pins in bench.switchings] == [(61, 8), (100, 0)]


def test_only_a_whole_and_timely_line_opens_a_valve(bench):
    def line(body):
        return f"${body}*{zlib.crc32(body.encode()):08X}\n".encode()

    random, now_ms = np.random.default_rng(0), bench.board.now_ms
    good = line(f"WV1,,{now_ms},{'ff' * SLOTS}")
    bad = [
        line(f"WV1,,{now_ms},{'ff' * (SLOTS + 1)}"),
        line(f"WV1,,{now_ms + 500},ff"),
        line(f"WV2,,{now_ms},ffffff"),
        line(f"WV1,,{now_ms},fffff"),
        line(f"WV1,,{10**30},{'fg' * 9}"),
        line("WV1,"),
        *(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(1, len(good) - 1, 7)),
        *(random.bytes(200) + b"\n" for _ in range(5)),
    ]
    for data in [*bad, good[:30]]:
        bench.board.usb.path.write_bytes(data)
        bench.wait(2 * MS)
    assert bench.switchings == []
    bench.board.usb.path.write_bytes(good[30:])
    bench.wait(100 * MS)
    assert [len(pins) for _, pins in bench.switchings] == [8, 0]


# What happens after a second, how long the limit then runs, and the reason that is given.
FAULTS = {
    "stale frames": (lambda d: d.silent.add("frames"), BOOM.max_frame_age_s, "frames are stale"),
    "stale odometry": (
        lambda d: d.silent.add("odom"),
        BOOM.max_odometry_age_s,
        "odometry is stale",
    ),
    "dark": (lambda d: d.looks.update(fault="dark"), 0.1, "blind: its frames are dark"),
    "frozen": (lambda d: d.looks.update(is_still=True), 0.1, "frozen or covered"),
    "lost fix": (lambda d: d.silent.add("gps/fix"), 0.3, "no GNSS fix"),
    "pause": (lambda d: d.sprayer.pause(), 0, "paused"),
    "disarming": (lambda d: d.sprayer.disarm(), 0, "disarmed"),
    "standing still": ({"length_m": 2}, 0, "standing still"),
    "reversing": ({"length_m": 4, "reverse_m": 1}, 0, "reversing"),
}


@pytest.mark.parametrize("interpreter", ["cpython"], indirect=True)
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_stops_all_liquid_within_150_ms_of_its_limit(bench, tmp_path, fault):
    """A frame's own limit is when it reaches the sprayer, which takes up to 0.1 s here."""
    cause, limit_s, reason = FAULTS[fault]
    way = {"length_m": 4, "speed_m_s": 2, "exact_poses": True, "fps": 50}
    way |= {} if callable(cause) else cause
    area = area_file(tmp_path, [(-9, -9), (9, -9), (9, 9), (-9, 9)])
    settings = replace(BOOM, spray_area=area, max_fix_age_s=0.3)
    drive = SprayedDrive([mat(0.5, 5)], settings, bench, **way).run(until_s=1)
    assert len(bench.switchings[-1][1]) == 8
    if callable(cause):
        cause(drive)
    drive.run(until_s=1.14 + limit_s)
    assert reason in drive.sprayer.closed_because
    bench.wait(200 * MS)
    closed_ms, pins = bench.switchings[-1]
    assert not pins
    assert closed_ms + CLOSING_MS <= 1000 * (1 + limit_s) + 150


def test_a_boom_that_the_board_cannot_switch_is_refused():
    with pytest.raises(WeedscoutError, match="8 outputs, not 9"):
        BoardValves("port", 9, int)
