"""An RYLR998. Its firmware is closed, so where accounts differ this takes the less helpful."""

import re
from pathlib import Path

from weed_core.hardware.radios.base import Profile
from weed_sim.radio.air import Air, Arrival
from weed_sim.radio.modem import Modem

_NO_AT, _UNKNOWN, _WRONG_LENGTH, _BAD_CRC, _TOO_LONG, _BUSY, _BAD_PREAMBLE = 2, 4, 5, 12, 13, 17, 18
_FORMS = {
    "ADDRESS": r"\d{1,5}",
    "NETWORKID": "[3-9]|1[0-58]",
    "MODE": "[01]",
    "BAND": r"(8[2-9]|9[0-5])\d{7}",
    "CRFOP": r"[01]?\d|2[0-2]",
    "PARAMETER": r"([5-9],7|([5-9]|10),8|([5-9]|1[01]),9),[1-4],\d{1,2}",
}
_FORGOTTEN_AT_RESET = {"BAND": "915000000", "MODE": "0"}
_ADDED_BYTES = 8


class Rylr998(Modem):
    """Addresses are not simulated: a packet is for everyone, and comes from address 0."""

    line_end = rb"\r\n"
    greeting = b"+READY"
    sent_line = b"+OK"

    def __init__(self, air: Air, port: Path) -> None:
        factory = {"ADDRESS": "0", "NETWORKID": "18", "CRFOP": "22", "PARAMETER": "9,7,1,12"}
        super().__init__(air, port, factory)

    def _start(self) -> None:
        self._settings = self.flash | _FORGOTTEN_AT_RESET
        self._antenna.listen(*self._tuning())

    def _obey(self, command: bytes) -> None:
        text = command.partition(b"\0")[0].decode("latin-1")
        name, _, value = text.removeprefix("AT+").partition("=")
        if not text.startswith("AT"):
            self._refuse(_NO_AT)
        elif text == "AT":
            self._say(b"+OK")
        elif name.endswith("?") and name[:-1] in _FORMS:
            self._say(f"+{name[:-1]}={self._settings[name[:-1]]}".encode())
        elif name == "SEND" and (found := re.fullmatch(r"(?s)0,(\d+),(.+)", value)):
            self._transmit(int(found[1]), found[2].encode("latin-1"))
        elif name in _FORMS and re.fullmatch(_FORMS[name], value):
            self._set(name, value)
        else:
            self._refuse(_UNKNOWN)

    def _refuse(self, code: int) -> None:
        self._say(b"+ERR=%d" % code)

    def _set(self, name: str, value: str) -> None:
        preambles = range(4, 25) if self._settings["NETWORKID"] == "18" else (12,)
        if name == "PARAMETER" and int(value.split(",")[3]) not in preambles:
            return self._refuse(_BAD_PREAMBLE)
        self._settings[name] = value
        if name not in _FORGOTTEN_AT_RESET:
            self._store(name, value)
        self._antenna.go_quiet()
        if name != "CRFOP" and self._settings["MODE"] == "0":
            self._antenna.listen(*self._tuning())
        self._say(b"+OK")

    def _transmit(self, length: int, data: bytes) -> None:
        if length > 240:
            self._refuse(_TOO_LONG)
        elif length != len(data):
            self._refuse(_WRONG_LENGTH)
        elif self._antenna.sending:
            self._refuse(_BUSY)
        else:
            profile, dialect = self._tuning()
            self._antenna.send(profile, data, dialect)
            self._antenna.listen(profile, dialect)

    def _tuning(self) -> tuple[Profile, object]:
        settings = self._settings
        factor, bandwidth, rate, preamble = map(int, settings["PARAMETER"].split(","))
        hertz, power = int(settings["BAND"]), int(settings["CRFOP"])
        profile = Profile(hertz, factor, 125 << bandwidth - 7, power, preamble, _ADDED_BYTES)
        return profile, ("REYAX", settings["NETWORKID"], rate)

    def _report(self, arrival: Arrival) -> None:
        data, rssi_dbm, snr_db = arrival.reception
        if arrival.crc_is_good:
            self._say(b"+RCV=0,%d,%s,%d,%d" % (len(data), data, rssi_dbm, snr_db))
        else:
            self._refuse(_BAD_CRC)
