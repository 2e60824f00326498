"""Both enhancements straight from their formulas: what the tuned versions must agree with."""

import cv2
import numpy as np

from weed_core.imaging.enhance.quality import judge


def to_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def msrecr(pixels, alpha=None, first_weight=None):
    quality = judge(pixels)
    alpha = alpha or (0.35 if quality.overexposed else 0.65 if quality.shadowed else 0.5)
    first_weight = first_weight or (0.65 if quality.blurred else 0.5)
    weights = [first_weight, 0.25, 0.125, 0.0625]

    image = pixels.astype(np.float32) / 255
    luma = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    scales = [cv2.GaussianBlur(luma, (0, 0), 2.0**i) for i in range(5)]
    response = sum(weight * (scales[i] - scales[i + 1]) for i, weight in enumerate(weights))
    enhanced = luma + alpha * response * (1 - 0.5 * luma)
    saturation = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)[..., 1]
    gain = 0.3 * saturation / (saturation + 1.2)
    channels = [enhanced + (1 + gain) * (channel - luma) for channel in cv2.split(image)]
    return to_bytes(255 * cv2.merge(channels))


def msrcr(pixels):
    image = pixels.astype(np.float32) + 1
    surrounds = [
        cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        for sigma in (15, 80, 250)
    ]
    retinex = sum(np.log(image) - np.log(surround) for surround in surrounds) / 3
    restoration = np.log(125 * image / image.sum(axis=2, keepdims=True))
    return to_bytes(28 * restoration * retinex + 128)


REFERENCES = {"msrecr": msrecr, "msrcr": msrcr}
