"""Whatever the disk does, saving resumes, and no ground is clean for want of its plants."""

import errno
import json
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import shapely

from tests.support.drives import WEED, Robot, scatter
from tests.support.pictures import draw_plants
from weed_core.common import journal
from weed_core.common.run_files import DETECTIONS_FILE, RUN_FILE, SURVEY_FILE
from weed_core.detection.detections import Detections
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.folders import FORMAT_VERSION
from weed_core.runs.reading import read_description, read_survey, suspect_photos
from weed_core.runs.scanning import FrameMapper
from weed_core.runs.writing import RunWriter
from weed_tools.export.merging import merge


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def drive_through_a_full_disk(folder):
    """It fills in the middle of a line."""
    robot = Robot(scatter(12), folder)
    robot.drive(4)
    with files_limited_to((folder / SURVEY_FILE).stat().st_size + 20):
        robot.drive(2)
        assert "survey.jsonl cannot be saved" in robot.mapper.log.fault
    robot.drive(7)
    robot.mapper.close()
    assert (len(robot.published), robot.mapper.log.fault) == (len(robot.plants), "")
    return robot, read_survey(folder, {"format_version": FORMAT_VERSION})


def plants_on_seen_ground(robot, survey):
    """How many stand there, and how many of those the run lacks."""
    seen = shapely.union_all(merge([survey]).seen)
    there = robot.plants[shapely.contains_xy(seen, robot.plants.real, robot.plants.imag)]
    saved = survey.plants.position @ [1, 1j]
    return len(there), int((np.abs(there[:, None] - saved).min(axis=1) > 0.03).sum())


def test_a_disk_that_is_full_for_two_seconds_loses_nothing(tmp_path):
    robot, survey = drive_through_a_full_disk(tmp_path)
    assert plants_on_seen_ground(robot, survey) == (len(robot.plants), 0)
    assert (survey.notes, survey.is_cut_short) == ([], False)
    assert np.ptp(survey.timeline[:, 0]) == pytest.approx(13, abs=1)


def test_what_memory_could_not_hold_is_unseen_ground(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_MAX_BACKLOG_BYTES", 2000)
    robot, survey = drive_through_a_full_disk(tmp_path)
    standing, lacking = plants_on_seen_ground(robot, survey)
    assert lacking == 0
    assert 0.6 * len(robot.plants) < standing <= len(survey.plants.id) < len(robot.plants)
    assert "its disk failed" in survey.notes[0]


@pytest.mark.parametrize("damage", ["cut", "zeros"])
def test_a_power_cut_leaves_no_ground_without_its_plants(tmp_path, damage):
    robot = Robot(scatter(8), tmp_path)
    robot.drive(9)
    robot.mapper.close()
    lines = (tmp_path / SURVEY_FILE).read_text().splitlines(keepends=True)
    half = len(lines) // 2
    rest = ["\0" * 4096, *lines[half + 30 :]] if damage == "zeros" else []
    (tmp_path / SURVEY_FILE).write_text("".join(lines[:half] + rest))
    survey = read_survey(tmp_path, {"format_version": FORMAT_VERSION})
    standing, lacking = plants_on_seen_ground(robot, survey)
    assert (standing > 60, lacking) == (True, 0)
    assert survey.is_cut_short == (damage == "cut")
    assert survey.notes


@pytest.fixture
def pipeline(colour_model):
    return Pipeline(PipelineSettings(model=str(colour_model), watch=WEED.label))


def add_frame(mapper, index):
    """With two watched plants that look exactly alike."""
    pixels = np.tile(draw_plants(1), (1, 2, 1))
    width = pixels.shape[1]
    boxes = np.int32([[10, 10, 80, 80], [10 + width // 2, 10, 80, 80]])
    names = [WEED, WEED._replace(role="suspected")]
    mapper.add(Frame(pixels, index, index), Detections(np.arange(2), boxes, names))


def test_a_run_that_starts_on_a_full_disk_is_saved_later(tmp_path, pipeline, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    mapper = FrameMapper(Rig(), RunWriter(tmp_path / "run", pipeline, True, 50))
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", refuse)
        add_frame(mapper, 0)
    assert "No space left" in mapper.fault
    add_frame(mapper, 1)
    mapper.close()
    assert not mapper.fault
    assert (tmp_path / "run" / RUN_FILE).exists()
    assert read_survey(tmp_path / "run").unplaced.total() == 2


def test_photos_detections_and_changes_resume(tmp_path, pipeline):
    mapper = FrameMapper(Rig(), run := RunWriter(tmp_path, pipeline, True, 50))
    run.write(frame := Frame(draw_plants(0), 0, 0), pipeline.process(frame))
    with files_limited_to(10):
        run.change(pipeline, frame)
        add_frame(mapper, 1)
        assert mapper.fault
    add_frame(mapper, 2)
    mapper.close()
    frames = [json.loads(line) for line in (tmp_path / DETECTIONS_FILE).read_text().splitlines()]
    assert ([frame["frame"] for frame in frames], mapper.fault) == ([0, 1, 2], "")
    assert len(read_description(tmp_path, [])["changes"]) == 1
    assert set(suspect_photos(tmp_path)) == {0, 1}


def test_watched_plants_that_look_alike_have_a_photo_each(tmp_path, pipeline):
    mapper = FrameMapper(Rig(), RunWriter(tmp_path, pipeline, False, keep_mb=0))
    for index in range(3):
        add_frame(mapper, index)
    mapper.close()
    last = json.loads((tmp_path / DETECTIONS_FILE).read_text().splitlines()[-1])
    photos = {plant["id"]: tmp_path / plant["photo"] for plant in last["detections"]}
    assert photos == suspect_photos(tmp_path)
    assert len(set(photos.values())) == len(list(tmp_path.glob("suspected/*"))) == 2
