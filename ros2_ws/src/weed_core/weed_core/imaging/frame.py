"""The picture types that every stage passes on."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.errors import BadImageError
from weed_core.imaging.photo_tags import PhotoTags

# Upright uint8 BGR, shaped (height, width, 3). OpenCV's own annotations promise no dtype.
Pixels = NDArray[Any]

MAX_PIXELS = 150_000_000
TOO_LARGE = f"larger than {MAX_PIXELS // 10**6} megapixels"


def check_size(width: float, height: float, what: str) -> None:
    """Call it with the size that a header states, before any pixel is decoded."""
    if width * height > MAX_PIXELS:
        raise BadImageError(f"{what} is {width:.0f}x{height:.0f}, {TOO_LARGE}")


@dataclass(frozen=True)
class Frame:
    """Stages share a frame by reference, so none may write to its pixels."""

    pixels: Pixels
    index: int
    stamp_ns: int
    file: str | None = None
    is_photo: bool = False  # unrelated to the frames before and after it
    frame_id: str = ""
    origin: str = ""  # the description of its source
    # From a bag: what it holds from this frame to the next, as our topic's name and the message.
    messages: tuple[tuple[str, Any], ...] = ()
    camera: str = FIRST_CAMERA  # in a bag of several
    tags: PhotoTags = PhotoTags()  # noqa: RUF009  # of a photo
    is_last: bool = False  # of a recording, so no later frame shows its newest ground
