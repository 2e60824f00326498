from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, soil
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.frame import Frame
from weed_core.inference.network import Network
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.tracking.tracker import Tracker
from weed_core.tracking.visibility import Thumbnail

FIELD = draw_field(640, 360)


@pytest.fixture
def follow(colour_model):
    pipeline = Pipeline(PipelineSettings(str(colour_model), threads=1))

    def follow(pictures, **more):
        frames = [Frame(pixels, n, n * 10**8, **more) for n, pixels in enumerate(pictures)]
        frames[-1] = replace(frames[-1], is_last=True)
        return [pipeline.process(frame) for frame in frames]

    return follow


def pan(tops, field=FIELD.pixels):
    return [field[top : top + 360].copy() for top in tops]


def ids_of(results):
    return {plant for detections in results for plant in detections.ids.tolist()}


@pytest.mark.parametrize(
    "tops",
    [
        range(0, 1081, 8),
        range(1080, -1, -40),
        range(0, 1081, 120),
        [0, 20, 40, 130, 150, 150, 150, 100, 60, *range(120, 1081, 30)],
    ],
    ids=["slow", "the other way", "few frames", "drops, a stop and reversing"],
)
def test_a_plant_keeps_its_id(follow, tops):
    # The first frame may show a cut plant as two leaves.
    assert len(ids_of(follow(pan(tops)))) - len(FIELD.plant_centres) in (0, 1)


def test_the_robots_own_parts_do_not_hold_the_picture_still(follow):
    frames = pan(range(0, 1081, 30))
    for pixels in frames:
        pixels[:, :14] = 255 * (np.arange(360) // 9 % 2)[:, None, None]
    results = follow(frames)
    assert len(ids_of(results)) == len(FIELD.plant_centres)
    assert not any(detections.is_still for detections in results)


def test_plants_are_followed_through_a_turn(follow):
    turns = (cv2.getRotationMatrix2D((320, 180), 2 * n, 1) for n in range(15))
    results = follow(cv2.warpAffine(FIELD.pixels, turn, (640, 360)) for turn in turns)
    near = [p.id for p in results[0] if np.hypot(p.box[0] - 320, p.box[1] - 180) < 150]
    assert len(near) > 2
    assert set(near) <= ids_of(results[-1:])


@pytest.mark.parametrize("turns", [0, 1], ids=["along", "sideways"])
def test_a_jolt_after_a_leap_keeps_the_link(follow, turns):
    *before, last = pan([0, 20, 220])
    jolted = cv2.warpAffine(last, cv2.getRotationMatrix2D((320, 180), 3, 1.02), (640, 360))
    pictures = (np.rot90(p, turns).copy() for p in (*before, cv2.blur(jolted, (3, 7))))
    _, before, after = follow(pictures)
    assert len(ids_of([before]) & ids_of([after])) >= 3


def test_a_settled_plant_is_not_named_again(follow, monkeypatch):
    sizes, embed = [], Network.embed
    monkeypatch.setattr(
        Network, "embed", lambda n, batch: sizes.append(len(batch)) or embed(n, batch)
    )
    results = follow([draw_plants(3)] * 30)
    assert sum(sizes) <= 4 * 3
    assert Counter(p.id for d in results for p in d.newly_settled()) == {0: 1, 1: 1, 2: 1}


def test_a_doubtful_look_is_outvoted(follow):
    frames = [draw_plants(1, [colour]) for colour in [(105, 200, 45)] + [YELLOW_GREEN] * 5]
    labels = [detections.names[0].label for detections in follow(frames)]
    assert labels[0] != labels[-1] == "Maize"


def test_a_plant_that_the_detector_parts_stays_one(follow):
    whole = soil()
    for x in (200, 330):
        cv2.circle(whole, (x, 200), 35, YELLOW_GREEN, -1)
    for x in range(60, 640, 120):
        cv2.circle(whole, (x, 420), 30, YELLOW_GREEN, -1)
    parted = whole.copy()
    cv2.line(whole, (200, 200), (330, 200), YELLOW_GREEN, 9)
    assert len(follow([parted], is_photo=True)[0]) == 7
    assert len(ids_of(follow([whole, whole, parted, parted, parted, whole]))) == 6


def parted(boxes, roles):
    """The ids after a frame with one large box, beside three small ones that stay."""
    others, tracker = [[x, 300, 40, 40] for x in (50, 250, 450)], Tracker()
    for its_boxes, its_roles in (([[20, 20, 600, 100]], ["crop"]), (boxes, roles)):
        given = np.array([*its_boxes, *others], np.int32), [*its_roles, *["crop"] * 3]
        sightings = tracker.update(Thumbnail(FIELD.pixels[:360]), *given, is_clear=True).sightings
    return len(sightings) - len(others)


@pytest.mark.parametrize(("parts", "plants"), [(3, 1), (7, 7)])
def test_a_patch_that_falls_into_many_parts_was_many_plants(parts, plants):
    boxes = [[20 + n * 600 // parts, 20, 600 // parts - 5, 100] for n in range(parts)]
    assert parted(boxes, ["crop"] * parts) == plants


@pytest.mark.parametrize(("role", "plants"), [("crop", 1), ("weed", 2)])
def test_a_weed_within_a_crop_plants_box_is_no_part_of_it(role, plants):
    assert parted([[20, 20, 600, 100], [100, 40, 30, 30]], ["crop", role]) == plants


@pytest.mark.parametrize(("shown", "is_proven"), [(range(9), True), ((6, 7), False)])
def test_a_plant_that_shows_for_a_small_part_of_its_way_is_a_flicker(shown, is_proven):
    tracker, proofs = Tracker(), []
    for number, pixels in enumerate(pan(range(0, 270, 30))):
        boxes = np.array([[300, 310 - 30 * number, 30, 30]] * (number in shown), np.int32)
        result = tracker.update(
            Thumbnail(pixels), boxes.reshape(-1, 4), ["weed"] * len(boxes), is_clear=True
        )
        proofs += [sighting.is_proven for sighting in result.sightings]
    assert set(proofs) == {is_proven}


def test_photos_are_never_linked(follow):
    results = follow([draw_plants(2, [YELLOW_GREEN]), draw_plants(2, [BLUE_GREEN])], is_photo=True)
    assert len(ids_of(results)) == 4
    assert [name.label for name in results[1].names] == ["Fat_Hen"] * 2


def test_a_cut_to_other_ground_links_nothing(follow):
    other = draw_field(640, 360, seed=5).pixels
    before, _, after = follow([*pan([0, 10]), *pan([500], other)])
    assert not ids_of([before]) & ids_of([after])


def test_time_that_runs_backwards_starts_anew(follow):
    assert len(ids_of(follow([draw_plants(2)] * 3) + follow([draw_plants(2)] * 3))) == 4
