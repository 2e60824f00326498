"""Where a robot's cameras are: by its parameter file, its transforms and its bag."""

from contextlib import closing

import pytest

from tests.support.pictures import draw_plants
from weed_core.bags.building import TreeFrames, jpeg_image, mounting_transforms
from weed_core.bags.transforms import find_mounting
from weed_core.bags.writer import BagWriter
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.rig import read_rig
from weed_core.sources.bag import Bag

URDF = Mounting(0.8, 0.4, antenna_forward_m=-0.3)


@pytest.mark.parametrize(
    ("given", "camera", "antenna", "expected"),
    [
        (Mounting(), "camera_optical_frame", "gps_link", URDF),
        (Mounting(1.0), "camera_optical_frame", "gps_link", Mounting(1.0, antenna_forward_m=-0.3)),
        (Mounting(1.0), "elsewhere", "gps_link", Mounting(1.0, antenna_forward_m=-0.3)),
        (Mounting(1.0, antenna_left_m=1), "elsewhere", "gps_link", Mounting(1.0, antenna_left_m=1)),
        (
            Mounting(antenna_left_m=1),
            "camera_optical_frame",
            "",
            Mounting(0.8, 0.4, antenna_left_m=1),
        ),
    ],
)
def test_tf_gives_what_the_parameters_do_not(given, camera, antenna, expected):
    links = mounting_transforms(URDF, TreeFrames(), 0).transforms
    found, fault = find_mounting(links, "base_link", camera, antenna)
    assert vars(given.or_else(found)) == pytest.approx(vars(expected))
    assert ("'elsewhere'" in fault) == (camera == "elsewhere")


@pytest.mark.parametrize("names", ['"left"', "[left]"])
def test_an_extra_camera_has_the_first_ones_parameters_unless_it_says_otherwise(tmp_path, names):
    (file := tmp_path / "robot.yaml").write_text(
        "/**/camera: {ros__parameters: {camera_height_m: 1, camera_left_m: -0.4}}\n"
        f"/**/mapper: {{ros__parameters: {{extra_cameras: {names}}}}}\n"
        "/**/left/camera: {ros__parameters: {camera_left_m: 0.4}}\n"
        "left: {classifier: {ros__parameters: {mask: left.png}}}\n"
    )
    assert {name: (rig.mounting, rig.mask) for name, rig in read_rig(file).cameras.items()} == {
        "": (Mounting(1.0, camera_left_m=-0.4), ""),
        "left": (Mounting(1.0, camera_left_m=0.4), "left.png"),
    }


def test_the_cameras_of_another_programs_bag_are_chosen_by_their_topics(tmp_path):
    topics = ["/right/image/compressed", "/left/image/compressed"]
    with closing(BagWriter(tmp_path / "bag")) as writer:
        for stamp_ns, topic in enumerate(topics * 2, 1):
            writer.write(topic, stamp_ns, jpeg_image(draw_plants(1), stamp_ns, "lens", 50))

    def read(*arguments, **options):
        frames = iter(Bag(tmp_path / "bag", *arguments, **options).read, None)
        return [(frame.camera, frame.index) for frame in frames]

    assert read(topics, extra_cameras=None) == [("", 0), ("left", 0), ("", 1), ("left", 1)]
    assert read(topics, extra_cameras=["port"])[1] == ("port", 0)
    with pytest.raises(WeedscoutError, match="extra_cameras:=left"):
        read(topics)
    with pytest.raises(WeedscoutError, match="Choose with --topic"):
        read(extra_cameras=None)
