import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.calibration import CALIBRATION_YAML as YAML
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.calibration import read_calibration


def read(folder, content):
    (folder / "camera.yaml").write_bytes(content)
    return read_calibration(f"file://{folder}/camera.yaml")


@pytest.mark.parametrize(
    "content",
    [YAML.encode(), YAML.replace("\n", "\r\n").encode("utf-8-sig"), YAML.encode("utf-16")],
    ids=["plain", "notepad", "powershell"],
)
def test_reads_what_camera_calibration_writes(tmp_path, content):
    calibration = read(tmp_path, content)
    assert (calibration.width, calibration.height) == (640, 480)
    assert calibration.k == [500.5, 0, 320, 0, 501, 240, 0, 0, 1]
    assert calibration.d == [-0.2, 0.05, 0.00001, 0, 0]
    assert calibration.p[:4] == [480, 0, 321, 0]


@pytest.mark.parametrize(
    ("d", "fisheye", "model"),
    [
        ([-0.2, 0.05, 0, 0, 0.01, 0, 0, 0], 0, "plumb_bob"),
        ([-0.2, 0.05, 0, 0, 0, 0.1, 0, 0, *[0] * 6], 0, "rational_polynomial"),
        ([-0.2, 0.05, 0, 0], 1, "equidistant"),
    ],
)
def test_reads_what_opencv_writes(tmp_path, d, fisheye, model):
    k = np.array([[500.5, 0, 320], [0, 501, 240], [0, 0, 1]])
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    fields = {"image_width": 640, "image_height": 480, "fisheye_model": fisheye}
    for name, value in (fields | {"camera_matrix": k, "distCoeffs": np.array([d]).T}).items():
        storage.write(name, value)
    body = storage.releaseAndGetString().partition("\n")[2]
    calibration = read(tmp_path, f"%YAML:1.0\n{body}".encode())  # up to OpenCV 4
    assert (calibration.distortion_model, calibration.k) == (model, k.ravel().tolist())
    assert calibration.d == d[: len(calibration.d)] and not any(d[len(calibration.d) :])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width: 640", "", "image_width is missing"),
        ("500.5", "500,5", "camera_matrix needs data with 9 numbers"),
        ("500.5", "0", "no focal length"),
        ("0.05", ".nan", "not a number"),
        ("plumb_bob", "fisheye", "distortion_model must be one of"),
        ("  rows: 1", "  rows: 1: 2", "is not YAML"),
    ],
)
def test_a_wrong_calibration_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(WeedscoutError, match=f"camera.yaml.*{cause}"):
        read(tmp_path, YAML.replace(old, new).encode())


@given(at=st.integers(0, len(YAML)), cut=st.integers(0, 20), junk=st.binary(max_size=6))
def test_any_edit_is_read_whole_or_refused(tmp_path_factory, at, cut, junk):
    content = YAML.encode()
    try:
        calibration = read(
            tmp_path_factory.getbasetemp(), content[:at] + junk + content[at + cut :]
        )
    except WeedscoutError:
        return
    assert (len(calibration.k), len(calibration.r), len(calibration.p)) == (9, 9, 12)
