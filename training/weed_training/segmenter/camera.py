"""What light, lens and sensor do to a scene."""

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_training.segmenter.cutouts import clouds, log_uniform

_LEVELS = np.linspace(0, 1, 256)[:, None]
_LUMA = np.array([0.114, 0.587, 0.299])


class Camera:
    """One camera on one day. Its frames differ a little in exposure, shade and sharpness."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        cast = 0.1 if rng.random() < 0.22 else 0.035
        self._balance = np.exp(rng.normal(0, cast, 3) * [1.3, 0.7, 1])
        # Unequal curves give shadows one cast and highlights another.
        self._gamma = log_uniform(0.75, 1.3, rng) * np.exp(rng.normal(0, 0.6 * cast, 3))
        self._balance *= 0.45 ** (self._gamma.mean() - self._gamma)
        saturation = log_uniform(0.6, 1.45, rng)
        self._mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
        if rng.random() < 0.06:  # a camera with two bands shows one of them as both red and blue
            self._mixing[[0, 2]] = self._mixing[[0, 2]].mean(axis=0)
        self._exposure = log_uniform(0.75, 1.25, rng) * (1.6 if rng.random() < 0.07 else 1)
        self._is_dark = rng.random() < 0.14
        self._noise = log_uniform(4, 22, rng) if self._is_dark else log_uniform(0.5, 6, rng)

    def __call__(self, scene: Pixels) -> Pixels:
        rng = self._rng
        pixels = cv2.transform(self._focused(self._shaded(scene)), self._mixing)
        gain = self._exposure * self._balance * rng.normal(1, 0.08) * rng.normal(1, 0.015, 3)
        curve = np.clip(255 * gain * _LEVELS**self._gamma, 0, 255)
        if self._is_dark:  # few levels are left when a dark frame is brightened
            step = rng.uniform(1, 6)
            curve = np.minimum(np.round(curve / step) * step, 255)
        pixels = cv2.LUT(pixels, curve.astype(np.uint8)[:, None])
        if self._noise > 2:
            side = int(len(pixels) / rng.uniform(1, 2.5))
            grain = rng.integers(0, 256, (side, side, 3), np.uint8)
            weight = self._noise / 60
            grain = cv2.resize(grain, pixels.shape[1::-1])
            pixels = cv2.addWeighted(pixels, 1, grain, weight, -127.5 * weight)
        if rng.random() < 0.3:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
            decoded = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
            assert decoded is not None
            return decoded
        return pixels

    def _shaded(self, pixels: Pixels) -> Pixels:
        rng = self._rng
        if rng.random() > 0.35:
            return pixels
        edge = clouds(64, log_uniform(1, 6, rng), rng) * log_uniform(0.4, 12, rng)
        shade = np.clip(edge + rng.uniform(-0.5, 0.5), 0, 1)[..., None]
        sky = rng.uniform(0.25, 0.8) * rng.uniform([0.95, 0.97, 0.85], [1.25, 1.08, 1.0])
        light = (200 * (1.1 + shade * (sky - 1.1))).astype(np.uint8)
        return cv2.multiply(pixels, cv2.resize(light, pixels.shape[1::-1]), scale=1 / 200)

    def _focused(self, pixels: Pixels) -> Pixels:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.1:
            smear = int(rng.choice([3, 3, 5]))
            return cv2.blur(pixels, (smear, 1) if rng.random() < 0.5 else (1, smear))
        if kind < 0.35:
            return cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.4, 1.1))
        if kind < 0.65:
            amount = rng.uniform(0.3, 1.3)
            return cv2.addWeighted(pixels, 1 + amount, cv2.blur(pixels, (3, 3)), -amount, 0)
        return pixels
