"""Spraying a bag's drive with simulated valves, and scoring where the liquid lands."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from weed_core.common import topics
from weed_core.common.cameras import camera_of
from weed_core.common.labels import fold_label
from weed_core.detection.detections import Detections
from weed_core.geometry.ground_finder import GroundFinder
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.spray_report import SprayReport
from weed_core.runs.scanning import scene_of
from weed_core.runs.survey import Numbers
from weed_core.spraying.settings import SprayerSettings, boom_of
from weed_core.spraying.sprayer import Sprayer
from weed_sim.clock import VirtualClock
from weed_sim.truth import TrueGeometry
from weed_sim.valves import SimulatedValves
from weed_tools.evaluation.liquid import Shapes, areas_within, shapes_of, strips, swept
from weed_tools.export.application import Application

# A bag does not say how long the robot would have taken. These are a small computer's.
FRAME_LATENCY_NS, MESSAGE_LATENCY_NS = 80_000_000, 5_000_000


class SprayReplay:
    """The robot's sprayer, armed, in the bag's time."""

    def __init__(self, settings: SprayerSettings, rig: Rig) -> None:
        self.publish: Callable[[SprayReport], None] = lambda _: None
        delays_s = settings.open_delay_s, settings.close_delay_s
        self.valves = SimulatedValves(len(boom_of(settings).nozzles), *delays_s)
        settings = replace(settings, dry_run=False)
        self.sprayer = Sprayer(settings, self.valves, lambda report: self.publish(report))
        self.sprayer.mount(rig.mounting)
        self.sprayer.arm()
        self._clock = VirtualClock(self.sprayer.tick)
        self._finders = {name: GroundFinder() for name in rig.cameras}
        for finder, camera in zip(self._finders.values(), rig.cameras.values(), strict=True):
            finder.mount(camera.mounting, camera.mounting_fault)
            if camera.calibration:
                finder.calibrate(camera.calibration)

    def add(self, frame: Frame, detections: Detections) -> None:
        for topic, message in frame.messages:
            if (camera := camera_of(topic, topics.CAMERA_INFO)) is not None:
                self._finders[camera].take_camera_info(message)
            elif topic in (topics.ODOMETRY, topics.FIX):
                arrival_ns = topics.stamp_ns_of(message.header) + MESSAGE_LATENCY_NS
                self._clock.at(arrival_ns, partial(self.sprayer.receive, topic, message))
        if detections.is_carried:
            see = partial(
                self.sprayer.see_carried, frame.camera, frame.stamp_ns, detections.is_still
            )
        else:
            scene = scene_of(frame, detections)
            ground = self._finders[frame.camera].fit(scene.size, detections.window)
            polygons = [detections.polygons(index) for index in range(len(detections))]
            see = partial(self.sprayer.see, frame.camera, ground, scene, polygons)
        self._clock.at(frame.stamp_ns + FRAME_LATENCY_NS, see)
        self._clock.run_until(frame.stamp_ns)


def describe_spraying(application: Application) -> dict[str, Any]:
    """docs/reference/scores.md explains the keys."""
    return {
        "weeds_seen": len(application.outcome),
        "weeds_sprayed": application.sprayed,
        "not_sprayed": dict(application.reasons),
        "sprayed_m2": application.wet_m2,
        "liquid_saved": application.saved,
        **dict.fromkeys(("true_weeds", "weeds_covered", "crop_sprayed")),
    }


def score_by_geometry(replay: SprayReplay, truth: TrueGeometry) -> dict[str, Any]:
    """Of the plants whose middle the boom passed over."""
    boom = replay.sprayer.boom
    wet, passed = strips(boom, replay.valves.flowing, truth), shapely.STRtree(swept(boom, truth))

    def within_boom(plants: Shapes) -> Shapes:
        return np.asarray(plants[np.unique(passed.query(shapely.centroid(plants), "within")[0])])

    weeds, crops = within_boom(shapes_of(truth.weeds)), within_boom(shapes_of(truth.crops))
    are_covered = areas_within(weeds, wet) > shapely.area(weeds) / 2
    return _scores(are_covered, areas_within(crops, wet).sum(), shapely.area(crops).sum())


def score_by_places(
    application: Application,
    seen: Shapes,
    labels: list[str],
    places: Numbers,
    crops: Collection[str],
) -> dict[str, Any]:
    """Of the plants on seen ground, each taken for a point."""
    points, crops = shapely.points(places), set(map(fold_label, crops))
    is_seen, is_wet = (
        np.isin(np.arange(len(points)), shapely.STRtree(ground).query(points, "intersects")[0])
        for ground in (seen, application.wet)
    )
    is_crop = np.array([fold_label(label) in crops for label in labels])
    is_seen_crop = is_seen & is_crop
    return _scores(is_wet[is_seen & ~is_crop], is_wet[is_seen_crop].sum(), is_seen_crop.sum())


def _scores(are_covered: Any, wet_crop: float, all_crop: float) -> dict[str, Any]:
    return {
        "true_weeds": len(are_covered),
        "weeds_covered": float(are_covered.mean()) if len(are_covered) else None,
        "crop_sprayed": float(wet_crop / all_crop) if all_crop else None,
    }
