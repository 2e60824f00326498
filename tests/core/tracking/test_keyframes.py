from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.pictures import BLUE_GREEN, draw_plants
from weed_core.geometry.rig import Rig
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.scanning import FrameMapper
from weed_core.tracking.keyframes import MAX_NEW_GROUND, MAX_WAIT_S

WIDTH, HEIGHT, FPS, STEP_PX = 640, 360, 30, 16
FIELD = draw_field(WIDTH, HEIGHT).pixels
DRIVE = [FIELD[top : top + HEIGHT] for top in range(0, 1057, STEP_PX)]


def pipeline_of(model, **settings):
    return Pipeline(PipelineSettings(str(model), threads=1, **settings))


def follow(pipeline, pictures, first=0):
    frames = (Frame(pixels, n, n * 10**9 // FPS) for n, pixels in enumerate(pictures, first))
    return [pipeline.process(frame) for frame in frames]


def keyframes(results):
    return [number for number, detections in enumerate(results) if not detections.is_carried]


@pytest.fixture(scope="module")
def drives(colour_model):
    ways = (pipeline_of(colour_model, detect_every_frame=every) for every in (False, True))
    return [follow(pipeline, DRIVE) for pipeline in ways]


def test_the_network_runs_when_enough_new_ground_has_come_in(drives):
    gaps_px = STEP_PX * np.diff(keyframes(drives[0]))[1:]
    assert set(gaps_px) == {MAX_NEW_GROUND * HEIGHT // STEP_PX * STEP_PX}
    assert keyframes(drives[1]) == [*range(len(DRIVE))]


def test_the_same_plants_are_counted(drives):
    def counts(results):
        mapper = FrameMapper(Rig())
        for number, detections in enumerate(results):
            mapper.add(Frame(DRIVE[number], number, number * 10**9 // FPS), detections)
        mapper.close()
        return mapper.map_builder.counts

    sparse, dense = map(counts, drives)
    assert dense.total() > 40
    assert sparse == dense


def test_boxes_and_outlines_move_with_their_plants(drives):
    for carried, found in zip(*drives, strict=True):
        ours, theirs = (each.role_mask(WIDTH, HEIGHT) for each in (carried, found))
        for index, (x, y, width, height) in enumerate(carried.boxes.tolist()):
            corners = np.concatenate(carried.polygons(index) or [[(x, y)]])
            assert (
                (corners >= (x - 2, y - 2)) & (corners <= (x + width + 1, y + height + 1))
            ).all()
        old = slice(0, HEIGHT // 2)
        assert (ours[old] == theirs[old])[ours[old] > 0].mean() > 0.85
        assert carried.shares.sum() == pytest.approx((ours > 0).mean(), rel=0.03)


def test_a_still_camera_gets_a_keyframe_in_time(colour_model):
    results = follow(pipeline_of(colour_model), [draw_plants(2)] * 20)
    assert 1 < np.diff(keyframes(results)).max() <= MAX_WAIT_S * FPS + 1
    assert all(len(d) == 2 and d.is_still and not d.unsettled for d in results[2:])


def test_what_enters_a_still_view_is_reported_at_once(colour_model):
    before = draw_plants(2)
    after = cv2.circle(before.copy(), (500, 400), 14, BLUE_GREEN, -1)
    results = follow(pipeline_of(colour_model), [before] * 4 + [after])
    assert [(d.is_carried, len(d)) for d in results[-2:]] == [(True, 2), (False, 3)]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda pixels: pixels // 40, "dark"),
        (lambda pixels: cv2.blur(pixels, (1, 45)), "blurred"),
        (lambda pixels: pixels // 8 + 140, "hazy"),
    ],
)
def test_a_fault_shows_in_its_first_frame_and_its_last(colour_model, spoil, fault):
    pictures = [*DRIVE[:3], *map(spoil, DRIVE[3:6]), DRIVE[6]]
    results = follow(pipeline_of(colour_model), pictures)
    assert [d.fault for d in results] == [""] * 3 + [fault] * 3 + [""]
    assert keyframes(results) == [0, 1, 3, 4, 5, 6]


def turning(number):
    return np.vstack([cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT), 0.7 * number, 1), (0, 0, 1)])


def tilted(number):
    slant = np.array([[1, -0.4, 0], [0, 0.7, 0], [0, -0.0011, 1]])
    return slant @ np.array([[1, 0, 0], [0, 1, -6 * number], [0, 0, 1]])


@pytest.mark.parametrize("view", [turning, tilted])
def test_a_curve_or_a_slant_leaves_no_box_beside_its_plant(colour_model, view):
    views = [view(number) for number in range(12)]
    pictures = (
        cv2.warpPerspective(FIELD, each, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        for each in views
    )
    results, errors_px = follow(pipeline_of(colour_model), pictures), []
    for number, detections in enumerate(results):
        key = max(n for n in keyframes(results) if n <= number)
        motion = views[number] @ np.linalg.inv(views[key])
        boxes = {plant.id: plant.box for plant in results[key]}
        for plant in detections:
            if plant.box[2:] == boxes[plant.id][2:]:
                was, now = (
                    np.add(b[:2], np.divide(b[2:], 2)) for b in (boxes[plant.id], plant.box)
                )
                errors_px.append(
                    np.hypot(*cv2.perspectiveTransform(was[None, None], motion)[0, 0] - now)
                )
    assert max(errors_px) < 0.025 * WIDTH


def test_a_new_model_looks_at_once(colour_model):
    old = pipeline_of(colour_model)
    before = follow(old, DRIVE[:3])[-1]
    new = Pipeline(replace(old.settings, crop="Fat_Hen"))
    new.take_over(old)
    (after,) = follow(new, DRIVE[3:4], first=3)
    assert (before.is_carried, after.is_carried) == (True, False)
    assert len(set(before.ids) & set(after.ids)) >= len(before) - 1
