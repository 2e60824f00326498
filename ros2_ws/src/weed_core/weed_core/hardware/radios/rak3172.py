"""RAKwireless RAK3172, in the point-to-point mode of its RUI3 firmware (4.0.6 or later)."""

from weed_core.hardware.radios.at_lines import rak_packet
from weed_core.hardware.radios.at_modem import AtModem
from weed_core.hardware.radios.base import Reception

_BANDWIDTH_CODES = {125: 0, 250: 1, 500: 2}
# The factory's values, which let an SX127x understand it. 1424 is that chip's sync word 0x12.
_PLAIN_LORA = {
    b"SYNCWORD": b"1424",
    b"IQINVER": b"0",
    b"FIXLENGTHPAYLOAD": b"0",
    b"SYMBOLTIMEOUT": b"0",
    b"ENCRY": b"0",
    b"CAD": b"0",
}


class Rak3172Radio(AtModem):
    name = "RAK3172"
    restarted = rb"Current Work Mode: [\w ]+\."
    refused = rb"AT_[A-Z_]+"

    def _set_up(self) -> None:
        if self._greet(b"AT+NWM=?", rb"AT\+NWM=(\d)") != b"0":
            self._write(b"AT+PRECV=0")
            self._write(b"AT+NWM=0")  # it restarts
            self._greet(b"AT+NWM=?", rb"AT\+NWM=(0)")
        if self._is_set_up():  # nothing can be changed while it listens
            self._command(b"AT+PRECV=0", b"OK")
        profile = self._plan.profile
        channel = b"%d:%d:%d:0:%d:%d" % (
            profile.frequency_hz,
            profile.spreading_factor,
            _BANDWIDTH_CODES[profile.bandwidth_khz],
            profile.preamble,
            profile.power_dbm,
        )
        for name, value in {b"P2P": channel, **_PLAIN_LORA}.items():
            # Each is kept in flash, which wears.
            if self._ask(b"AT+%s=?" % name, rb"AT\+%s=([\w:]+)" % name) != value:
                self._command(b"AT+%s=%s" % (name, value), b"OK")
        self._command(b"AT+PRECV=65533", b"OK")  # listen, and allow sending

    def _is_set_up(self) -> bool:
        return self._ask(b"AT+PRECV=?", rb"P2P_RX_(ON|OFF)") == b"ON"

    def _ask(self, question: bytes, answer: bytes) -> bytes:
        value = super()._ask(question, answer)
        self._await(question, b"OK")
        return value

    def _transmit(self, payload: bytes) -> None:
        command = b"AT+PSEND=" + payload.hex().upper().encode()
        self._command(command, rb"\+EVT:TXP2P DONE", self._plan.profile.airtime_s(len(payload)))

    def _packet_in(self, line: bytes) -> Reception | None:
        return rak_packet(line)
