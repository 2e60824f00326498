"""The plants that came into view, and the way that the robot truly took."""

import csv
import json
from itertools import product
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.ground import Points
from weed_sim.earth import FieldSite
from weed_sim.ground import leaf_hull_m
from weed_sim.instruments import stamp_ns_at, ticks
from weed_sim.layout import PLOT_M, Layout, Plot, Standing
from weed_sim.optics import Optics
from weed_sim.route import PlannedRoute, TruePose
from weed_sim.stock import Stock

TRUTH_FILE, GEOMETRY_FILE = "truth.csv", "geometry.json"
_ROUTE_HZ = 50
_COLUMNS = ("label", "latitude", "longitude", "x", "y", "stamp")
_STRAYING_M = 0.05  # a sown plant may stand just outside its plot


class TruthWriter:
    def __init__(self, file: TextIO, layout: Layout, site: FieldSite) -> None:
        self.plants: list[Standing] = []
        self._layout, self._site = layout, site
        self._listed: dict[Plot, int] = {}  # a bit for each plant
        self._rows = csv.writer(file, lineterminator="\n")
        self._rows.writerow(_COLUMNS)

    def note_frame(self, optics: Optics, pose: TruePose, stamp_ns: int) -> None:
        rim_m = pose.place(optics.rim_m)
        first = ((rim_m.min(axis=0) - _STRAYING_M) // PLOT_M).astype(int).tolist()
        last = ((rim_m.max(axis=0) + _STRAYING_M) // PLOT_M).astype(int).tolist()
        for plot in product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)):
            plants, listed = self._layout.plants(plot), self._listed.get(plot, 0)
            places_m = np.array([(plant.x_m, plant.y_m) for plant in plants]).reshape(-1, 2)
            seen = optics.sees((places_m - pose[:2]) @ pose.rotation)
            for number in np.flatnonzero(seen).tolist():
                if not listed >> number & 1:
                    self._listed[plot] = listed = listed | 1 << number
                    self._write(plants[number], stamp_ns)

    def _write(self, plant: Standing, stamp_ns: int) -> None:
        label, x_m, y_m = plant.label, plant.x_m, plant.y_m
        degrees = (f"{value:.9f}" for value in self._site.degrees(x_m, y_m))
        stamp = "{}.{:09d}".format(*divmod(stamp_ns, 10**9))
        self._rows.writerow([label, *degrees, f"{x_m:.4f}", f"{y_m:.4f}", stamp])
        self.plants.append(plant)


class TrueGeometry(NamedTuple):
    """In the drive's frame."""

    route: NDArray[np.float64]  # rows of a stamp in seconds, x, y and yaw
    crops: list[NDArray[np.float64]]  # the convex hull of each one's leaves
    weeds: list[NDArray[np.float64]]

    @staticmethod
    def of(route: PlannedRoute, plants: list[Standing], stock: Stock) -> "TrueGeometry":
        times_s = ticks(0, _ROUTE_HZ, route.duration_s + 1 / _ROUTE_HZ)
        poses = np.array([(stamp_ns_at(t) / 1e9, *route.pose_at(t)) for t in times_s])
        crops, weeds = (
            [leaf_hull_m(p, stock) for p in plants if (p.label in stock.weeds) == are_weeds]
            for are_weeds in (False, True)
        )
        return TrueGeometry(poses, crops, weeds)

    @staticmethod
    def read(path: Path) -> "TrueGeometry":
        try:
            parts = json.loads(path.read_bytes())
            crops, weeds = ([*map(np.array, parts[role])] for role in ("crops", "weeds"))
            return TrueGeometry(np.reshape(parts["route"], (-1, 4)), crops, weeds)
        except (KeyError, TypeError, ValueError):
            raise WeedscoutError(f"{path} is damaged: simulate the drive again") from None

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(self._asdict(), default=lambda rows: rows.round(5).tolist()))

    def place(self, offsets: Points, stamps_s: NDArray[np.float64]) -> Points:
        """Points that are forward and to the left of the robot, as [offset, stamp]."""
        x, y, yaw = (np.interp(stamps_s, self.route[:, 0], axis) for axis in self.route.T[1:])
        return np.asarray(x + 1j * y + np.outer(offsets, np.exp(1j * yaw)))
