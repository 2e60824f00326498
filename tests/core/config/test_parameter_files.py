import pytest

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.rig import read_rig

HEAD = "/**/camera:\n  ros__parameters:\n    camera_height_m: 1\n"


def test_names_may_have_any_letter_case_and_1_passes_for_1_0(tmp_path):
    (file := tmp_path / "a.yaml").write_text(HEAD.upper().replace("  ", "\t"), "utf-16")
    assert read_rig(file).mounting.camera_height_m == 1.0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    camra_pitch_deg: 60", "did you mean camera_pitch_deg?"),
        ("\tcamera_pitch_deg: 60", "camera_pitch_deg stands outside ros__parameters"),
        ("    calibraton: a.yaml", "did you mean calibration?"),
        ("classifier:\n  ros__parameters:\n    maks: a.png", "did you mean mask?"),
        ("    camera_pitch_deg: 60,5", "must be a number, not '60,5'"),
    ],
)
def test_a_slip_is_named(tmp_path, more, message):
    (file := tmp_path / "a.yaml").write_text(HEAD + more)
    with pytest.raises(WeedscoutError, match=message):
        read_rig(file)
