"""Semtech SX1276 and modules made of it, on a Raspberry Pi's SPI bus."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from weed_core.hardware.radios.base import RadioError, RadioPlan, Reception
from weed_core.hardware.radios.pylora import Wiring

_POLL_S = 0.01
_LATENESS_S = 1.0
_VERSION = 0x12
_BANDWIDTH_CODES = {125: 7, 250: 8, 500: 9}
_HIGH_BAND_RSSI_DBM = -157
# Modes
_FSK_SLEEP, _FSK_STANDBY = 0x00, 0x01
_SLEEP, _STANDBY, _SENDING, _ABOUT_TO_LISTEN, _LISTENING = 0x80, 0x81, 0x83, 0x84, 0x85
# Registers that pyLoRa misreads or has no call for
_LNA, _SNR, _RSSI, _IMAGE_CALIBRATION = 0x0C, 0x19, 0x1A, 0x3B
_CALIBRATE, _CALIBRATING = 0x40, 0x20
# What Semtech's own driver writes for errata 2.1 and 2.3.
_ERRATA_AT_500_KHZ = {0x36: 0x02, 0x3A: 0x64, 0x31: 0xC3}
_ERRATA_BELOW_500_KHZ = {0x36: 0x03, 0x31: 0x43, 0x2F: 0x40, 0x30: 0x00}


class Sx127xRadio:
    """The chip holds one packet: a second that comes before `receive` replaces the first."""

    def __init__(self, plan: RadioPlan, chip_select: int, reset_pin: int) -> None:
        self._plan = plan
        self._description = f"the SX127x on SPI 0.{chip_select}"
        self._kept: list[Reception] = []
        self._wiring = Wiring(chip_select, reset_pin)
        self._chip = self._wiring.chip
        try:
            with self._bus_faults():
                self._set_up()
        except BaseException:
            self._wiring.release()
            raise

    def send(self, payload: bytes) -> None:
        self._plan.check_length(payload)
        with self._bus_faults():
            self._collect()  # sending overwrites it
            self._chip.write_payload(list(payload))  # by way of standby, as pyLoRa caches the mode
            self._chip.set_mode(_SENDING)
            time.sleep(self._plan.profile.airtime_s(len(payload)))
            self._wait_for("finish sending", lambda: self._chip.get_irq_flags()["tx_done"])
            self._listen()
            self._collect()

    def receive(self, timeout_s: float) -> Reception | None:
        deadline_s = time.monotonic() + timeout_s
        with self._bus_faults():
            self._collect()
            while not self._kept and (left_s := deadline_s - time.monotonic()) > 0:
                time.sleep(min(left_s, _POLL_S))
                self._collect()
        return self._kept.pop(0) if self._kept else None

    def close(self) -> None:
        with suppress(OSError):
            self._chip.set_mode(_SLEEP)
        self._wiring.release()

    def _set_up(self) -> None:
        chip, profile = self._chip, self._plan.profile
        if (version := chip.get_version()) != _VERSION:
            raise RadioError(
                f"{self._description} is not there (its version reads {version:#04x}, "
                f"not {_VERSION:#04x}): check the wiring and spi_chip_select"
            )
        # It changes between FSK and LoRa only in sleep, and calibrates only in FSK.
        for mode in (_SLEEP, _FSK_SLEEP, _FSK_STANDBY):
            chip.set_mode(mode)
        chip.set_freq(profile.frequency_hz / 1e6)
        self._calibrate()
        for mode in (_FSK_SLEEP, _SLEEP, _STANDBY):
            chip.set_mode(mode)
        chip.set_pa_config(pa_select=1, max_power=7, output_power=profile.power_dbm - 2)
        chip.set_modem_config_1(_BANDWIDTH_CODES[profile.bandwidth_khz], 1, 0)
        chip.set_modem_config_2(profile.spreading_factor, tx_cont_mode=0, rx_crc=1)
        chip.set_modem_config_3(int(profile.optimises_low_rate), agc_auto_on=1)
        chip.set_preamble(profile.preamble)
        chip.set_sync_word(0x12)
        chip.set_fifo_tx_base_addr(0)
        chip.set_fifo_rx_base_addr(0)
        chip.set_register(_LNA, 0x23)  # full gain, with the high band's boost
        errata = _ERRATA_AT_500_KHZ if profile.bandwidth_khz == 500 else _ERRATA_BELOW_500_KHZ
        for register, value in errata.items():
            chip.set_register(register, value)
        self._listen()

    def _calibrate(self) -> None:
        """After a reset the receiver is calibrated for 434 MHz. pyLoRa's routine can hang."""
        chip = self._chip
        chip.set_register(_IMAGE_CALIBRATION, chip.get_register(_IMAGE_CALIBRATION) | _CALIBRATE)
        self._wait_for(
            "calibrate", lambda: not chip.get_register(_IMAGE_CALIBRATION) & _CALIBRATING
        )

    def _listen(self) -> None:
        self._chip.reset_ptr_rx()
        self._chip.clear_irq_flags(RxDone=1, PayloadCrcError=1, ValidHeader=1, TxDone=1)
        self._chip.set_mode(_LISTENING)

    def _collect(self) -> None:
        chip = self._chip
        flags = chip.get_irq_flags()
        if chip.get_mode() not in (_LISTENING, _ABOUT_TO_LISTEN):
            raise RadioError(f"{self._description} has reset or gone: check its power and wiring")
        if not flags["rx_done"]:
            return
        chip.clear_irq_flags(RxDone=1, PayloadCrcError=1, ValidHeader=1)
        if not flags["crc_error"]:
            snr_db = int.from_bytes([chip.get_register(_SNR)], "big", signed=True) / 4
            rssi_dbm = _HIGH_BAND_RSSI_DBM + chip.get_register(_RSSI) * 17 / 16 + min(snr_db, 0)
            self._kept.append(Reception(bytes(chip.read_payload(nocheck=True)), rssi_dbm, snr_db))

    def _wait_for(self, task: str, is_done: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + _LATENESS_S
        while not is_done():
            if time.monotonic() > deadline_s:
                raise RadioError(f"{self._description} did not {task}: check its power supply")
            time.sleep(0.001)

    @contextmanager
    def _bus_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RadioError(f"{self._description} cannot be reached: {error}") from error
