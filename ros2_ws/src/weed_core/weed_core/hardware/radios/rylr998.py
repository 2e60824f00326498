"""REYAX RYLR998."""

import time

from weed_core.hardware.radios.at_lines import reyax_packet, to_line_safe
from weed_core.hardware.radios.at_modem import AtModem
from weed_core.hardware.radios.base import Reception

_BANDWIDTH_CODES = {125: 7, 250: 8, 500: 9}
_UART_BYTES_PER_S = 11520


class Rylr998Radio(AtModem):
    name = "RYLR998"
    restarted = rb"\+READY"
    refused = rb"\+ERR=(?!12$)\d+"  # 12 is no answer: a packet came with a bad CRC

    def _set_up(self) -> None:
        self._greet(b"AT+ADDRESS?", rb"\+ADDRESS=(\d+)")
        changed = set()
        for name, value in ({b"MODE": b"0", b"NETWORKID": b"18"} | self._channel()).items():
            # Some are kept in flash, which wears. New power leaves it deaf until PARAMETER is set.
            if not self._has(name, value) or (name == b"PARAMETER" and b"CRFOP" in changed):
                self._command(b"AT+%s=%s" % (name, value), rb"\+OK")
                changed.add(name)

    def _channel(self) -> dict[bytes, bytes]:
        profile = self._plan.profile
        bandwidth = _BANDWIDTH_CODES[profile.bandwidth_khz]
        return {
            b"BAND": b"%d" % profile.frequency_hz,
            b"CRFOP": b"%d" % profile.power_dbm,
            b"PARAMETER": b"%d,%d,1,%d" % (profile.spreading_factor, bandwidth, profile.preamble),
        }

    def _has(self, name: bytes, value: bytes) -> bool:
        return self._ask(b"AT+%s?" % name, rb"\+%s=0*(\d[\d,]*)" % name) == value

    def _is_set_up(self) -> bool:
        return all(self._has(name, value) for name, value in self._channel().items())

    def _transmit(self, payload: bytes) -> None:
        data = to_line_safe(payload)
        command = b"AT+SEND=0,%d,%s" % (len(data), data)  # address 0 is everyone
        takes_s = len(command) / _UART_BYTES_PER_S + self._plan.profile.airtime_s(len(payload))
        ends_s = time.monotonic() + takes_s
        self._command(command, rb"\+OK", takes_s)
        time.sleep(max(0.0, ends_s - time.monotonic()))  # in case that came before the sending

    def _packet_in(self, line: bytes) -> Reception | None:
        return reyax_packet(line)
