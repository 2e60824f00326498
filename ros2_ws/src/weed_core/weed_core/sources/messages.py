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
_USUAL_MEANING |= {"16UC3": "bgr16", "16UC4": "bgra16"}
# The rows of luma and chroma together, for each row of the picture.
_PLANAR_ROWS = {"nv12": 1.5, "nv21": 1.5, "nv24": 3.0}
# BT.601 with the video range, as OpenCV reads the other YUV encodings. It has none for NV24.
_BGR_FROM_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_BGR_FROM_YUV = np.c_[_BGR_FROM_YUV, -_BGR_FROM_YUV @ [16, 128, 128]]
_SENSOR_BITS = (10, 12)


def decode_message(message: Any) -> Pixels:
    if hasattr(message, "format"):
        pixels, encoding = _decompress(message)
    else:
        encoding = _USUAL_MEANING.get(message.encoding, _spelt(message.encoding))
        pixels = _unpack(message, encoding)
    if encoding == "nv24":
        luma, chroma = np.split(pixels, [message.height])
        return cv2.transform(np.dstack([luma, chroma.reshape(*luma.shape[:2], 2)]), _BGR_FROM_YUV)
    pixels = _stretched(pixels, encoding)
    try:
        return np.ascontiguousarray(convert_color(pixels, encoding, "bgr8"))
    except (ImageError, cv2.error) as error:
        size = f"{pixels.shape[1]}x{pixels.shape[0]}"
        raise BadImageError(f"a {size} {encoding} image cannot be converted to colour") from error


def _spelt(encoding: str) -> str:
    """OpenCV's types are in capitals, and the names in small letters."""
    return encoding.upper() if encoding[:1].isdigit() else encoding.lower()


def _stretched(pixels: Pixels, encoding: str) -> Pixels:
    """To the range that the conversion to 8 bits expects."""
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
        return np.asarray((pixels * (255 if pixels.max() <= 1 else 1)).clip(0, 255).round())
    if pixels.dtype == np.uint16:
        colours = pixels[..., :3] if "a16" in encoding else pixels
        used = int(np.bitwise_or.reduce(colours, axis=None))
        # A sensor's 10 or 12 bits lie at either end of the 16.
        if used & 0xF and (bits := next((n for n in _SENSOR_BITS if used < 2**n), 0)):
            return np.asarray(pixels << (16 - bits))
    return pixels


def _unpack(message: Any, encoding: str) -> Pixels:
    """rosbags ignores `step`, which shears padded rows, so the array is laid out here."""
    try:
        _, layout, type_name, channels = to_cvtype("mono8" if encoding == "nv24" else encoding)
    except ImageError as error:
        raise BadImageError(f"encoding '{message.encoding}' is not a camera's") from error
    sample = np.dtype(type_name).newbyteorder(">" if message.is_bigendian else "<")
    rows, step = int(message.height * _PLANAR_ROWS.get(encoding, 1)), message.step
    if rows > message.height and len(message.data) == message.height * step:
        step = len(message.data) // rows  # it was given for both planes together
    row_bytes = message.width * channels * sample.itemsize
    image = f"a {message.width}x{message.height} {encoding} image"
    check_size(message.width, message.height, "the image")
    if not (rows and row_bytes):
        raise BadImageError(f"{image} is empty")
    if layout.name.startswith("YUV") and message.width % 2:  # OpenCV 4.6 would write past its end
        raise BadImageError(f"{image} needs an even width")
    if step < row_bytes:
        raise BadImageError(f"{image} needs a step of {row_bytes} or more, not {message.step}")
    if len(message.data) != rows * step:
        raise BadImageError(
            f"{image} with step {message.step} needs {rows * step} bytes of data, "
            f"not {len(message.data)}"
        )
    if (
        encoding == "nv24" and step > row_bytes
    ):  # its chroma's rows are twice as long, and padded once
        luma, chroma = np.split(np.frombuffer(message.data, np.uint8), [message.height * step])
        chroma = chroma.reshape(-1, 2 * step)[:, : 2 * row_bytes].reshape(-1, row_bytes)
        return np.vstack([luma.reshape(-1, step)[:, :row_bytes], chroma])[..., None]
    strides = step, channels * sample.itemsize, sample.itemsize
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
