"""Frames in which plants could not be found say so, and other frames do not."""

import numpy as np
import pytest

from tests.support.data import DATA
from tests.support.spoiling import CASES, MUD, above_a_bumper, defocus, noisy, on_the_left
from weed_core.imaging.enhance.quality import exposure_fault
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.tracking.motion import MotionMeter
from weed_core.tracking.visibility import Thumbnail, judge_frame
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.soil import draw_soil
from weed_sim.stock import drawn_stock


@pytest.fixture(scope="module", params=[(640, 360), (320, 180)], ids=str)
def frames(request):
    width, height = request.param
    settings = DriveSettings(seed=2, length_m=2, width=width, height=height)
    film = SimulatedScene(settings, drawn_stock(), MOUNTING).film
    return [film.expose(time_s) for time_s in (1, 1.1, 1.2)]


def look(frames, **settings):
    pipeline = Pipeline(PipelineSettings(threads=1, **settings))
    return [pipeline.process(Frame(pixels, n, n * 10**8)) for n, pixels in enumerate(frames)]


@pytest.mark.parametrize(("spoil", "noise", "fault"), CASES.values(), ids=CASES)
def test_a_frame_that_hides_the_ground_says_why(frames, spoil, noise, fault):
    assert [found.fault for found in look(noisy(map(spoil, frames), noise))] == [fault] * 3


@pytest.mark.parametrize("noise", [0, 3, 8, 16])
def test_a_covered_lens_shows_no_ground_whatever_its_noise(frames, noise):
    assert all(found.fault for found in look(noisy([np.full_like(frames[0], MUD)] * 3, noise)))


def test_a_dim_field_keeps_its_plants_but_is_dark_where_nothing_brightens_it(frames):
    dim = noisy([frames[0] / 7], 0.5)
    assert len(look(dim)[0]) == pytest.approx(len(look(frames[:1])[0]), abs=2)
    assert look(dim, enhance="none")[0].fault == "dark"


def test_a_spoilt_photo_does_not_pass_for_bare_ground():
    pipeline = Pipeline(PipelineSettings(threads=1))
    bare = draw_soil(0.5, 320, np.random.default_rng(0))
    bare[100:200, 100:200] //= 2
    photos = bare, np.full_like(bare, MUD), defocus(bare, 0.02), bare // 30
    found = [pipeline.process(Frame(pixels, 0, 0, is_photo=True)) for pixels in photos]
    assert [plants.fault for plants in found] == ["", "", "blurred", "dark"]


def test_the_swath_turns_with_the_camera(frames):
    def last_fault(spoil):
        turned = [Thumbnail(np.rot90(spoil(p)).astype(np.uint8, order="C")) for p in frames]
        return list(map(MotionMeter(turned[0]), turned))[-1].fault

    assert last_fault(above_a_bumper) == ""
    assert last_fault(on_the_left(lambda p: MUD)) == "partly covered"


def test_a_frozen_frame_is_still_in_spite_of_noise(frames):
    assert all(found.is_still for found in look(noisy([frames[0]] * 8, 8))[1:])
    assert not any(found.is_still for found in look(noisy(frames, 8)))


def test_noise_does_not_pass_for_sharpness(frames):
    sharp, soft = map(judge_frame, noisy([frames[0], defocus(frames[0])], 8))
    assert (sharp.blurred, soft.blurred) == (False, True)


@pytest.mark.parametrize("name", ["bean", "beetrow", "carrot", "cwfid", "maizerow", "peanut"])
def test_real_frames_raise_no_alarm(name):
    if not (folder := DATA / name / "train" / "images").is_dir():
        pytest.skip(f"needs the {name} data set")
    for pixels in map(read_photo, find_photos(folder)[:4]):
        assert not (exposure_fault(pixels) or Thumbnail(pixels).fault())
