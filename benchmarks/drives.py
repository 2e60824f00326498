"""Usage: python -m benchmarks.drives DATA MODEL [SPLIT]

Maps simulated 50 m drives over DATA/maize/val, with a MODEL taught from maize/train, and counts the
plants under a window that pans across DATA/carrot/SPLIT (train by default).
"""

import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import print_header, print_row
from weed_core.config.defaults import MIN_PLANT_FRACTION
from weed_core.detection.opening import detect_plants
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame, Pixels
from weed_core.imaging.photos import read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.sources.bag import Bag
from weed_core.sources.reading import read_ahead, read_frames
from weed_sim.drive import TRUTH_FILE, DriveSettings, simulate_drive
from weed_sim.stock import photo_stock
from weed_tools.cli.console import Problems
from weed_tools.datasets.outlines import read_outlined_frames
from weed_tools.evaluation.drive import MappedDrive, map_frames, pair_up, score_drive
from weed_tools.evaluation.truth import read_truth

_MATCH_M = 0.15
_EXACT = DriveSettings(seed=1, length_m=50, exact_poses=True, heading_deg=0)
_SERPENTINE = DriveSettings(seed=4, length_m=30, rows=4, reverse_m=3)
_SAME_FIELD = {
    "North": _EXACT,
    "East, southern hemisphere": replace(_EXACT, heading_deg=90, latitude=-33.9, longitude=151.2),
    "South, western hemisphere": replace(_EXACT, heading_deg=180, latitude=42, longitude=-93.6),
    "West, both": replace(_EXACT, heading_deg=270, latitude=-34.6, longitude=-58.4),
}
_OTHERS = {
    "Another field": replace(_EXACT, seed=2),
    "Another, at 30 fps": replace(_EXACT, seed=3, fps=30),
    "Serpentine, noisy, reversing": _SERPENTINE,
    "The same, 60 s without a fix": replace(_SERPENTINE, no_fix_s=60),
    "The same, plain GNSS": replace(_SERPENTINE, gnss_noise_m=1.0),
}
# The axis that it moves along, its length there, and its step, in pixels.
_PANS = ((0, 720, 40), (0, 612, 12), (0, 918, 20), (1, 816, 16), (1, 640, 32), (1, 1000, 100))


def map_drives(data: Path, model: str) -> None:
    stock = photo_stock(data / "maize" / "val", ["Maize"])
    titles = (
        "Drive",
        "True",
        "Unseen",
        "Counted",
        "Error %",
        "Right %",
        "Median cm",
        "95% cm",
        "Delay s",
    )
    print_header(*titles, "Stated cm", "Times real time")
    drives: dict[DriveSettings, tuple[MappedDrive, dict[int, int]]] = {}
    for title, settings in (_SAME_FIELD | _OTHERS).items():
        with tempfile.TemporaryDirectory() as scratch:
            simulate_drive(path := Path(scratch, "bag"), settings, stock)
            truth, bag = read_truth(path / TRUTH_FILE), Bag(path)
            frames = read_ahead(read_frames(bag, Problems().report, threading.Event()))
            pipeline = Pipeline(PipelineSettings(model))
            (drive,) = map_frames(frames, [pipeline], Rig().or_else(bag.mounting))
        score, plants = score_drive(drive, truth, _MATCH_M), drive.field.plants
        assert truth.degrees is not None
        places = drive.field.from_degrees(truth.degrees)
        ours, theirs, errors_m = pair_up(plants.position, places, _MATCH_M)
        drives[settings] = drive, dict(zip(plants.id[ours].tolist(), theirs, strict=True))
        if settings.no_fix_s or settings.gnss_noise_m > _MATCH_M:
            # The nearest plant is no longer the right one, but the same pictures give the same ids.
            known = drives[_SERPENTINE][1]
            pairs = zip(plants.id.tolist(), plants.position, strict=True)
            errors_m = [float(np.hypot(*at - places[known[n]])) for n, at in pairs if n in known]
            score["accuracy"] = score["delay_s"] = None
        print_row(
            [
                title,
                len(places),
                score["on_unseen_ground"],
                drive.counts.total(),
                100 * score["count_error"],
                100 * score["accuracy"] if score["accuracy"] else "",
                *(100 * np.percentile(errors_m, [50, 95])).tolist(),
                f"{score['delay_s']['median']:.2f}" if score["delay_s"] else "",
                100 * float(np.median(plants.uncertainty_m)),
                drive.duration_s / drive.elapsed_s,
            ]
        )
    maps = [drives[settings] for settings in _SAME_FIELD.values()]
    names = [(drive.field.plants.label.tolist(), partners) for drive, partners in maps]
    print(f"\nThe four headings give the same plants: {all(n == names[0] for n in names)}")


def pan_windows(data: Path, split: str) -> None:
    frames = [frame for frame in read_outlined_frames(data / "carrot") if frame.split == split]
    pictures = [read_photo(frame.path) for frame in frames]
    whole, marked = sum(len(detect_plants(pixels)) for pixels in pictures), 0
    for frame, pixels in zip(frames, pictures, strict=True):
        height, width = pixels.shape[:2]
        areas = frame.plants(width, height)[:, 2:].prod(axis=1)
        marked += int((areas >= MIN_PLANT_FRACTION * width * height).sum())
    against = "Against whole frames %", "Against the masks %", "Same smallest plant %"
    print_header(f"carrot/{split}", "Plants", *against)
    print_row(["Masks", marked, "", "", ""])
    print_row(["Whole frames", whole, "", 100 * (whole / marked - 1), ""])
    for axis, length, step in _PANS:
        # The smallest plant is a share of the frame, so by default a window finds smaller ones.
        count, like_count = (
            sum(_count_under_window(pixels, axis, length, step, fraction) for pixels in pictures)
            for fraction in np.multiply(MIN_PLANT_FRACTION, [1, pictures[0].shape[axis] / length])
        )
        title = f"{length} px, {('down', 'across')[axis]} by {step}"
        shares = count / whole, count / marked, like_count / whole
        print_row([title, count, *(100 * (share - 1) for share in shares)])


def _count_under_window(pixels: Pixels, axis: int, length: int, step: int, fraction: float) -> int:
    last = pixels.shape[axis] - length
    frames = (
        Frame(
            pixels.take(range(start, start + length), axis),
            index,
            index * 10**9 // 15,
            is_last=start == last,
        )
        for index, start in enumerate([*range(0, last, step), last])
    )
    pipeline = Pipeline(PipelineSettings(min_plant_fraction=fraction))
    return map_frames(frames, [pipeline], Rig())[0].counts.total()


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    pan_windows(Path(sys.argv[1]), "".join(sys.argv[3:]) or "train")
    map_drives(Path(sys.argv[1]), sys.argv[2])
