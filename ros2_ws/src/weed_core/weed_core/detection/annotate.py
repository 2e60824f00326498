"""Drawing outlines and labels on pictures."""

from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within
from weed_core.inference.decision_policy import Prediction

LONGEST_SIDE_PX = 1280
# BGR. Blue, orange, pink and grey stay apart from leaves, and for colour-blind viewers.
# The legend of the robot's page has the same.
ROLE_COLOURS = {
    CROP: (255, 190, 80),
    WEED: (0, 150, 255),
    SUSPECTED: (230, 110, 255),
    UNKNOWN: (225, 225, 225),
}
_FONT_PX = 14


def annotate(pixels: Pixels, detections: Detections) -> Pixels:
    """A copy no larger than LONGEST_SIDE_PX, with each plant outlined and tagged."""
    picture = fit_within(pixels, LONGEST_SIDE_PX)
    scale = len(picture) / len(pixels)
    if detections.window:
        cv2.rectangle(picture, [round(scale * px) for px in detections.window], (255, 255, 255))
    for index, name in enumerate(detections.names):
        edges = [(polygon * scale).astype(np.int32) for polygon in detections.polygons(index)]
        cv2.polylines(picture, edges, True, ROLE_COLOURS[name.role], 2)
    corners = np.rint(detections.boxes[:, :2] * scale).astype(int).tolist()
    for (x, y), name in zip(corners, detections.names, strict=True):
        # Where there is no species, the colour says it all and a tag would only hide leaves.
        if name.label != name.role:
            _paste(picture, _render(tag_text(name), name.role), x, y)
    return picture


def caption(pixels: Pixels, text: str, role: str) -> Pixels:
    """A copy no larger than LONGEST_SIDE_PX, with the text above it."""
    picture, tag = fit_within(pixels, LONGEST_SIDE_PX), _render(text, role)
    missing_px = max(0, tag.shape[1] - picture.shape[1])
    picture = cv2.copyMakeBorder(picture, len(tag), 0, 0, missing_px, cv2.BORDER_CONSTANT)
    _paste(picture, tag, 0, 0)
    return picture


def tag_text(name: Prediction) -> str:
    doubt = "?" if name.role == SUSPECTED else ""
    return name.label if name.label == UNKNOWN else f"{name.label}{doubt} {name.score:.0%}"


def _paste(picture: Pixels, tag: Pixels, x: int, y: int) -> None:
    """Above the point, or as near as the picture's edges allow."""
    tag = tag[: picture.shape[0], : picture.shape[1]]
    height, width = tag.shape[:2]
    top, left = max(0, y - height), min(x, picture.shape[1] - width)
    picture[top : top + height, left : left + width] = tag


@lru_cache(maxsize=2048)
def _render(text: str, role: str) -> Pixels:
    """Through Pillow, because OpenCV 4 draws ASCII only."""
    tag = Image.new("RGB", (round(_font().getlength(text)) + 6, _FONT_PX + 4), ROLE_COLOURS[role])
    ImageDraw.Draw(tag).text((3, 0), text, "black", _font())
    return np.asarray(tag)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_FONT_PX)
