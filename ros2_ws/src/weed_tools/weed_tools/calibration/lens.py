"""A lens as numbers that can be fitted."""

from typing import NamedTuple

import cv2
import numpy as np
import yaml

from weed_core.geometry.calibration import Calibration
from weed_core.geometry.ground import normalise
from weed_tools.calibration.corners import Numbers

FISHEYE = "equidistant"
# For each model that is tried, how large its coefficients are in real lenses. This keeps the
# formula tame beyond the outermost corner that was seen.
USUAL_DISTORTION = {"plumb_bob": (0.5, 0.2, 0.002, 0.002, 0.05), FISHEYE: (0.5, 0.2, 0.05, 0.02)}
_FIRST_FOCAL_SHARE = 0.7


class Lens(NamedTuple):
    size: tuple[int, int]
    model: str
    values: Numbers  # fx, fy, cx, cy, and the model's coefficients

    @staticmethod
    def guess(size: tuple[int, int], model: str) -> "Lens":
        focal, plain = _FIRST_FOCAL_SHARE * max(size), np.zeros(len(USUAL_DISTORTION[model]))
        return Lens(size, model, np.r_[focal, focal, size[0] / 2, size[1] / 2, plain])

    @staticmethod
    def of(given: Calibration) -> "Lens":
        values = np.r_[np.take(given.k, [0, 4, 2, 5]), given.d]
        return Lens((given.width, given.height), given.distortion_model, values)

    @property
    def matrix(self) -> Numbers:
        fx, fy, cx, cy = self.values[:4]
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def calibration(self) -> Calibration:
        tables = self.values[4:], self.matrix, np.eye(3), np.pad(self.matrix, ((0, 0), (0, 1)))
        return Calibration(*self.size, self.model, *(t.round(8).ravel().tolist() for t in tables))

    @property
    def fills_the_frame(self) -> bool:
        """Whether the mapper can find the rays of the frame's corners."""
        corners = np.array([(0.0, 0), (0, 1), (1, 0), (1, 1)]) * self.size - 0.5
        rays = np.column_stack([self.rays(corners), np.ones(4)])
        return bool(np.abs(self.pixels(rays) - corners).max() < 1)

    def rays(self, pixels: Numbers) -> Numbers:
        return normalise(pixels, self.matrix, self.values[4:], self.model == FISHEYE)

    def pixels(self, points: Numbers) -> Numbers:
        project = cv2.fisheye.projectPoints if self.model == FISHEYE else cv2.projectPoints
        points, unmoved = np.ascontiguousarray(points)[:, None], np.zeros(3)
        pixels = project(points, unmoved, unmoved, self.matrix, self.values[4:])[0]
        return np.asarray(pixels, float).reshape(-1, 2)

    def as_yaml(self) -> str:
        """As ROS's camera_calibration writes it."""

        def table(data: list[float], rows: int = 3) -> dict[str, object]:
            return {"rows": rows, "cols": len(data) // rows, "data": data}

        info = self.calibration
        document = {
            "image_width": self.size[0],
            "image_height": self.size[1],
            "camera_name": "camera",
            "camera_matrix": table(info.k),
            "distortion_model": self.model,
            "distortion_coefficients": table(info.d, 1),
            "rectification_matrix": table(info.r),
            "projection_matrix": table(info.p),
        }
        return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
