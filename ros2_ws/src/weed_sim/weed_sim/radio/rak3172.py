"""A RAK3172-H with RUI3 5.0, as it leaves the factory: in LoRaWAN mode."""

import re
from pathlib import Path

from weed_core.hardware.radios.base import Profile
from weed_sim.radio.air import PRIVATE_SYNC_WORD, Air, Arrival
from weed_sim.radio.modem import Modem

_OK, _BAD, _BUSY = b"OK", b"AT_PARAM_ERROR", b"AT_BUSY_ERROR"
_SWITCHES = ("IQINVER", "FIXLENGTHPAYLOAD", "ENCRY", "CAD", "SYMBOLTIMEOUT")
_FORMS = dict.fromkeys(_SWITCHES, "[01]") | {
    "NWM": "[012]",
    "SYNCWORD": "[0-9a-fA-F]{4}",
    "SYMBOLTIMEOUT": r"\d+",
    "P2P": r"\d+(:\d+){5}",
    "PRECV": "0|6553[34]",  # listening for a time, or for one packet, is not simulated
    "PSEND": "([0-9a-fA-F]{2}){1,239}",
}
_BANDWIDTHS_KHZ = (125, 250, 500)


class Rak3172(Modem):
    line_end = rb"[\r\n]"
    sent_line = b"+EVT:TXP2P DONE"

    def __init__(self, air: Air, port: Path) -> None:
        factory = {"NWM": "1", "P2P": "868000000:7:0:0:8:14", "SYNCWORD": "1424"}
        super().__init__(air, port, dict.fromkeys(_SWITCHES, "0") | factory)

    def _start(self) -> None:
        self._receiving = "0"
        mode = (b"LoRa P2P", b"LoRaWAN", b"FSK")[int(self.flash["NWM"])]
        self.greeting = b"Current Work Mode: %s." % mode

    def _obey(self, command: bytes) -> None:
        head, _, value = command.decode("latin-1").partition("=")
        name = head.upper().removeprefix("AT+")
        if head.upper() == "AT":
            self._say(_OK)
        elif name not in _FORMS or name == head.upper():
            self._say(b"AT_COMMAND_NOT_FOUND")
        elif name != "NWM" and self.flash["NWM"] == "1":
            self._say(b"AT_MODE_NO_SUPPORT")
        elif value == "?" and name == "PRECV":
            self._say(b"P2P_RX_ON" if self._is_busy() else b"P2P_RX_OFF", _OK)
        elif value == "?" and name in self.flash:
            self._say(f"AT+{name}={self.flash[name]}".encode(), _OK)
        elif not re.fullmatch(_FORMS[name], value):
            self._say(_BAD)
        elif name == "PSEND":
            self._say(self._transmit(bytes.fromhex(value)))
        elif name == "PRECV":
            self._say(*self._set_receiving(value))
        elif self._is_busy():
            self._say(b"P2P_RX_ON already, please disable P2P RX before setting.", _BUSY)
        elif name == "P2P":
            self._say(self._set_channel(value))
        else:
            self._store(name, value.lower())
            self._say(_OK)
            if name == "NWM":
                self.reboot()

    def _is_busy(self) -> bool:
        return self._receiving != "0" or self._antenna.sending is not None

    def _set_channel(self, value: str) -> bytes:
        hertz, factor, bandwidth, rate, preamble, power = map(int, value.split(":"))
        bandwidth = _BANDWIDTHS_KHZ.index(bandwidth) if bandwidth in _BANDWIDTHS_KHZ else bandwidth
        is_channel = 600e6 < hertz <= 960e6 and 5 <= factor <= 12 and bandwidth <= 2
        if not (is_channel and rate <= 3 and 5 <= preamble <= 65535 and 5 <= power <= 22):
            return _BAD
        self._store("P2P", f"{hertz}:{factor}:{bandwidth}:{rate}:{preamble}:{power}")
        return _OK

    def _set_receiving(self, mode: str) -> tuple[bytes, ...]:
        if mode != "0" and self._receiving != "0":
            return b"P2P_RX_ON already", _BUSY
        self._receiving = mode
        self._antenna.go_quiet()
        if mode != "0":
            self._antenna.listen(*self._tuning())
        return (_OK,)

    def _transmit(self, payload: bytes) -> bytes:
        if self._is_busy() and self._receiving != "65533":
            return _BUSY
        self._antenna.go_quiet()  # the firmware does not wait for a packet that is under way
        profile, dialect = self._tuning()
        self._antenna.send(profile, payload, dialect)
        if self._receiving == "65533":
            self._antenna.listen(profile, dialect)
        return _OK

    def _tuning(self) -> tuple[Profile, object]:
        hertz, factor, bandwidth, rate, preamble, power = map(int, self.flash["P2P"].split(":"))
        oddities = [name for name in _SWITCHES if self.flash[name] != "0"]
        dialect = (self.flash["NWM"], self.flash["SYNCWORD"], rate, oddities)
        profile = Profile(hertz, factor, _BANDWIDTHS_KHZ[bandwidth], power, preamble)
        return profile, PRIVATE_SYNC_WORD if dialect == ("0", "1424", 0, []) else dialect

    def _report(self, arrival: Arrival) -> None:
        payload, rssi_dbm, snr_db = arrival.reception
        line = b"+EVT:RXP2P:%d:%d:%s" % (rssi_dbm, snr_db, payload.hex().upper().encode())
        self._say(line if arrival.crc_is_good else b"+EVT:RXP2P RECEIVE ERROR")
