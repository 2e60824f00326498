"""A sprayer on a simulated drive, scored by the simulator's geometry. Benchmarks use it too."""

import heapq
import json
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.detection.detections import Detections
from weed_core.geometry.ground import GroundProjector, as_pairs
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.map_builder import FrameDetections
from weed_core.spraying.area import area_document
from weed_core.spraying.sprayer import Sprayer
from weed_sim import instruments
from weed_sim.clock import VirtualClock
from weed_sim.earth import FieldSite
from weed_sim.ground import leaf_hull_m
from weed_sim.instruments import stamp_ns_at
from weed_sim.layout import PLOT_M, Layout
from weed_sim.optics import Optics
from weed_sim.route import PlannedRoute
from weed_sim.scene import BOOM, MOUNTING
from weed_sim.settings import DriveSettings
from weed_sim.stock import drawn_stock
from weed_sim.truth import TrueGeometry
from weed_sim.valves import SimulatedValves
from weed_tools.evaluation.liquid import areas_within, shapes_of, strips, swept
from weed_tools.evaluation.spraying import FRAME_LATENCY_NS, MESSAGE_LATENCY_NS

SIZE = (640, 360)
OPTICS = Optics(*SIZE, MOUNTING)
GROUND = GroundProjector(OPTICS.camera_info(0), MOUNTING)
_STEP_M = 0.002
_VIEW_M = OPTICS.ground_m[[0, 0, 0, -1, -1, -1], [0, 320, -1, -1, 320, 0]].astype(float)


class Plant(NamedTuple):
    label: str
    role: str
    corners: np.ndarray


def disc(x_m, y_m, radius_m=0.03, label="Fat_Hen", role="weed"):
    return Plant(label, role, as_pairs(complex(x_m, y_m) + radius_m * 1j ** np.arange(0, 4, 0.25)))


def mat(start_m, end_m, half_width_m=0.5):
    box = shapely.box(start_m, -half_width_m, end_m, half_width_m)
    return Plant("Fat_Hen", "weed", shapely.get_coordinates(box))


def area_file(folder, *rings):
    """The rings are in the drive's frame."""
    site, path = site_of(DriveSettings()), folder / "area.geojson"
    degrees = [[site.degrees(*corner)[::-1] for corner in ring] for ring in rings]
    path.write_text(json.dumps(area_document({"coordinates": [degrees]}, [], path)))
    return str(path)


def drawn_field(drive):
    stock = drawn_stock()
    layout = Layout(stock, drive.plants_per_m2, drive.seed)
    plots = np.ndindex(int(drive.length_m / PLOT_M) + 1, 4)
    return [
        Plant(p.label, "weed" if p.label in stock.weeds else "crop", leaf_hull_m(p, stock))
        for column, row in plots
        for p in layout.plants((column, row - 2))
        if p.x_m > 0.6
    ]


class SprayedDrive:
    """Its camera gives the plants' true outlines, so it needs no pictures.

    While it runs, set `looks` to what frames should say, or add topics to `silent`.
    """

    def __init__(self, plants=None, settings=BOOM, valves=None, **drive):
        self.drive = drive = DriveSettings(**drive)
        self.plants = drawn_field(drive) if plants is None else plants
        self.route, self.site = PlannedRoute(drive), site_of(drive)
        self.valves = valves or SimulatedValves(len(settings.nozzles_left_m.split(",")))
        self.reports, self.looks, self.silent, self.time_s = [], {}, set(), 0.0
        self.sprayer = Sprayer(settings, self.valves, self.reports.append)
        self.sprayer.mount(MOUNTING)
        self.sprayer.arm()
        self.clock = VirtualClock(self.sprayer.tick)
        self.clock.run_until(stamp_ns_at(0))
        self._tree = shapely.STRtree(shapes_of([plant.corners for plant in self.plants]))
        tracks, sky = np.random.default_rng(drive.seed).spawn(2)
        times_s = instruments.ticks(0.013, drive.fps, self.route.duration_s + 0.15)
        self._events = heapq.merge(
            instruments.odometry(self.route, drive.exact_poses, tracks),
            instruments.fixes(self.route, self.site, MOUNTING, drive, sky),
            (("frames", stamp_ns_at(time_s), time_s) for time_s in times_s),
            key=lambda event: event[1],
        )

    def run(self, until_s=np.inf):
        for topic, stamp_ns, content in self._events:
            self.time_s = (stamp_ns - stamp_ns_at(0)) / 1e9
            if topic == "frames" and topic not in self.silent:
                look = partial(self.sprayer.see, "front", GROUND, *self.look(stamp_ns, content))
                self.clock.at(stamp_ns + FRAME_LATENCY_NS, look)
            elif topic in {"odom", "gps/fix"} - self.silent:
                hear = partial(self.sprayer.receive, topic, content)
                self.clock.at(stamp_ns + MESSAGE_LATENCY_NS, hear)
            self.clock.run_until(stamp_ns)
            if self.time_s >= until_s:
                return self
        self.sprayer.close()
        return self

    @property
    def truth(self):
        outlines = (
            [p.corners for p in self.plants if (p.role == "weed") == are_weeds]
            for are_weeds in (False, True)
        )
        return TrueGeometry(TrueGeometry.of(self.route, [], None).route, *outlines)

    @property
    def wet(self):
        return strips(self.sprayer.boom, self.valves.flowing, self.truth)

    def wet_shares(self):
        shapes = shapes_of([plant.corners for plant in self.plants])
        return (areas_within(shapes, self.wet) / shapely.area(shapes)).round(2).tolist()

    def outcomes(self):
        """By each weed's place in `plants`."""
        return {weed.id: weed.outcome for report in self.reports for weed in report.weeds}

    def look(self, stamp_ns, time_s):
        pose, ids, polygons = self.route.pose_at(time_s), [], []
        view = shapely.Polygon(pose.place(_VIEW_M))
        for index in self._tree.query(view, "intersects").tolist():
            seen = shapely.segmentize(view.intersection(self._tree.geometries[index]), 0.05)
            pixels = OPTICS.pixels_of((shapely.get_coordinates(seen) - pose[:2]) @ pose.rotation)
            ids.append(index)
            polygons.append([pixels.round().astype(np.int32)])
        names = [Prediction(*self.plants[index][:2], 0.9) for index in ids]
        found = Detections(np.array(ids, np.int64), np.zeros((len(ids), 4), np.int32), names)
        return FrameDetections(stamp_ns, SIZE, replace(found, **self.looks)), polygons


def site_of(drive):
    return FieldSite(drive.latitude, drive.longitude, drive.heading_deg)


class Scores(NamedTuple):
    weeds: int  # within the boom, that the nozzles can wet while the crop's buffer stays dry
    covered: float  # the share of those that are at least nine tenths wet
    clear_weeds: int  # within the boom and outside the buffer, if only just beside it
    clear_covered: float
    clear_ideal: float  # the share of those that the ideal sprayer covers
    edge_errors_m: np.ndarray  # from each pulse's edges to the nearest ideal ones
    ideal_errors_m: np.ndarray  # the other way, so that pulses which are missing count
    area_ratio: float
    crop_sprayed: float


def score(settings, boom, flowing, truth, weeds, crops):
    """Against a sprayer that knows those shapes and its true pose, and has no delay."""
    stamps_s = _even_stamps_s(truth)
    weed_tree, crop_tree = shapely.STRtree(weeds), shapely.STRtree(crops)
    ideal, errors_m, ideal_errors_m = [], [], []
    for ends, spans in zip(boom.ends, flowing, strict=True):
        places = truth.place(ends, stamps_s)
        lines, is_on = shapely.linestrings(as_pairs(places.T)), np.zeros(len(stamps_s), bool)
        is_on[weed_tree.query(lines, "dwithin", settings.weed_margin_m)[0]] = True
        is_on[crop_tree.query(lines, "dwithin", settings.crop_buffer_m)[0]] = False
        edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2)
        edges_s = stamps_s[edges.clip(max=len(stamps_s) - 1)]
        ideal.append([span for span in (edges_s * 1e9).astype(int).tolist() if span[0] < span[1]])
        way_m = np.r_[0, np.abs(np.diff(places.mean(axis=0))).cumsum()]
        wanted, got = (
            np.interp(s, stamps_s, way_m) for s in (edges_s, np.reshape(spans, (-1, 2)) / 1e9)
        )
        got = got[got[:, 0] < way_m[-1]]  # the drive ends dead, which no valve could foresee
        gaps_m = np.abs(wanted[:, None] - got)
        errors_m += [*gaps_m.min(axis=0, initial=1).ravel()]
        ideal_errors_m += [*gaps_m.min(axis=1, initial=1).ravel()]
    wet, least = strips(boom, flowing, truth), strips(boom, ideal, truth)
    areas_m2 = shapely.area(weeds)
    is_covered = areas_within(weeds, wet) >= 0.9 * areas_m2
    is_within = areas_within(weeds, swept(boom, truth)) >= 0.999 * areas_m2
    ideal_shares = areas_within(weeds, least) / areas_m2
    is_possible = is_within & (ideal_shares >= 0.999)
    is_within[crop_tree.query(weeds, "dwithin", settings.crop_buffer_m)[0]] = False
    return Scores(
        int(is_possible.sum()),
        is_covered[is_possible].mean(),
        int(is_within.sum()),
        is_covered[is_within].mean(),
        (ideal_shares[is_within] >= 0.9).mean(),
        np.array(errors_m),
        np.array(ideal_errors_m),
        shapely.area(wet).sum() / shapely.area(least).sum(),
        areas_within(crops, wet).sum() / (shapely.area(crops).sum() or 1),
    )


def _even_stamps_s(truth):
    way_m = np.r_[0, np.linalg.norm(np.diff(truth.route[:, 1:3], axis=0), axis=1).cumsum()]
    return np.interp(np.arange(0, way_m[-1], _STEP_M), way_m, truth.route[:, 0])
