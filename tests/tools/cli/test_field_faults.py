"""Faults in the field that no one part of the product answers for."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.support import drives
from tests.support.command import read_run, weedscout
from tests.support.data import CARROT_FRAMES
from tests.support.pictures import YELLOW_GREEN, draw_plants, soil
from weed_core.bags.reader import BagReader
from weed_core.bags.writer import JPEG_IMAGE, BagWriter
from weed_core.common.topics import stamp_ns_of
from weed_core.geometry.calibration import Calibration
from weed_core.geometry.rig import Rig
from weed_core.imaging.drawn_field import WEEDS, draw_plant
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.imaging.resize import resize
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.reading import read_survey
from weed_core.runs.scanning import FrameMapper
from weed_sim.drive import TRUTH_FILE, DriveSettings, simulate_drive
from weed_sim.earth import FieldSite
from weed_tools.export.merging import merge


def test_an_offset_puts_a_bags_plants_back_in_their_places(tmp_path, colour_model):
    late_s = 0.9
    settings = DriveSettings(seed=1, length_m=2, fps=10, width=480, height=270, exact_poses=True)
    simulate_drive(tmp_path / "true", settings)
    bag, late = BagReader(tmp_path / "true"), BagWriter(tmp_path / "late")
    for record in bag.records(list(bag.counts)):
        message = bag.message(record)
        if record.topic.name.endswith(JPEG_IMAGE):
            stamp, stamp_ns = message.header.stamp, stamp_ns_of(message.header)
            stamp.sec, stamp.nanosec = divmod(stamp_ns + round(late_s * 1e9), 10**9)
        late.write(record.topic.name, record.time_ns, message)
    late.close()
    bag.close()

    def matched(offset_s):
        params = tmp_path / "robot.yaml"
        params.write_text(f"camera:\n  ros__parameters:\n    bag_stamp_offset_s: {offset_s}\n")
        options = ["--params", params, "--truth", tmp_path / "true" / TRUTH_FILE, "--match-m", 0.02]
        options += ["--model", colour_model, "--json"]
        result = json.loads(weedscout("evaluate", tmp_path / "late", *options).stdout)
        return result["matched"] / result["true_plants"]

    # Stamps ahead of their arrival need no offset, but one that is given is obeyed.
    assert matched(-late_s / 2) < 0.3 < 0.7 < min(matched(0), matched(-late_s))


def test_a_field_gives_the_same_map_from_any_heading(tmp_path):
    """Each drive starts at the same spot, and its odometry calls its own heading zero."""
    east_north = drives.scatter(0.35, 0.35, start_m=-0.35)
    places = []
    for heading_deg in (0, 90, 215):
        ahead = np.exp(1j * np.radians(90 - heading_deg))
        start = FieldSite(52, 5.6, heading_deg).degrees(-4, 0)
        (folder := tmp_path / str(heading_deg)).mkdir()
        robot = drives.Robot(4 + east_north / ahead, folder, FieldSite(*start, heading_deg))
        robot.drive(8)
        robot.mapper.close()
        places.append(merge([read_survey(folder, description={})]).plants.position @ [1, 1j])
    for other in places[1:]:
        assert len(other) == len(places[0]) == len(east_north)
        assert np.abs(other - np.c_[places[0]]).min(axis=1).max() < 0.02


@pytest.mark.slow
@pytest.mark.skipif(not CARROT_FRAMES.is_dir(), reason="needs the carrot data set")
def test_real_plants_are_published_before_they_leave_a_short_view():
    """At 1 m/s and 15 frames a second, with a view of 0.4 m."""
    ground = np.vstack([resize(read_photo(p), 544, 400) for p in find_photos(CARROT_FRAMES)[:8]])
    lens = Calibration(544, 400, "plumb_bob", [], [1000, 0, 271.5, 0, 1000, 199.5, 0, 0, 1], [], [])
    behind_m, pipeline = [], Pipeline(PipelineSettings(threads=1))
    mapper = FrameMapper(
        Rig(drives.MOUNTING, lens),
        publish=lambda plant: behind_m.append(travel_m + drives.CAMERA.real - plant.x),
    )
    for index, top in enumerate(range(len(ground) - 400, -1, -67)):
        stamp_ns, travel_m = drives.START_NS + index * 67_000_000, index * 0.067
        messages = (("odom", drives.odometry(stamp_ns, travel_m + 0j, 0)),)
        frame = Frame(ground[top : top + 400], index, stamp_ns, messages=messages)
        mapper.add(frame, pipeline.process(frame))
    assert len(behind_m) > 100
    assert max(behind_m) < 0.3


def test_boxes_are_those_of_the_upright_photo(tmp_path, colour_model):
    upright, exif = Image.fromarray(draw_plants(2)[..., ::-1]), Image.Exif()
    (photos := tmp_path / "photos").mkdir()
    upright.save(photos / "1.jpg", quality=98)
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(photos / "2.jpg", quality=98, exif=exif)
    weedscout("scan", photos, "--out", tmp_path / "run", "--model", colour_model, "--keep-mb", 0)
    frames = read_run(tmp_path / "run")
    plain, turned = (np.array([plant["box"] for plant in f["detections"]]) for f in frames)
    assert turned.shape == (2, 4) and np.abs(turned - plain).max() <= 4
    assert (frames[1]["width"], frames[1]["height"]) == upright.size


def test_eighty_plants_are_found_with_very_dark_and_very_bright_ones_among_them(colour_model):
    pixels, middles = (
        soil(1280, 720),
        [(64 + 128 * (i % 10), 45 + 90 * (i // 10)) for i in range(80)],
    )
    random, rosette = np.random.default_rng(0), WEEDS[1]
    for index, middle in enumerate(middles):
        colour = [YELLOW_GREEN, (15, 40, 18), (200, 255, 215)][index % 3]
        draw_plant(pixels, middle, 24, replace(rosette, colour=colour), random)
    boxes = Pipeline(PipelineSettings(str(colour_model)))(pixels).boxes
    assert len(boxes) == 80
    gaps = np.abs((boxes[:, :2] + boxes[:, 2:] / 2)[:, None] - middles).max(axis=2)
    assert gaps.min(axis=0).max() < 5
