"""The live picture for a phone: small, and with outlines that can be seen in the sun."""

import cv2
import numpy as np

from weed_core.common.roles import UNKNOWN
from weed_core.detection.annotate import ROLE_COLOURS
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

# The classifier's topics for a viewer.
PREVIEW, STILL = "weeds/preview/compressed", "weeds/still/compressed"

_LONGEST_SIDE_PX, _TINT = 800, 0.5


def draw_preview(pixels: Pixels, detections: Detections) -> Pixels:
    picture = fit_within(pixels, _LONGEST_SIDE_PX)
    scale = len(picture) / len(pixels)
    if detections.window:
        cv2.rectangle(picture, [round(scale * px) for px in detections.window], (255, 255, 255))
    tinted = picture.copy()
    for index, name in enumerate(detections.names):
        edges = [(polygon * scale).astype(np.int32) for polygon in detections.polygons(index)]
        if name.role != UNKNOWN:
            cv2.fillPoly(tinted, edges, ROLE_COLOURS[name.role])
        for layer in (picture, tinted):
            cv2.polylines(layer, edges, True, (0, 0, 0), 6)
            cv2.polylines(layer, edges, True, ROLE_COLOURS[name.role], 3)
    return cv2.addWeighted(picture, 1 - _TINT, tinted, _TINT, 0)
