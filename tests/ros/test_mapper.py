import math

import pytest

from tests.support.pictures import draw_plants, write_video
from weed_core.geometry.rig import Rig
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.reading import read_survey
from weed_core.sources.bag import Bag
from weed_tools.evaluation.drive import map_frames

pytestmark = pytest.mark.ros
both_modes = pytest.mark.parametrize("composed", [True, False], ids=["composed", "separate"])


@pytest.fixture
def plants(graph):
    from weed_msgs.msg import Plant

    return graph.listen(Plant, "weeds/plants")


@both_modes
def test_a_replay_gives_the_plants_of_an_evaluation(
    graph, plants, drive_bag, colour_model, tmp_path, composed
):
    bag, pipeline = Bag(drive_bag), Pipeline(PipelineSettings(str(colour_model)))
    (expected,) = map_frames(iter(bag.read, None), [pipeline], Rig(bag.mounting))
    camera, *others = graph.start_all(
        composed, source=drive_bag, model=colour_model, speed=0, use_sim_time=True, run_dir=tmp_path
    )
    graph.wait_until(camera.ended)
    assert [process.interrupt() for process in (camera, *others)] == [0] * (1 + len(others))
    graph.wait_until(lambda: len(plants) >= len(expected.published) > 30)
    assert [(p.id, p.label, p.x, p.y) for p in plants] == [
        (p.id, p.label, p.x, p.y) for p in expected.published
    ]
    assert plants[-1].header.frame_id == "odom"
    assert plants[-1].latitude == pytest.approx(expected.published[-1].latitude, abs=1e-7)
    saved, evaluated = read_survey(tmp_path), expected.field.surveys[0]
    assert expected.field.from_degrees(saved.plants.position) == pytest.approx(
        expected.field.plants.position, abs=0.002, rel=0
    )
    assert saved.cover.area_m2.tolist() == evaluated.cover.area_m2.tolist()
    assert set(saved.cover.role) >= {"soil", *saved.plants.role}
    assert (
        set(saved.sensors) == set(evaluated.sensors) == {"temperature", "humidity", "illuminance"}
    )


def test_without_a_pose_it_counts_and_says_so(graph, plants, status, colour_model, tmp_path):
    video = write_video(tmp_path / "a.avi", [draw_plants(3)] * 50)
    graph.start(source=video, model=colour_model)
    report = status("/mapper", lambda values: values["plants"] == 3)
    assert (report["level"], "counted but not placed" in report["message"]) == (1, True)
    assert all(math.isnan(plant.x) for plant in graph.wait_until(lambda: plants))


def test_a_restart_after_a_kill_gets_a_run_of_its_own(
    graph, plants, drive_bag, colour_model, tmp_path
):
    given = {"source": drive_bag, "model": colour_model, "run_dir": tmp_path / "run"}
    first = graph.start(**given)
    graph.wait_until(lambda: len(plants) > 20)
    published = len(plants)
    first.child.kill()
    first.child.wait()
    before = (tmp_path / "run" / "survey.jsonl").read_bytes()
    graph.wait_until(graph.start(**given, speed=0).ended)
    assert (tmp_path / "run" / "survey.jsonl").read_bytes() == before
    killed, whole = (len(read_survey(tmp_path / name).plants.id) for name in ("run", "run-2"))
    assert whole > killed >= published


def test_photos_are_not_linked_in_another_process(graph, detections, photos, colour_model):
    remapped = ["-r", "camera/image_raw:=/front/image"]
    camera, *_ = graph.start_all(
        False, ros_arguments=remapped, source=photos, model=colour_model, speed=0
    )
    graph.wait_until(lambda: camera.ended() and len(detections) == 3)
    assert [plant.id for frame in detections for plant in frame.detections] == list(range(6))
