"""Usage: python -m benchmarks.safe_speed DATA

Counts cut-outs of DATA/maize/val on simulated drives below, at and above the doctor's safe speed.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import print_header, print_row
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.rig import Rig
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_sim.optics import Optics
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.stock import photo_stock
from weed_tools.doctor.limits import view_of
from weed_tools.doctor.rehearsal import simulated_frames
from weed_tools.evaluation.drive import map_frames, pair_up

_DRIVE = DriveSettings(seed=5, length_m=10, width=640, height=360)
# Pitch and yaw in degrees, and plants in a square metre.
_CASES = ((90, 0, 15), (90, 90, 15), (70, 0, 15), (55, 0, 15), (45, 0, 15), (84, 0, 60))
_SHARES, _ALWAYS_SEEN_M, _MATCH_M = (0.3, 1, 2.5), (2, 9.5), 0.05


def main(data: Path) -> None:
    stock = photo_stock(data / "maize" / "val", ["Maize"])
    print_header("Pitch, yaw, plants", "Stride cm", *(f"{share:g} times" for share in _SHARES))
    for pitch, yaw, density in _CASES:
        mounting = replace(MOUNTING, camera_pitch_deg=pitch, camera_yaw_deg=yaw)
        lens = Optics(_DRIVE.width, _DRIVE.height, mounting).camera_info(0)
        view, maps = view_of(GroundProjector(lens, mounting)), []
        for share in _SHARES:  # at 1 m/s, with frame rate and exposure both at that share
            drive = replace(_DRIVE, exposure_ms=1000 * share * view.smear_m, plants_per_m2=density)
            frames = simulated_frames(
                SimulatedScene(drive, stock, mounting), 1 / (share * view.stride_m)
            )
            (mapped,) = map_frames(frames, [Pipeline(PipelineSettings())], Rig(mounting))
            at = mapped.field.plants.position
            maps.append(at[(at[:, 0] > _ALWAYS_SEEN_M[0]) & (at[:, 0] < _ALWAYS_SEEN_M[1])])
        cells = [f"{len(at)} ({len(pair_up(at, maps[0], _MATCH_M)[0])})" for at in maps]
        print_row([f"{pitch}, {yaw}, {density}", 100 * view.stride_m, *cells])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
