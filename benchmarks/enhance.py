"""The tuned enhancers beside their from-the-formula references, on one thread."""

from functools import partial
from pathlib import Path
from statistics import median

import cv2

from benchmarks.measure import as_frame, print_header, print_row
from tests.support.reference import REFERENCES
from weed_core.imaging.enhance import ENHANCERS
from weed_tools.evaluation.latency import median_ms

# How many times faster than the reference, and how close to it in dB.
TARGETS = {"msrecr": (10, 40), "msrcr": (100, 35)}
_FRAMES = 6


def run(photos: list[Path]) -> bool:
    cv2.setNumThreads(1)
    frames = [as_frame(photo, 1280, 720) for photo in photos[:_FRAMES]]
    print_header(
        "1280x720", "Tuned ms", "Reference ms", "Times faster", "Worst dB", "Unenhanced dB"
    )
    met = True
    for method, (min_ratio, min_db) in TARGETS.items():
        enhance, reference = ENHANCERS[method](), REFERENCES[method]
        tuned_ms, reference_ms, agreement_db, unenhanced_db = [], [], [], []
        for pixels in frames:
            expected = reference(pixels)
            agreement_db.append(cv2.PSNR(enhance(pixels), expected))
            unenhanced_db.append(cv2.PSNR(pixels, expected))
            tuned_ms.append(median_ms(partial(enhance, pixels), 15))
            reference_ms.append(median_ms(partial(reference, pixels), 1))
        times_ms = median(tuned_ms), median(reference_ms)
        ratio = times_ms[1] / times_ms[0]
        print_row([method, *times_ms, ratio, min(agreement_db), min(unenhanced_db)])
        met &= ratio >= min_ratio and min(agreement_db) >= min_db
    return met
