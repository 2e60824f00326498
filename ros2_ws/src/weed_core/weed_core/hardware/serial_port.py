"""A serial port that one program holds, and that is found again after a USB drop-out."""

import errno
import os
import select
import termios
from pathlib import Path

import serial
from serial.tools import list_ports

from weed_core.common.errors import WeedscoutError

_WRITE_TIMEOUT_S = 2.0
_READ_BYTES = 4096
_WHY_NOT = {
    errno.ENOENT: "is not connected",
    errno.EACCES: "may not be used by you: join the group 'dialout' and log in again",
    errno.EAGAIN: "is in use by another program",  # locked, as we lock it
    errno.EBUSY: "is in use by another program",
}

# The USB device that each name stood for when this process first opened it.
_first_devices: dict[Path, str] = {}


class PortError(WeedscoutError):
    """The port cannot be opened, or has gone. Opening it again may work."""


class SerialPort:
    """After a PortError, close it and make another with the same path."""

    def __init__(self, path: Path | str, baud_rate: int = 115200) -> None:
        self.path = Path(path).expanduser()
        name, device = _present_name(self.path)
        try:
            self._serial = serial.Serial(
                name, baud_rate, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, termios.error, ValueError) as error:  # the last is for a baud rate
            why = _WHY_NOT.get(error.args[0], f"cannot be opened as a serial port: {error}")
            raise PortError(f"{self.path} {why}") from error
        if device:
            _first_devices[self.path] = device

    def read(self, timeout_s: float) -> bytes:
        """Whatever has come, as soon as anything has."""
        try:
            select.select([self._serial], [], [], max(timeout_s, 0.0))
            return self._serial.read(_READ_BYTES)
        except OSError as error:
            raise PortError(f"{self.path} was disconnected") from error

    def write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError as error:
            raise PortError(f"{self.path} was disconnected, or takes no data") from error

    def close(self) -> None:
        self._serial.close()


def _present_name(path: Path) -> tuple[str, str | None]:
    """The name to open now, and which USB device that is. Numbers change with each drop-out."""
    if os.path.islink(path):  # noqa: PTH114 (Path's raises where it may not look)
        return str(path), None  # udev moves its links with the device
    devices = _usb_devices()
    if path in _first_devices:
        for name, device in devices.items():
            if device == _first_devices[path]:
                return name, device
        raise PortError(f"{path} is not connected: plug it into the USB socket that it was in")
    if devices.get(str(path)) in _first_devices.values():
        raise PortError(f"{path} is not connected: another of our devices has taken its name")
    return str(path), devices.get(str(path))


def _usb_devices() -> dict[str, str]:
    """The socket is part of a device's identity, since cheap adapters share a serial number."""
    try:
        return {port.device: port.usb_info() for port in list_ports.comports() if port.vid}
    except TypeError as error:  # pyserial's, when a device goes while it is being listed
        raise PortError("a USB device is being connected or removed") from error
