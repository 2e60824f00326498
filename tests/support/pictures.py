"""Drawn frames whose plants are known."""

import cv2
import numpy as np

SOIL = (60, 85, 120)
YELLOW_GREEN, BLUE_GREEN = (20, 200, 130), (130, 200, 20)
RED = (10, 10, 220)


def soil(width=640, height=480):
    grain = np.random.default_rng(0).integers(-12, 13, (height, width, 1))
    return (np.array(SOIL) + grain).astype(np.uint8)


def draw_plants(count, colours=(YELLOW_GREEN, BLUE_GREEN)):
    """Discs 81 px across, from left to right in alternating colours."""
    pixels = soil()
    for i in range(count):
        cv2.circle(pixels, (90 + 150 * i, 100 + 60 * i), 40, colours[i % len(colours)], -1)
    return pixels


def disc(colour, seed=0, size=64):
    """A photo of one plant, unlike that of any other seed."""
    random = np.random.default_rng(seed)
    ground = cv2.resize(random.uniform(0.5, 1.5, (8, 8)), (size, size))[..., None] * SOIL
    shade = np.array(colour) * random.uniform(0.92, 1.08, 3)
    return cv2.circle(ground.astype(np.uint8), (size // 2,) * 2, size * 2 // 5, shade.tolist(), -1)


def plain(colour, size=48):
    return np.full((size, size, 3), colour, np.uint8)


def write_video(path, frames, codec="MJPG", fps=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, frames[0].shape[1::-1])
    for pixels in frames:
        writer.write(pixels)
    writer.release()
    return path
