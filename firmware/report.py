"""Prints a line of readings each second. docs/reference/telemetry.md has the format."""

from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

from machine import WDT

import bh1750
import sht
from bus import Bus, SensorError
from host import say, wait_ms

PERIOD_MS = 1000


def run(watchdog: WDT) -> None:
    # A bus each, so that a sensor which jams its wires does not take the other with it.
    air_bus = Bus(scl="B6", sda="B7")
    light_bus = Bus(scl="B10", sda="B9")
    while True:
        start_ms = ticks_ms()
        say(f"WS1,{_air(air_bus)},{_light(light_bus)}")
        watchdog.feed()
        wait_ms(PERIOD_MS - ticks_diff(ticks_ms(), start_ms))


def _air(bus: Bus) -> str:
    try:
        temperature_c, humidity_percent = sht.measure(bus)
    except SensorError as error:
        return f"{error.args[0]},{error.args[0]}"
    return f"{temperature_c:.2f},{humidity_percent:.2f}"


def _light(bus: Bus) -> str:
    try:
        return f"{bh1750.measure_lx(bus):.1f}"
    except SensorError as error:
        return str(error.args[0])
