import errno
from contextlib import ExitStack, closing

import pytest
from serial.tools.list_ports_common import ListPortInfo

from weed_core.hardware import serial_port
from weed_core.hardware.serial_port import PortError, SerialPort
from weed_sim.terminal import Terminal


@pytest.fixture
def device(tmp_path):
    with Terminal(tmp_path / "device") as terminal:
        yield terminal


def take(end, length):
    data = b""
    while len(data) < length and (more := end.read(30)):
        data += more
    return data


def test_every_byte_passes_unchanged_both_ways(device):
    with closing(SerialPort(device.path)) as port:
        device.write(bytes(range(256)))
        port.write(bytes(range(256)))
        assert take(port, 256) == take(device, 256) == bytes(range(256))
        assert port.read(0) == device.read(0) == b""


def test_a_second_program_is_refused_until_the_first_lets_go(device):
    with closing(SerialPort(device.path)), pytest.raises(PortError, match="in use by another"):
        SerialPort(device.path)
    SerialPort(device.path).close()


@pytest.mark.parametrize(
    ("name", "message"),
    [("missing", "is not connected"), ("file", "as a serial port"), (".", "as a serial port")],
)
def test_what_is_no_port_is_named(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(PortError, match=message):
        SerialPort(tmp_path / name)


def test_a_baud_rate_that_the_port_refuses_is_named(device, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch, pytest.raises(PortError, match=r"baud rate.*11520"):
        patch.setattr("fcntl.ioctl", refuse)  # a pseudo-terminal takes any rate
        SerialPort(device.path, 11520)
    SerialPort(device.path).close()


def test_a_lack_of_permission_names_the_group(device, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(PortError, match="dialout"):
        patch.setattr("os.open", refuse)  # tests may run as root, whom nothing is refused
        SerialPort(device.path)


def test_a_drop_out_is_noticed_and_the_link_leads_to_the_device_again(device):
    with closing(SerialPort(device.path)) as port:
        device.unplug()
        for use in (lambda: port.read(30), lambda: port.write(b"x")):
            with pytest.raises(PortError, match="was disconnected"):
                use()
    device.plug_in()
    with closing(SerialPort(device.path)) as port:
        port.write(b"x")
        assert device.read(30) == b"x"


def test_a_device_that_nobody_reads_is_never_held_up(device):
    for _ in range(100):
        device.write(bytes(4096))
    with closing(SerialPort(device.path)) as port:
        port.write(b"x")
        assert device.read(30) == b"x"


class Usb:
    """Two pseudo-terminals stand for ttyUSB0 and ttyUSB1; `plug` says what is behind each."""

    def __init__(self, terminals):
        self.terminals, self.ports = terminals, []
        self.names = [str(terminal.path.resolve()) for terminal in terminals]

    def plug(self, *devices):
        self.ports = []
        for name, device in zip(self.names, devices, strict=True):
            if device:
                port = ListPortInfo(name)
                port.vid, (port.pid, port.location) = 0x1A86, device
                self.ports.append(port)

    def number_reached_as(self, number):
        with closing(SerialPort(self.names[number])) as port:
            for index, terminal in enumerate(self.terminals):
                terminal.write(bytes([index]))
            return port.read(30)[0]


@pytest.fixture
def usb(tmp_path, monkeypatch):
    with ExitStack() as stack:
        usb = Usb([stack.enter_context(Terminal(tmp_path / name)) for name in "ab"])
        monkeypatch.setattr(serial_port.list_ports, "comports", lambda: usb.ports)
        monkeypatch.setattr(serial_port, "_first_devices", {})
        yield usb


BOARD, ITS_TWIN, ANOTHER_IN_ITS_SOCKET = (1, "1-1"), (1, "1-2"), (2, "1-1")


def test_two_like_adapters_that_swap_names_are_each_found_again(usb):
    usb.plug(BOARD, ITS_TWIN)
    assert [usb.number_reached_as(0), usb.number_reached_as(1)] == [0, 1]
    usb.plug(ITS_TWIN, BOARD)
    assert [usb.number_reached_as(0), usb.number_reached_as(1)] == [1, 0]


@pytest.mark.parametrize("other", [ITS_TWIN, ANOTHER_IN_ITS_SOCKET])
def test_another_device_under_the_old_name_is_not_taken(usb, other):
    usb.plug(BOARD, None)
    usb.number_reached_as(0)
    usb.plug(other, None)
    with pytest.raises(PortError, match="plug it into the USB socket"):
        usb.number_reached_as(0)


def test_a_device_that_was_never_there_does_not_take_one_that_was(usb):
    usb.plug(BOARD, None)
    usb.number_reached_as(0)
    usb.plug(None, BOARD)
    with pytest.raises(PortError, match="has taken its name"):
        usb.number_reached_as(1)
