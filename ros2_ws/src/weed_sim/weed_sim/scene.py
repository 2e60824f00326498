"""The field, the route and the cameras of one drive."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.geometry.mounting import Mounting
from weed_core.spraying.settings import SprayerSettings
from weed_sim.film import Film
from weed_sim.ground import GroundTexture
from weed_sim.layout import Layout
from weed_sim.optics import Optics
from weed_sim.route import PlannedRoute
from weed_sim.settings import DriveSettings
from weed_sim.stock import Stock

MOUNTING = Mounting(
    camera_height_m=0.8,
    camera_forward_m=0.55,
    camera_left_m=0.03,
    camera_pitch_deg=84.0,
    antenna_forward_m=-0.25,
    antenna_left_m=0.15,
)
# Unevenly spaced, as nozzles may be.
BOOM = SprayerSettings(
    nozzles_left_m="-0.3, -0.2, -0.11, -0.03, 0.05, 0.14, 0.24, 0.34",
    nozzles_forward_m="-0.1",
    nozzle_widths_m="0.1, 0.1, 0.08, 0.08, 0.08, 0.1, 0.1, 0.1",
    nozzle_flow_l_min=0.2,
    max_frame_age_s=0.25,
    top_speed_m_s=2.0,
)
_OVERLAP = 0.2
_CAMERAS = (FIRST_CAMERA, "left", "left2", "left3")


class MountedCamera(NamedTuple):
    mounting: Mounting
    optics: Optics
    film: Film


class SimulatedScene:
    def __init__(self, settings: DriveSettings, stock: Stock, mounting: Mounting) -> None:
        soil, sensor = np.random.default_rng(settings.seed).spawn(2)
        self.route = PlannedRoute(settings)
        self.optics = Optics(settings.width, settings.height, mounting)
        self.layout = Layout(stock, settings.plants_per_m2, settings.seed)
        ground = GroundTexture(self.layout, stock, self.optics.pixels_per_m, soil)
        self.film = Film(ground, self.optics, self.route, settings.exposure_ms / 1000, sensor)
        self.cameras = {FIRST_CAMERA: MountedCamera(mounting, self.optics, self.film)}
        spacing_m = (1 - _OVERLAP) * float(np.ptp(self.optics.rim_m[:, 1]))
        for name in _CAMERAS[1 : settings.cameras]:
            mounting = replace(mounting, camera_left_m=mounting.camera_left_m + spacing_m)
            optics = Optics(settings.width, settings.height, mounting)
            film = Film(ground, optics, self.route, settings.exposure_ms / 1000, *sensor.spawn(1))
            self.cameras[name] = MountedCamera(mounting, optics, film)
