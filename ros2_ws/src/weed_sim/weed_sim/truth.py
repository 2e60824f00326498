"""The list of the plants that came into view."""

import csv
from itertools import product
from typing import TextIO

import numpy as np

from weed_sim.earth import FieldSite
from weed_sim.layout import PLOT_M, Layout, Plot, Standing
from weed_sim.optics import Optics
from weed_sim.route import TruePose

TRUTH_FILE = "truth.csv"
_COLUMNS = ("label", "latitude", "longitude", "x", "y", "stamp")
_STRAYING_M = 0.05  # a sown plant may stand just outside its plot


class TruthWriter:
    def __init__(self, file: TextIO, layout: Layout, optics: Optics, site: FieldSite) -> None:
        self.plants = 0
        self._layout, self._optics, self._site = layout, optics, site
        self._listed: dict[Plot, int] = {}  # a bit for each plant
        self._rows = csv.writer(file, lineterminator="\n")
        self._rows.writerow(_COLUMNS)

    def note_frame(self, pose: TruePose, stamp_ns: int) -> None:
        rim_m = pose.place(self._optics.rim_m)
        first = ((rim_m.min(axis=0) - _STRAYING_M) // PLOT_M).astype(int).tolist()
        last = ((rim_m.max(axis=0) + _STRAYING_M) // PLOT_M).astype(int).tolist()
        for plot in product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)):
            plants, listed = self._layout.plants(plot), self._listed.get(plot, 0)
            places_m = np.array([(plant.x_m, plant.y_m) for plant in plants]).reshape(-1, 2)
            seen = self._optics.sees((places_m - pose[:2]) @ pose.rotation)
            for number in np.flatnonzero(seen).tolist():
                if not listed >> number & 1:
                    self._listed[plot] = listed = listed | 1 << number
                    self._write(plants[number], stamp_ns)

    def _write(self, plant: Standing, stamp_ns: int) -> None:
        label, x_m, y_m = plant.label, plant.x_m, plant.y_m
        degrees = (f"{value:.9f}" for value in self._site.degrees(x_m, y_m))
        stamp = "{}.{:09d}".format(*divmod(stamp_ns, 10**9))
        self._rows.writerow([label, *degrees, f"{x_m:.4f}", f"{y_m:.4f}", stamp])
        self.plants += 1
