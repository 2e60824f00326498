from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import draw_plants
from weed_core.common.errors import BadImageError
from weed_core.sources.messages import decode_message

BGR = cv2.GaussianBlur(draw_plants(3), (0, 0), 2)
RGB = BGR[..., ::-1]
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)


def mosaic(pattern):
    raw = np.empty(GREY.shape, np.uint8)
    for i, colour in enumerate(pattern):
        raw[i // 2 :: 2, i % 2 :: 2] = BGR[i // 2 :: 2, i % 2 :: 2, "bgr".index(colour)]
    return raw


def yuv_planes():
    planes = cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420)
    return planes[:480], *planes[480:].reshape(2, 240, 320)


def packed_yuv(luma_first):
    y, u, v = yuv_planes()
    chroma = np.dstack([u, v]).reshape(240, 640).repeat(2, axis=0)
    return np.dstack([y, chroma] if luma_first else [chroma, y])


def nv12():
    y, u, v = yuv_planes()
    return np.vstack([y, np.dstack([u, v]).reshape(240, 640)])


def nv24(padding=0):
    """Its rows of chroma are twice as long as those of luma, padding included."""
    y, u, v = yuv_planes()
    chroma = np.dstack([u, v]).repeat(2, axis=0).repeat(2, axis=1).reshape(480, 1280)
    return b"".join(
        np.pad(p, [(0, 0), (0, n * padding)]).tobytes() for n, p in ((1, y), (2, chroma))
    )


ENCODED = {
    "bgr8": BGR,
    "8UC3": BGR,
    "rgb8": RGB,
    "bgra8": np.dstack([BGR, GREY]),
    "rgba8": np.dstack([RGB, GREY]),
    "rgb16": RGB.astype("<u2") * 256 + 128,
    "bgr16": (BGR.astype("u2") * 256 + 128).astype(">u2"),
    "yuv422": packed_yuv(luma_first=False),
    "yuv422_yuy2": packed_yuv(luma_first=True),
    "nv12": nv12(),
    "nv21": np.vstack(
        [nv12()[:480], nv12()[480:].reshape(240, 320, 2)[..., ::-1].reshape(240, 640)]
    ),
    "16UC3": BGR.astype("<u2") * 256 + 128,
    "32FC3": BGR.astype("<f4") / 255,
    "bayer_grbg16": mosaic("grbg").astype("<u2") * 16 + 8,  # 12 bits at the low end
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": mosaic("rggb").astype("<u2") * 256 + 128,
    "mono8": GREY,
    "mono16": GREY.astype("<u2") * 256 + 128,
}


def message(encoding, padding=0, **changes):
    array = np.ascontiguousarray(ENCODED.get(encoding, BGR))
    rows = np.pad(array.reshape(len(array), -1).view("u1"), [(0, 0), (0, padding)])
    fields = {"width": 640, "height": 480, "step": rows.shape[1], "data": rows.tobytes()}
    is_bigendian = int(array.dtype.byteorder == ">")
    return SimpleNamespace(encoding=encoding, is_bigendian=is_bigendian, **fields | changes)


def error_against(pixels, expected):
    assert (pixels.dtype, pixels.shape) == (np.uint8, BGR.shape)
    return np.abs(pixels - expected.astype(int)).mean()


@pytest.mark.parametrize("padding", [0, 7, 64])
@pytest.mark.parametrize("encoding", ENCODED)
def test_every_usual_encoding_gives_the_same_picture(encoding, padding):
    expected = GREY[..., None] if encoding.startswith("mono") else BGR
    assert error_against(decode_message(message(encoding, padding)), expected) < 1.5


@pytest.mark.parametrize(("padding", "step"), [(0, 640), (64, 704), (0, 1920)])
def test_nv24_gives_the_same_picture(padding, step):
    assert error_against(decode_message(message("nv24", step=step, data=nv24(padding))), BGR) < 1.5


@pytest.mark.parametrize(
    ("form", "suffix", "stored", "expected"),
    [
        ("jpeg", ".jpg", BGR, BGR),
        ("rgb8; png compressed bgr8", ".png", BGR, BGR),
        ("mono8; jpeg compressed ", ".jpg", GREY, GREY[..., None]),
        ("bayer_grbg8; png compressed ", ".png", mosaic("grbg"), BGR),
    ],
    ids=["jpeg", "png", "mono", "bayer"],
)
def test_compressed_images(form, suffix, stored, expected):
    compressed = SimpleNamespace(format=form, data=cv2.imencode(suffix, stored)[1].tobytes())
    assert error_against(decode_message(compressed), expected) < 1.5


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (message("bgr8", step=1280), "step of 1920 or more, not 1280"),
        (message("bgr8", data=b"123"), "needs 921600 bytes of data, not 3"),
        (message("bgr8", width=0), "is empty"),
        (message("yuv422", width=639), "even width"),
        (message("h264"), "encoding 'h264'"),
        (message("32FC1", width=480), "32FC1"),
        (SimpleNamespace(format="jpeg", data=b""), "not a whole JPEG"),
        (SimpleNamespace(format="jpeg", data=b"\xff\xd8\xff\xe0"), "not a whole JPEG"),
    ],
    ids=["step", "length", "empty", "odd", "encoding", "depth", "no bytes", "cut jpeg"],
)
def test_a_bad_frame_is_refused_with_its_cause(bad, cause):
    with pytest.raises(BadImageError, match=f"(?i){cause}"):
        decode_message(bad)


@pytest.mark.parametrize("encoding", [*ENCODED, "nv24", "64FC3", "8UC2", "8UC0"])
@given(width=st.integers(0, 6), height=st.integers(0, 6), step=st.integers(0, 40))
def test_any_layout_is_decoded_or_refused(encoding, width, height, step):
    rows = int(height * {"nv12": 1.5, "nv21": 1.5, "nv24": 3}.get(encoding, 1))
    candidate = message(encoding, width=width, height=height, step=step, data=bytes(rows * step))
    try:
        pixels = decode_message(candidate)
    except BadImageError:
        return
    assert (pixels.dtype, pixels.shape) == (np.uint8, (height, width, 3))
