"""The firmware's files, over simulated chips and a pseudo-terminal, into the real driver."""

import shutil
from contextlib import closing, contextmanager

import pytest

from tests.support.data import ROOT
from weed_core.hardware.sensors.board import Board, BoardSettings
from weed_core.hardware.sensors.protocol import Parser
from weed_sim.board import CPYTHON, SimulatedBoard
from weed_sim.board_chips import Bh1750, Sht31, Weather

FIRMWARE = ROOT / "firmware"


class Rig:
    def __init__(self, simulated, board):
        self.simulated, self.board = simulated, board
        # The driver gives only the newest reading, and a wrong one may last for a single line.
        self.printed = []
        parser, write = Parser(), simulated.usb.write

        def tap(data):
            write(data)
            self.printed += [line.reading for line in parser.feed(data)]

        simulated.usb.write = tap

    def run_until(self, condition):
        while not condition():
            self.board.read(0.01)

    def run(self, lines=2):
        """Gives a reading that was measured wholly after this call."""
        goal = len(self.printed) + lines
        self.run_until(lambda: len(self.printed) >= goal)
        return self.board.read(60)

    def fit(self, air, light, *weather):
        """Unplugs both sensors and plugs these in."""
        for wires in (self.simulated.air, self.simulated.light):
            wires.chip, wires.shorted, wires.jammed_clocks = None, "", 0
        self.run()
        self.simulated.weather = Weather(*weather)
        self.printed.clear()
        self.simulated.air.chip, self.simulated.light.chip = air, light


@contextmanager
def running(firmware, port, interpreter):
    with (
        SimulatedBoard(firmware, port, speed=500, interpreter=interpreter) as simulated,
        closing(Board(BoardSettings(str(port), board_stale_s=600))) as board,
    ):
        yield Rig(simulated, board)


@pytest.fixture(scope="module", params=["cpython", "micropython"])
def interpreter(request):
    if request.param == "cpython":
        return CPYTHON
    if not shutil.which("micropython"):
        pytest.skip("needs micropython on the PATH")
    return ["micropython", "-X", "heapsize=80k"]  # less than the STM32F411 has


@pytest.fixture(scope="module")
def shared_rig(interpreter, tmp_path_factory):
    with running(FIRMWARE, tmp_path_factory.mktemp("usb") / "board", interpreter) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.fit(Sht31(), Bh1750())
    return shared_rig
