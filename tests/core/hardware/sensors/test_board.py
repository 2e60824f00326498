import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.core.hardware.sensors.lines import line
from weed_core.hardware.sensors.board import Board, BoardSettings
from weed_core.hardware.serial_port import SerialPort
from weed_sim.terminal import Terminal

NOW, OLD = line("20,50,100"), line("5,90,1")
READING = (20, 0.5, 100)


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0.0)


@pytest.fixture
def usb(tmp_path):
    with Terminal(tmp_path / "board") as terminal:
        yield terminal


@pytest.fixture
def board(usb, clock):
    with closing(Board(BoardSettings(str(usb.path)), lambda: clock.now_s)) as board:
        yield board


def first_reading(usb, board):
    while not (reading := board.read(0.05)):
        usb.write(NOW)
    return reading


def read_until_fault(board, words):
    while words not in board.fault:
        assert board.read(0.01) is None


@pytest.mark.parametrize(("port", "fault"), [("", ""), ("absent", "is not connected")])
def test_without_a_board_the_timeout_is_waited_out(tmp_path, port, fault):
    board = Board(BoardSettings(port and str(tmp_path / port)))
    start = time.monotonic()
    assert board.read(0.05) is None
    assert time.monotonic() - start >= 0.05
    assert fault in board.fault
    assert bool(board.fault) == bool(port)


def test_only_the_newest_line_is_given_and_only_once(usb, board):
    first_reading(usb, board)
    usb.write(OLD * 200 + NOW)
    assert board.read(60) == READING
    assert board.read(0) is None
    assert (board.fault, board.bad_lines) == ("", 0)


def test_what_the_board_kept_until_the_port_was_opened_is_dropped(usb, board):
    usb.write(OLD[7:] + OLD * 20)
    assert first_reading(usb, board) == READING
    assert board.bad_lines == 0


def test_what_waited_while_nobody_read_is_dropped(usb, board, clock):
    first_reading(usb, board)
    usb.write(OLD * 200)
    clock.now_s += 60
    assert board.read(0.05) is None
    assert "stale" in board.fault
    assert first_reading(usb, board) == READING


def test_silence_is_reported_in_the_same_words_until_it_ends(usb, board, clock):
    first_reading(usb, board)
    clock.now_s += 4.9
    assert board.fault == ""
    clock.now_s += 0.2
    fault = board.fault
    assert "stale: no reading for over 5 s" in fault
    clock.now_s += 1000
    assert (board.read(0), board.fault) == (None, fault)
    first_reading(usb, board)
    assert board.fault == ""


def test_a_wrong_baud_rate_is_suspected_when_only_noise_comes(usb, board, clock):
    clock.now_s += 6
    while not board.bad_lines:
        usb.write(b"\x80\x00\xf8" * 30)
        assert board.read(0.05) is None
    assert "only noise" in board.fault
    assert "baud rate is 115200" in board.fault


def test_some_noise_is_counted_and_is_no_fault(usb, board):
    first_reading(usb, board)
    usb.write(b"Traceback\r\n\xff$WS1,2" + NOW)
    assert board.read(60) == READING
    assert (board.fault, board.bad_lines) == ("", 3)


def test_an_unplugged_board_is_found_again_and_is_well_once_it_speaks(usb, board):
    first_reading(usb, board)
    usb.unplug()
    read_until_fault(board, "is not connected")
    usb.plug_in()
    assert board.read(0.6) is None
    assert board.fault
    assert first_reading(usb, board) == READING
    assert board.fault == ""


def test_a_port_in_use_is_named_and_taken_once_it_is_free(usb):
    with closing(SerialPort(usb.path)):
        board = Board(BoardSettings(str(usb.path)))
        assert "in use by another program" in board.fault
    assert first_reading(usb, board) == READING
    board.close()
    SerialPort(usb.path).close()
