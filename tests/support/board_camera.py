"""A camera that photographs the printed page. It shares no geometry with the calibration."""

import math
from functools import cache

import cv2
import numpy as np

from weed_sim.optics import right_down_ahead
from weed_sim.soil import draw_soil
from weed_tools.calibration.board import PAPERS, PX_PER_MM, draw_page

# The focal length as a share of the frame's width, and the radius for each angle from the axis.
# The last two are none of the formulas that are fitted.
LENSES = {
    "normal": (0.83, lambda a: np.tan(a) * (1 - 0.16 * np.tan(a) ** 2 + 0.04 * np.tan(a) ** 4)),
    "wide": (0.55, lambda a: 1.6 * np.tan(a / 1.6)),  # 95 degrees across
    "fisheye": (0.46, lambda a: 2 * np.sin(a / 2)),  # 130 degrees across
}
PRINTED_SCALE, THICKNESS_M = 0.97, 0.006


@cache
def page(paper, halvings):
    if halvings:
        return cv2.pyrDown(page(paper, halvings - 1))
    return np.asarray(draw_page(paper)) * np.uint8(190) + np.uint8(30)


class BoardCamera:
    def __init__(self, mounting, lens="normal", size=(640, 480), paper="a4", seed=0, bow_m=0.0):
        """`bow_m` is how far the board's ends curl up."""
        self._bow_m = bow_m
        self.mounting, self.size, self.paper = mounting, size, paper
        self.square_m = PAPERS[paper][2] / 1000 * PRINTED_SCALE
        self.random = random = np.random.default_rng(seed)
        self._axes = right_down_ahead(mounting)
        self._lens_m = np.array(
            [mounting.camera_forward_m, mounting.camera_left_m, mounting.camera_height_m]
        )
        share, self._radius = LENSES[lens]
        self._focal_px = share * size[0] * random.uniform(0.98, 1.05)
        self._centre_px = np.divide(size, 2) + random.uniform(-0.015, 0.015, 2) * size[0]
        every_pixel = np.stack(np.meshgrid(*map(np.arange, size)), axis=-1)
        self._slopes = self._slopes_of(every_pixel).astype(np.float32)
        soil = cv2.cvtColor(draw_soil(0.5, 400, random), cv2.COLOR_BGR2GRAY)
        self._soil = cv2.resize(soil, size)
        self._noise = random.normal(0, 3, (size[1] + 50, size[0])).astype(np.float32)
        self._shading = np.linspace(0.7, 1.1, size[0], dtype=np.float32)
        # Where the user lays the board first, and measures it.
        self.first_m = self.ground_at(np.divide(size, 2)).round(2)

    def ground_at(self, pixels, height_m=0.0):
        """Forward and left, for pixels counted from the first one's middle."""
        rays = self._rays(pixels)
        return self._lens_m[:2] + rays[..., :2] * (height_m - self._lens_m[2]) / rays[..., 2:]

    def flat_photos(self, count=5):
        places = [(0.25, 0.35), (0.75, 0.7), (0.75, 0.35), (0.25, 0.7)]
        return [self.lying(self.first_m)] + [
            self.lying(self.ground_at(np.multiply(place, self.size)), self.random.uniform(-3, 3))
            for place in places[: count - 1]
        ]

    def tilted_photos(self, count=16, spread=0.36):
        photos = []
        for number in range(count):
            around = math.tau * number / 8
            place = np.sign(np.round([math.cos(around), math.sin(around)], 3))
            ray = self._rays((0.5 + place * spread * (1 if number < 8 else 0.5)) * self.size)
            ray /= np.linalg.norm(ray)
            distance_m = self._focal_px * self.square_m / self.size[0] * self.random.uniform(14, 20)
            lean = np.cross(ray, self.random.normal(size=3))
            lean *= math.radians(self.random.uniform(20, 40)) / np.linalg.norm(lean)
            into = cv2.Rodrigues(lean)[0] @ ray
            right = np.cross(into, self.random.normal(size=3))
            right /= np.linalg.norm(right)
            photos.append(self.photo(self._lens_m + distance_m * ray, right, np.cross(into, right)))
        return photos

    def lying(self, place_m, turn=0.0, raised_m=0.0):
        """With no turn the arrow points forward."""
        arrow = np.array([math.cos(turn), math.sin(turn), 0])
        right = np.array([arrow[1], -arrow[0], 0])
        return self.photo(np.array([*place_m, THICKNESS_M + raised_m]), right, -arrow)

    def photo(self, middle_m, right, down):
        offset_m = middle_m - self._lens_m
        page_px_m = PRINTED_SCALE / 1000 / PX_PER_MM
        # A reduced page stands for the area that a pixel gathers.
        halvings = max(
            0, round(math.log2(np.linalg.norm(offset_m) / self._focal_px / page_px_m)) - 1
        )
        corner_m = offset_m - page_px_m * (
            (np.array(page(self.paper, 0).shape[::-1]) - 1) / 2 @ [right, down]
        )
        steps_m = page_px_m * 2**halvings * np.array([right, down])
        page_from_ray = np.linalg.inv(self._axes @ np.column_stack([*steps_m, corner_m]))
        places = cv2.perspectiveTransform(self._slopes, page_from_ray)
        if self._bow_m:
            # A raised point is met earlier along the ray, which moves it across the page.
            along_page = self._axes @ np.column_stack([right, down, np.cross(right, down)])
            slants = cv2.perspectiveTransform(self._slopes, along_page.T)
            ends = np.clip(2 * places[..., 1:] / len(page(self.paper, halvings)) - 1, -1, 1)
            places -= slants * ends**2 * np.float32(self._bow_m / page_px_m / 2**halvings)
        grey = self._soil.copy()
        cv2.remap(
            page(self.paper, halvings), places, None, cv2.INTER_LINEAR, grey, cv2.BORDER_TRANSPARENT
        )
        grey = cv2.GaussianBlur(grey, (0, 0), self.random.uniform(0.5, 0.9)) * self._shading
        grey += self._noise[self.random.integers(50) :][: len(grey)]
        jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(grey), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    def errors(self, mounting):
        """Of a calibration's height, as a share, and of its tilt in degrees."""
        up, true_up = right_down_ahead(mounting)[:, 2], self._axes[:, 2]
        height = abs(mounting.camera_height_m / self.mounting.camera_height_m - 1)
        return height, math.degrees(math.acos(min(1, up @ true_up)))

    def misses_m(self, ground):
        """How far the mapper puts points from their true place, over all the ground it maps."""
        shares = np.stack(np.meshgrid(*[np.linspace(0.02, 0.98, 15)] * 2), axis=-1)
        pixels = (shares * self.size).reshape(-1, 2)
        true = self.ground_at(pixels - 0.5) @ [1, 1j]
        mapped = ground.shows(true) & (self._rays(pixels)[:, 2] < 0)
        return np.abs(ground.project(pixels) - true)[mapped]

    def _slopes_of(self, pixels):
        bent = (pixels - self._centre_px) / self._focal_px
        radius, angles = np.linalg.norm(bent, axis=-1, keepdims=True), np.linspace(0, 1.5, 5000)
        return bent * np.tan(np.interp(radius, self._radius(angles), angles)) / radius

    def _rays(self, pixels):
        return self._slopes_of(pixels) @ self._axes[:2] + self._axes[2]
