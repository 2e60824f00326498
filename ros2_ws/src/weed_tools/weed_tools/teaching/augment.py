"""Random changes that leave the species as it is."""

from dataclasses import dataclass

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels

# Stored photos are larger than the network's input, so that zooming in finds real detail.
STORED_SCALE = 1.25


@dataclass(frozen=True)
class Augmentation:
    max_turn_deg: float = 0
    from_above: bool = False  # no way is up, so also mirror and turn by quarters
    zoom: tuple[float, float] = (1, 1)
    max_shift: float = 0
    brightness: tuple[float, float] = (1, 1)
    saturation: tuple[float, float] = (1, 1)
    channel_gain: tuple[float, float] = (1, 1)
    blurred_share: float = 0
    streaked_share: float = 0  # as by the robot's motion
    shaded_share: float = 0  # in part, as by the robot itself
    noise: float = 0  # of full scale

    def __call__(self, picture: Pixels, size: int, random: np.random.Generator) -> Pixels:
        picture = self._recolour(self._move(picture, size, random), random)
        if random.random() < self.blurred_share:
            picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.1, 2.0))
        if self.streaked_share and random.random() < self.streaked_share:
            picture = _streak(picture, random)
        if self.shaded_share and random.random() < self.shaded_share:
            picture = _shade(picture, random)
        if self.noise:
            grain = 255 * self.noise * random.standard_normal(picture.shape, np.float32)
            picture = cv2.add(picture, grain, dtype=cv2.CV_8U)
        return picture

    def _move(self, picture: Pixels, size: int, random: np.random.Generator) -> Pixels:
        centre = (len(picture) - 1) / 2
        angle = random.uniform(-self.max_turn_deg, self.max_turn_deg)
        # Quarter turns keep the corners, where the tips of a grass often lie.
        if self.from_above and random.random() < 0.5:
            angle = 90 * int(random.integers(4))
        zoom = random.uniform(*self.zoom) * size / len(picture)
        matrix = np.asarray(cv2.getRotationMatrix2D((centre, centre), angle, zoom), np.float64)
        matrix[:, 2] += (size - 1) / 2 - centre + size * self.max_shift * random.uniform(-1, 1, 2)
        sharpness = cv2.INTER_CUBIC if random.random() < 0.4 else cv2.INTER_LINEAR
        moved = cv2.warpAffine(
            picture, matrix, (size, size), flags=sharpness, borderMode=cv2.BORDER_REFLECT
        )
        return cv2.flip(moved, 1) if self.from_above and random.random() < 0.5 else moved

    def _recolour(self, picture: Pixels, random: np.random.Generator) -> Pixels:
        saturation = random.uniform(*self.saturation)
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        gains = random.uniform(*self.brightness) * random.uniform(*self.channel_gain, (3, 1))
        return cv2.transform(picture, gains * mixing)


def _streak(picture: Pixels, random: np.random.Generator) -> Pixels:
    length = 1 + round(len(picture) * random.uniform(0.01, 0.04))
    return cv2.blur(picture, (length, 1) if random.random() < 0.5 else (1, length))


def _shade(picture: Pixels, random: np.random.Generator) -> Pixels:
    """A shadow with a straight edge."""
    angle, places = random.uniform(0, 2 * np.pi), np.linspace(-1, 1, 32)
    across = np.cos(angle) * places + np.sin(angle) * places[:, None] + random.uniform(-0.7, 0.7)
    light = np.interp(across, [0, random.uniform(0.05, 0.4)], [random.uniform(0.3, 0.7), 1])
    levels = cv2.resize((255 * light).astype(np.uint8), picture.shape[:2])
    return cv2.multiply(picture, cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR), scale=1 / 255)


AUGMENTATIONS = {
    "field": Augmentation(
        max_turn_deg=180,
        from_above=True,
        zoom=(0.85, 1.25),
        max_shift=0.06,
        brightness=(0.7, 1.35),
        saturation=(0.75, 1.25),
        channel_gain=(0.93, 1.07),
        blurred_share=0.1,
        streaked_share=0.15,
        shaded_share=0.2,
    ),
    # Tiles have no plant to keep in the middle, and no soil to hold their white balance.
    "tiles": Augmentation(
        max_turn_deg=180,
        from_above=True,
        zoom=(0.9, 1.3),
        max_shift=0.08,
        brightness=(0.7, 1.35),
        saturation=(0.7, 1.3),
        channel_gain=(0.85, 1.15),
        shaded_share=0.2,
    ),
    "mobilevit-eca": Augmentation(
        max_turn_deg=30,
        zoom=(1 / 0.95, 1 / 0.8),
        max_shift=0.025,
        brightness=(0.85, 1.15),
        noise=0.01,
    ),
    # The paper gives figures only for the channel gains.
    "few-shot-hybrid": Augmentation(
        max_turn_deg=180, zoom=(1, 1.4), max_shift=0.1, channel_gain=(0.8, 1.2), blurred_share=0.3
    ),
    "none": Augmentation(),
}
