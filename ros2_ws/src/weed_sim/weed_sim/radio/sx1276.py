"""An SX1276's registers, as far as LoRa packets need them."""

from weed_core.hardware.radios.base import Profile
from weed_sim.radio.air import PRIVATE_SYNC_WORD, Air, Antenna, Arrival

FIFO, MODE, FREQUENCY, POWER, POINTER, TX_BASE, RX_BASE = 0x00, 0x01, 0x06, 0x09, 0x0D, 0x0E, 0x0F
RX_START, FLAGS, RX_LENGTH, SNR, RSSI = 0x10, 0x12, 0x13, 0x19, 0x1A
CONFIG_1, CONFIG_2, PREAMBLE, TX_LENGTH, CONFIG_3 = 0x1D, 0x1E, 0x20, 0x22, 0x26
INVERT_IQ, SYNC_WORD, VERSION = 0x33, 0x39, 0x42
LORA, STANDBY, SENDING, LISTENING = 0x80, 0x81, 0x83, 0x85
RX_DONE, CRC_ERROR, VALID_HEADER, TX_DONE = 0x40, 0x20, 0x10, 0x08
_LORA_ONLY = range(0x0D, 0x40)  # in FSK mode, these addresses are other registers
_READ_ONLY = (RX_START, RX_LENGTH, SNR, RSSI, VERSION)
_AFTER_RESET = {
    **{MODE: 0x09, FREQUENCY: 0x6C, FREQUENCY + 1: 0x80, POWER: 0x4F, TX_BASE: 0x80},
    **{CONFIG_1: 0x72, CONFIG_2: 0x70, PREAMBLE + 1: 8, TX_LENGTH: 1, INVERT_IQ: 0x27},
    **{SYNC_WORD: PRIVATE_SYNC_WORD, VERSION: 0x12},
}


class Sx1276:
    """On a module that wires only PA_BOOST to its antenna, as most do."""

    def __init__(self, air: Air, name: str = "") -> None:
        self.is_fitted = True
        self._air, self._antenna = air, Antenna(air, name)
        self.name = self._antenna.name
        self.reset()

    def reset(self) -> None:
        """As the reset pin or a brown-out does."""
        with self._air.lock:
            self._antenna.go_quiet()
            self.registers = bytearray(_AFTER_RESET.get(address, 0) for address in range(128))
            self._fsk_registers, self._fifo = bytearray(128), bytearray(256)
            self._next_rx = 0

    def transfer(self, sent: list[int]) -> list[int]:
        """One SPI transaction: an address, with bit 7 set to write, and then data."""
        if not self.is_fitted:
            return [0] * len(sent)
        with self._air.lock:
            self._catch_up()
            address, is_write, answer = sent[0] & 0x7F, sent[0] & 0x80, [0]
            for value in sent[1:]:
                answer.append(self._exchange(address, value if is_write else None))
                address += address != FIFO
            return answer

    def _exchange(self, address: int, value: int | None) -> int:
        registers = self.registers
        cells, index = registers, address
        if address == FIFO:
            cells, index = self._fifo, registers[POINTER]
            registers[POINTER] = (index + 1) % 256
        elif address in _LORA_ONLY and not registers[MODE] & LORA:
            cells = self._fsk_registers
        old = cells[index]
        if value is None or (cells is registers and address in _READ_ONLY):
            return old
        if address == MODE:
            self._set_mode(value)
        else:
            cells[index] = old & ~value if cells is registers and address == FLAGS else value
        return old

    def _set_mode(self, mode: int) -> None:
        registers = self.registers
        if registers[MODE] & 0x07:  # LoRa is turned on or off only in sleep
            mode = mode & ~LORA | registers[MODE] & LORA
        if mode == registers[MODE]:
            return
        self._antenna.go_quiet()
        registers[MODE] = mode
        if mode & 0x87 == LISTENING:
            self._next_rx = registers[RX_BASE]
            self._antenna.listen(*self._tuning())
        elif mode & 0x87 == SENDING:
            payload = (self._fifo * 2)[registers[TX_BASE] :][: registers[TX_LENGTH]]
            profile, dialect = self._tuning()
            sent = self._antenna.send(profile, bytes(payload), dialect)
            sent.is_lost |= not registers[POWER] & 0x80

    def _tuning(self) -> tuple[Profile, object]:
        registers = self.registers
        profile = Profile(
            round(int.from_bytes(registers[FREQUENCY : FREQUENCY + 3], "big") * 1e6 / 16384),
            registers[CONFIG_2] >> 4,
            {7: 125, 8: 250, 9: 500}[registers[CONFIG_1] >> 4],
            2 + (registers[POWER] & 0x0F),
            int.from_bytes(registers[PREAMBLE : PREAMBLE + 2], "big"),
        )
        is_plain = (
            registers[CONFIG_1] & 0x0F == 0x02  # coding rate 4/5, explicit header
            and registers[CONFIG_2] & 0x04  # CRC
            and bool(registers[CONFIG_3] & 0x08) == profile.optimises_low_rate
            and registers[INVERT_IQ] == 0x27
        )
        # Anything else is understood by nobody, so that a driver's mistake shows.
        return profile, registers[SYNC_WORD] if is_plain else object()

    def _catch_up(self) -> None:
        if self._antenna.has_just_sent():
            self.registers[MODE] = STANDBY
            self.registers[FLAGS] |= TX_DONE
        while arrival := self._antenna.take():
            self._take_in(arrival)

    def _take_in(self, arrival: Arrival) -> None:
        registers, (payload, rssi_dbm, snr_db) = self.registers, arrival.reception
        registers[RX_START], registers[RX_LENGTH] = self._next_rx, len(payload)
        for byte in payload:
            self._fifo[self._next_rx] = byte
            self._next_rx = (self._next_rx + 1) % 256
        registers[SNR] = round(4 * snr_db) % 256
        registers[RSSI] = max(0, round((rssi_dbm + 157 - min(snr_db, 0)) * 16 / 17))
        registers[FLAGS] |= RX_DONE | VALID_HEADER | (0 if arrival.crc_is_good else CRC_ERROR)
