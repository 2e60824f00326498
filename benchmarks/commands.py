"""Whole commands, start-up included, on one photo and on many."""

import tempfile
from functools import partial
from itertools import count, cycle
from pathlib import Path

from benchmarks.measure import print_header, print_row
from tests.support.command import weedscout
from weed_core.evaluation.latency import median_ms

_MANY = 200


def run(photos: list[Path]) -> bool:
    print_header("Command", "1 photo, s", f"{_MANY} photos, s")
    print_row(["--help", f"{median_ms(lambda: weedscout('--help'), 5) / 1000:.2f}", ""])
    with tempfile.TemporaryDirectory() as scratch:
        many = Path(scratch, "many")
        many.mkdir()
        for number, photo in zip(range(_MANY), cycle(photos)):
            (many / f"{number}{photo.suffix}").symlink_to(photo.resolve())
        outs = (Path(scratch, f"out{number}") for number in count())
        commands = {
            "classify": lambda source: weedscout("classify", source),
            "scan": lambda source: weedscout("scan", source, "--out", next(outs)),
            "enhance": lambda source: weedscout("enhance", source, next(outs)),
        }
        for name, command in commands.items():
            one_ms = median_ms(partial(command, photos[0]), 5)
            many_ms = median_ms(partial(command, many), 1)
            print_row([name, f"{one_ms / 1000:.2f}", f"{many_ms / 1000:.2f}"])
    return True
