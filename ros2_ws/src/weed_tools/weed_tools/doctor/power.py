"""A Jetson's power, from NVIDIA's tegrastats."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

# A rail's first figure is the present one. An average and a peak may follow.
_RAIL = re.compile(r"(?<!\S)([A-Z][A-Z0-9_]*) ([0-9]{1,7})mW")
# The rails that make up the whole. Any other is a part of one of these.
_TOTALS = (
    ("VDD_IN",),  # Orin Nano and NX: the module
    ("VIN",),  # Thor: the module and its carrier
    ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"),  # AGX Orin: the module
    ("VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"),  # Thor on a carrier without a meter
)
_INTERVAL_MS = 200


def watts_in(line: str) -> float | None:
    rails = {name: int(milliwatts) for name, milliwatts in _RAIL.findall(line)}
    for names in _TOTALS:
        if rails.keys() >= set(names):
            return sum(rails[name] for name in names) / 1000
    return None


@contextmanager
def metering() -> Iterator[list[float]]:
    """The list holds the readings, in watts, once the block has ended."""
    readings: list[float] = []
    # Into a file it might write only whole blocks, and the last would be lost.
    command = ["stdbuf", "-oL", "tegrastats", "--interval", str(_INTERVAL_MS)]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdout=log) as meter:
            try:
                yield readings
            finally:
                meter.kill()  # its own --stop would end other people's too
        log.seek(0)
        *lines, _ = log.read().decode(errors="replace").split("\n")  # the last may be cut
    readings += (watts for line in lines if (watts := watts_in(line)) is not None)
