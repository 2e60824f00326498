"""Whole commands, start-up included, on one photo and on many."""

import tempfile
from functools import partial
from itertools import count, cycle
from pathlib import Path

from benchmarks.measure import print_header, print_row
from tests.support.command import weedscout
from weed_core.evaluation.latency import median_ms
from weed_core.photos import read_photo, write_photo
from weed_core.plants.finder import crop_plant, find_plants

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
        _time_teaching(photos, Path(scratch))
    return True


def _time_teaching(photos: list[Path], scratch: Path) -> None:
    """On the frames' own plants, in classes that mean nothing."""
    plants = [
        crop_plant(frame, box)
        for frame in map(read_photo, photos)
        for box in find_plants(frame).tolist()
    ]
    print_header("teach: classes", "Photos of each", "s")
    for classes, each in ((2, 10), (8, 10), (20, 100)):
        examples = scratch / f"examples{classes}"
        for number, plant in zip(range(classes * each), cycle(plants)):
            write_photo(examples / f"class{number % classes}" / f"{number}.jpg", plant)
        command = partial(weedscout, "teach", examples, "--out", examples.with_suffix(".onnx"))
        print_row([classes, each, median_ms(command, 1) / 1000])
