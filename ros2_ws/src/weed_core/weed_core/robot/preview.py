"""The live picture for a phone: small, and with outlines that can be seen in the sun."""

import cv2
import numpy as np

from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

# The classifier's topics for a viewer.
PREVIEW, STILL = "weeds/preview/compressed", "weeds/still/compressed"

_LONGEST_SIDE_PX, _TINT = 800, 0.5
# BGR. The page's legend has the same.
_COLOURS = {
    CROP: (255, 190, 80),
    WEED: (0, 150, 255),
    SUSPECTED: (230, 110, 255),
    UNKNOWN: (255, 255, 255),
}


def draw_preview(pixels: Pixels, detections: Detections) -> Pixels:
    picture = fit_within(pixels, _LONGEST_SIDE_PX)
    scale = len(picture) / len(pixels)
    if detections.window:
        cv2.rectangle(picture, [round(scale * px) for px in detections.window], _COLOURS[UNKNOWN])
    tinted = picture.copy()
    for index, name in enumerate(detections.names):
        edges = [(polygon * scale).astype(np.int32) for polygon in detections.polygons(index)]
        if name.role != UNKNOWN:
            cv2.fillPoly(tinted, edges, _COLOURS[name.role])
        for layer in (picture, tinted):
            cv2.polylines(layer, edges, True, (0, 0, 0), 6)
            cv2.polylines(layer, edges, True, _COLOURS[name.role], 3)
    return cv2.addWeighted(picture, 1 - _TINT, tinted, _TINT, 0)
