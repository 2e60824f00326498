"""Usage: python -m benchmarks.calibration [TRIALS]

How well `weedscout calibrate camera` recovers rendered cameras. TRIALS is for each lens.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import print_header, print_row
from tests.support.board_camera import THICKNESS_M, BoardCamera
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_tools.calibration.corners import find_corners
from weed_tools.calibration.solving import Placing, solve

SIZE = (1280, 720)
# Each lens's greatest height for an A4 board; above it the board is A3.
A4_HEIGHTS_M = {"normal": 0.9, "wide": 0.6, "fisheye": 0.45}
PITCHES_DEG = (90, 88, 75, 60)


def trial(lens: str, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    height_m = A4_HEIGHTS_M[lens] * random.uniform(0.55, 1.4)
    roll, yaw = random.uniform(-5, 5, 2) * bool(seed % 4)
    mounting = Mounting(height_m, 0.5, -0.1, roll, PITCHES_DEG[seed % 4], yaw)
    paper = "a4" if height_m <= A4_HEIGHTS_M[lens] else "a3"
    camera = BoardCamera(mounting, lens, SIZE, paper, seed, bow_m=random.uniform(0, 0.002))
    flat, tilted = (
        {Path(kind, str(n)): seen for n, seen in enumerate(map(find_corners, photos)) if seen}
        for kind, photos in (("flat", camera.flat_photos()), ("tilted", camera.tilted_photos()))
    )
    forward_m, left_m = camera.first_m.tolist()
    placing = Placing(camera.square_m, forward_m, left_m, THICKNESS_M)
    found = solve(flat, tilted, SIZE, placing, lambda note: print(note, file=sys.stderr))
    height, tilt_deg = camera.errors(found.mounting)
    misses_mm = 1000 * camera.misses_m(GroundProjector(found.lens.calibration, found.mounting))
    return [100 * height, tilt_deg, float(np.median(misses_mm)), float(misses_mm.max())]


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 12
    print_header("Lens", "Refused", "Height, %", "Tilt, degrees", "Ground, mm: median", "worst")
    for number, lens in enumerate(A4_HEIGHTS_M):
        results = []
        for seed in range(number * trials, (number + 1) * trials):
            try:
                results.append(trial(lens, seed))
            except WeedscoutError as error:
                print(f"seed {seed}: {error}", file=sys.stderr)
        height, tilt, *ground = np.max(results, axis=0).tolist()
        refused = f"{trials - len(results)} of {trials}"
        print_row([lens, refused, f"{height:.2f}", f"{tilt:.2f}", *ground])


if __name__ == "__main__":
    main()
