"""Parameter files as people save them, through ROS's own parser."""

import pytest

pytestmark = pytest.mark.ros

TEXT = "# Größe\n/Rover/camera:\n  ros__parameters:\n    fps: 5\n    source: Photos/A\n"
SAVED = {
    "Notepad": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": TEXT.encode("utf-16"),
    "ANSI": TEXT.encode("cp1252"),
    "tabs": TEXT.replace("  ", "\t").encode(),
    "pasted": TEXT.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "capitals": TEXT.replace("camera", "Camera")
    .replace("ros", "ROS")
    .replace("fps", "FPS")
    .encode(),
}


@pytest.mark.parametrize("kind", SAVED)
def test_the_launch_file_reads_each_kind(tmp_path, graph, kind):
    from weed_bringup.arguments import ARGUMENTS, parameter_files, stand_in
    from weed_core.robot.node_settings import CameraSettings
    from weed_core.sources.v4l2_controls import CaptureSettings
    from weed_perception.runtime.parameters import declare

    (file := tmp_path / "mine.yaml").write_bytes(SAVED[kind])
    with stand_in("camera", "/Rover", parameter_files(dict.fromkeys(ARGUMENTS, ""), file)) as node:
        assert declare(node, CaptureSettings).fps == 5
        assert declare(node, CameraSettings).source == "Photos/A"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"/**/Enhancer:\r\n\tros__parameters:\r\n\t\tmetod: msrcr\r\n", "did you mean method?"),
        (b"#" * 1_000_001, "mine.yaml: it is larger than 1 MB"),
    ],
    ids=["misspelt", "huge"],
)
def test_a_node_that_is_started_by_itself_says_what_is_wrong(tmp_path, graph, content, message):
    (file := tmp_path / "mine.yaml").write_bytes(content)
    node = graph.start("enhancer", ["--params-file", file])
    graph.wait_until(node.ended)
    assert node.child.returncode == 1
    assert message in node.log and "Traceback" not in node.log
