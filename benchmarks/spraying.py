"""Usage: python -m benchmarks.spraying DATA [LENGTH_M [FIRST_SEED]]

Sprays simulated drives over the plants of DATA/maize/val, with slipping tracks, RTK and 50 ms
valves: as fallow with no teaching, and with a model that is taught from DATA/maize/train.
"""

import shutil
import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from benchmarks.measure import print_header, print_row
from tests.support.command import weedscout
from tests.support.data import DATA
from tests.support.spraying import score
from weed_core.common.roles import WEED
from weed_core.detection.detections import Detections
from weed_core.geometry.ground import as_pairs
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.sources.bag import Bag
from weed_core.sources.reading import read_frames
from weed_sim.drive import DriveSettings, simulate_drive
from weed_sim.optics import Optics
from weed_sim.scene import BOOM, MOUNTING
from weed_sim.stock import photo_stock
from weed_sim.truth import GEOMETRY_FILE, TrueGeometry
from weed_tools.cli.console import Problems
from weed_tools.evaluation.drive import map_frames
from weed_tools.evaluation.spraying import SprayReplay, describe_spraying, score_by_geometry
from weed_tools.export.application import applications_of

_CROP, _PHOTOS_PER_CLASS, _LENGTH_M = "Maize", 20, 16.0
_DRIVES = {
    "0.3 m/s, curves": DriveSettings(speed_m_s=0.3, curve_deg_m=15, fps=10),
    "1 m/s": DriveSettings(speed_m_s=1),
    "2 m/s, curves": DriveSettings(speed_m_s=2, curve_deg_m=15),
    "0.3 to 2 m/s, curves": DriveSettings(speed_m_s=2, slowest_m_s=0.3, curve_deg_m=15),
}
# Twice the nozzles on the same boom. Fewer weeds then share one with the crop's buffer.
_FINE_BOOM = replace(
    BOOM,
    nozzles_left_m=", ".join(f"{left_m:.4f}" for left_m in 0.02 + 0.046 * np.arange(-7.5, 8)),
    nozzle_widths_m="0.0461",
)
_MIN_COVERED, _MIN_EDGES, _EDGE_M, _MAX_AREA_RATIO = 0.98, 0.95, 0.02, 1.25


class _Witness(SprayReplay):
    """Also puts each detection on the true ground, by the simulator's own lens and route."""

    def __init__(self, drive: DriveSettings, truth: TrueGeometry) -> None:
        super().__init__(BOOM, Rig(MOUNTING))
        self.fine = SprayReplay(_FINE_BOOM, Rig(MOUNTING))
        ground_m = Optics(drive.width, drive.height, MOUNTING).ground_m
        self._ground, self._truth = ground_m[..., 0] + 1j * ground_m[..., 1], truth
        self._plants: dict[int, tuple[str, Any]] = {}

    def add(self, frame: Frame, detections: Detections) -> None:
        super().add(frame, detections)
        self.fine.add(frame, detections)
        if detections.is_carried:
            return
        for index, (number, _, role, _, (_, top, _, height)) in enumerate(detections):
            shape = self._plants.get(number, ("", None))[1]
            if shape is None or top + height < len(self._ground) - 1:  # it has not begun to leave
                offsets = (self._ground[p[:, 1], p[:, 0]] for p in detections.polygons(index))
                places = (self._truth.place(o, np.array([frame.stamp_ns / 1e9])) for o in offsets)
                pieces = [shapely.Polygon(as_pairs(p[:, 0])) for p in places if len(p) > 2]
                valid = shapely.make_valid(pieces, method="structure", keep_collapsed=False)
                shape = shapely.union_all(valid)
            self._plants[number] = role, shape

    def shapes(self, are_weeds: bool) -> Any:
        plants = self._plants.values()
        return np.array([s for role, s in plants if (role == WEED) == are_weeds and s.area], object)


def run(photos: list[Path]) -> bool:
    return spray_drives(DATA)


def spray_drives(data: Path, length_m: float = _LENGTH_M, first_seed: float = 1) -> bool:
    stock, met, ends = photo_stock(data / "maize" / "val", [_CROP]), [], []
    fallow = replace(stock, crops=stock.weeds)
    titles: tuple[str, ...] = (
        "Weeds",
        "Covered %",
        "Clear of crop",
        "Covered %",
        "Ideal %",
        "16 nozzles %",
    )
    titles += "Edges", "Within 2 cm %"
    print_header("Against its own detections", *titles, "Of ideal edges %", "Area / least")
    with tempfile.TemporaryDirectory() as scratch:
        fields = {"fallow": (fallow, PipelineSettings(crop="none"))}
        fields["taught"] = stock, PipelineSettings(_teach(data, Path(scratch)))
        for field, (plants, settings) in fields.items():
            for seed, (title, drive) in enumerate(_DRIVES.items(), int(first_seed)):
                way_m = length_m / (2 if drive.speed_m_s < 1 else 1)
                drive = replace(drive, seed=seed, length_m=way_m)
                simulate_drive(bag := Path(scratch, "bag"), drive, plants)
                aim, fine, end = _spray(bag, drive, settings)
                shutil.rmtree(bag)
                near = float((aim.edge_errors_m <= _EDGE_M).mean())
                row = [aim.weeds, 100 * aim.covered, aim.clear_weeds, 100 * aim.clear_covered]
                row += [
                    100 * aim.clear_ideal,
                    100 * fine.clear_covered,
                    len(aim.edge_errors_m),
                    100 * near,
                    100 * (aim.ideal_errors_m <= _EDGE_M).mean(),
                ]
                print_row([f"{field}, {title}", *row, f"{aim.area_ratio:.2f}"])
                met += [aim.covered >= _MIN_COVERED, near >= _MIN_EDGES]
                met += [aim.area_ratio <= _MAX_AREA_RATIO]
                ends.append((f"{field}, {title}", end))
    print_header("End to end", "True weeds", "Covered %", "Crop sprayed %", "Liquid saved %")
    for title, end in ends:
        shares = (end[key] for key in ("weeds_covered", "crop_sprayed", "liquid_saved"))
        print_row([title, end["true_weeds"], *("" if s is None else 100 * s for s in shares)])
    return all(met)


def _teach(data: Path, folder: Path) -> str:
    for kind in filter(Path.is_dir, (data / "maize" / "train").iterdir()):
        (examples := folder / "examples" / kind.name).mkdir(parents=True)
        photos = sorted(kind.iterdir())
        for photo in photos[:: max(1, len(photos) // _PHOTOS_PER_CLASS)][:_PHOTOS_PER_CLASS]:
            shutil.copy(photo, examples)
    weedscout("teach", folder / "examples", "--out", folder / "taught.onnx", "--crop", _CROP)
    return str(folder / "taught.onnx")


def _spray(path: Path, drive: DriveSettings, settings: PipelineSettings) -> tuple[Any, Any, Any]:
    truth = TrueGeometry.read(path / GEOMETRY_FILE)
    replay, frames = (
        _Witness(drive, truth),
        read_frames(Bag(path), Problems().report, threading.Event()),
    )
    (mapped,) = map_frames(frames, [Pipeline(settings)], Rig(MOUNTING), replay)
    shapes = replay.shapes(True), replay.shapes(False)
    aim, fine = (
        score(each.sprayer.settings, each.sprayer.boom, each.valves.flowing, truth, *shapes)
        for each in (replay, replay.fine)
    )
    end = describe_spraying(applications_of(mapped.field)[0]) | score_by_geometry(replay, truth)
    return aim, fine, end


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3, 4):
        sys.exit(__doc__)
    is_met = spray_drives(Path(sys.argv[1]), *map(float, sys.argv[2:]))
    sys.exit(0 if is_met else "A target was missed.")
