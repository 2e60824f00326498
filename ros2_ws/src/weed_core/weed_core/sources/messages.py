"""sensor_msgs Image and CompressedImage to pixels, for rclpy's messages and a bag's alike.

cv_bridge is not used, because its compiled part does not load under NumPy 2.
"""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from weed_core.common.errors import BadImageError
from weed_core.imaging.frame import TOO_LARGE, Pixels, check_size

# cv_bridge writes these when it is not told what the channels mean.
_USUAL_MEANING = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8"}
_WITH_CHROMA_PLANE = ("nv12", "nv21")


def decode_message(message: Any) -> Pixels:
    if hasattr(message, "format"):
        pixels, encoding = _decompress(message)
    else:
        encoding = _USUAL_MEANING.get(message.encoding, message.encoding.lower())
        pixels = _unpack(message, encoding)
    try:
        return np.ascontiguousarray(convert_color(pixels, encoding, "bgr8"))
    except (ImageError, cv2.error) as error:
        size = f"{pixels.shape[1]}x{pixels.shape[0]}"
        raise BadImageError(f"a {size} {encoding} image cannot be converted to colour") from error


def _unpack(message: Any, encoding: str) -> Pixels:
    """rosbags ignores `step`, which shears padded rows, so the array is laid out here."""
    try:
        _, layout, type_name, channels = to_cvtype(encoding)
    except ImageError as error:
        raise BadImageError(f"encoding '{message.encoding}' is not a camera's") from error
    sample = np.dtype(type_name).newbyteorder(">" if message.is_bigendian else "<")
    rows = message.height * 3 // 2 if encoding in _WITH_CHROMA_PLANE else message.height
    row_bytes = message.width * channels * sample.itemsize
    image = f"a {message.width}x{message.height} {encoding} image"
    check_size(message.width, message.height, "the image")
    if not (rows and row_bytes):
        raise BadImageError(f"{image} is empty")
    if layout.name.startswith("YUV") and message.width % 2:  # OpenCV 4.6 would write past its end
        raise BadImageError(f"{image} needs an even width")
    if message.step < row_bytes:
        raise BadImageError(f"{image} needs a step of {row_bytes} or more, not {message.step}")
    if len(message.data) != rows * message.step:
        raise BadImageError(
            f"{image} with step {message.step} needs {rows * message.step} bytes of data, "
            f"not {len(message.data)}"
        )
    strides = message.step, channels * sample.itemsize, sample.itemsize
    pixels: Pixels = np.ndarray((rows, message.width, channels), sample, message.data, 0, strides)
    return np.require(pixels, type_name, ["ALIGNED"])


def _decompress(message: Any) -> tuple[Pixels, str]:
    # image_transport writes "ORIGINAL; CODEC compressed ...", and leaves a Bayer mosaic as it is.
    original = message.format.partition(";")[0].strip()
    is_mosaic = original.startswith("bayer_")
    mode = cv2.IMREAD_GRAYSCALE if is_mosaic else cv2.IMREAD_COLOR
    try:
        # OpenCV would unpack a gigapixel from a small message, and cannot read a header alone.
        with Image.open(io.BytesIO(message.data)) as header:
            check_size(*header.size, "the compressed image")
        content = np.frombuffer(message.data, np.uint8)
        pixels = cv2.imdecode(content, mode | cv2.IMREAD_IGNORE_ORIENTATION)
    except Image.DecompressionBombError:
        raise BadImageError(f"the compressed image is {TOO_LARGE}") from None
    except (cv2.error, OSError, ValueError):
        pixels = None
    if pixels is None:
        raise BadImageError(f"a compressed image ('{message.format}') is not a whole JPEG or PNG")
    return pixels, original.replace("16", "8") if is_mosaic else "bgr8"
