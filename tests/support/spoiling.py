"""What may happen to a frame."""

import cv2
import numpy as np

MUD = (45, 60, 80)


def defocus(pixels, share=0.012):
    return cv2.GaussianBlur(pixels, (0, 0), share * pixels.shape[1])


def veil(colour):
    return lambda pixels: 0.2 * pixels + 0.8 * np.array(colour)


def on_the_left(spoil):
    def spoilt(pixels):
        is_left = np.arange(pixels.shape[1]) < 0.35 * pixels.shape[1]
        return np.where(is_left[:, None], spoil(pixels), pixels)

    return spoilt


def above_a_bumper(pixels):
    return cv2.rectangle(pixels.copy(), (0, len(pixels) * 7 // 10), pixels.shape[1::-1], MUD, -1)


def noisy(frames, levels):
    random = np.random.default_rng(0)
    return [(p + random.normal(0, levels, p.shape)).clip(0, 255).astype(np.uint8) for p in frames]


# How a frame is spoilt, the noise that is then added, and the fault that it should raise.
CASES = {
    "good": (lambda p: p, 8, ""),
    "dim": (lambda p: p / 7, 0.5, ""),
    "half in shade": (on_the_left(lambda p: p / 3), 2, ""),
    "a bumper hides no ground": (above_a_bumper, 2, ""),
    "a row of broad leaves": (on_the_left(lambda p: (70, 150, 80)), 2, ""),
    "black": (lambda p: p / 30, 0, "dark"),
    "dark and noisy": (lambda p: p / 12, 8, "dark"),
    "lens cap": (np.zeros_like, 16, "dark"),
    "overexposed": (lambda p: p * 3.0, 2, "overexposed"),
    "defocused": (defocus, 8, "blurred"),
    "far out of focus": (lambda p: defocus(p, 0.04), 16, "blurred"),
    "smeared": (lambda p: cv2.blur(p, (1, p.shape[1] // 20)), 8, "blurred"),
    "fog": (veil((200, 200, 200)), 2, "hazy"),
    "dust": (veil((110, 140, 170)), 2, "hazy"),
    "mud": (on_the_left(lambda p: MUD), 4, "partly covered"),
    "water": (on_the_left(lambda p: defocus(p, 0.03)), 4, "partly covered"),
    "glare": (on_the_left(lambda p: 255), 4, "partly covered"),
}
