"""From the frames of a simulated drive, through the real network, to its prescription."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from tests.support.data import DATA
from weed_core.geometry.rig import Rig
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.sources.bag import Bag
from weed_sim.drive import DriveSettings, simulate_drive
from weed_sim.earth import FieldSite
from weed_sim.ground import GroundTexture
from weed_tools.evaluation.drive import map_frames
from weed_tools.export.prescription.doses import prescribe
from weed_tools.export.prescription.plan import read_plan

pytestmark = pytest.mark.slow

DRIVE = DriveSettings(seed=1, length_m=8, fps=8, width=640, height=360, heading_deg=0)
SITE = FieldSite(DRIVE.latitude, DRIVE.longitude, DRIVE.heading_deg)
CELLS_M = np.arange(1.25, 8, 0.5)
BEFORE, WITHIN, AFTER = CELLS_M < 2.5, (CELLS_M > 3.5) & (CELLS_M < 5.5), CELLS_M > 6.5
PLAN = """\
boundary: field.geojson
section_width_m: 0.5
unseen_rate_l_ha: 80
thresholds:
  - plants_per_m2: {}
    rate_l_ha: 150
"""


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    simulate_drive(bag := tmp_path_factory.mktemp("north") / "bag", DRIVE)
    return bag


def survey(path, spoil=lambda pixels: pixels, **settings):
    """The frames from 3 m to 6 m are spoilt."""
    bag = Bag(path)
    frames = (
        replace(frame, pixels=spoil(frame.pixels)) if 20 <= frame.index < 45 else frame
        for frame in iter(bag.read, None)
    )
    pipeline = Pipeline(PipelineSettings(threads=1, **settings))
    return map_frames(frames, [pipeline], Rig(bag.mounting))[0].field


def states(folder, field, plants_per_m2):
    """Of the cells along the middle of the swath."""
    corners = [SITE.degrees(x, y)[::-1] for x, y in [(1, -0.25), (8, -0.25), (8, 0.25), (1, 0.25)]]
    (folder / "field.geojson").write_text(shapely.to_geojson(shapely.Polygon(corners)))
    (folder / "plan.yaml").write_text(PLAN.format(plants_per_m2))
    found = prescribe(field, read_plan(folder / "plan.yaml"))
    places = found.limits.plane.from_lon_lat(np.array([SITE.degrees(x, 0)[::-1] for x in CELLS_M]))
    x, y = (places // 0.5).astype(int).T
    return np.array([found.doses[code].state for code in found.codes[y, x]])


def test_defocused_noisy_frames_leave_their_ground_unseen(tmp_path, bag):
    random = np.random.default_rng(0)

    def spoil(pixels):
        soft = cv2.GaussianBlur(pixels, (0, 0), 8)
        return cv2.add(soft, random.normal(0, 8, soft.shape), dtype=cv2.CV_8U)

    found = states(tmp_path, field := survey(bag, spoil, crop="none"), 100)
    assert set(found[WITHIN]) == {"unseen"}
    assert set(found[BEFORE | AFTER]) == {"clean"}
    assert any("25 " in note and "blurred" in note for note in field.notes)


def test_a_dim_stretch_is_mapped_with_its_plants(tmp_path, bag):
    bright, dim = (survey(bag, lambda p, less=less: p // less, crop="none") for less in (1, 6))
    assert set(states(tmp_path, dim, 100)) == {"clean"}
    assert len(dim.positions) == pytest.approx(len(bright.positions), rel=0.05)


def test_plants_that_are_never_classified_leave_clean_ground_clean(tmp_path, bag, drawn_model):
    field = survey(bag, model=str(drawn_model))
    assert set(states(tmp_path, field, 100)) == {"clean"}
    unknown, leaves = (field.cover.role == "unknown"), (field.cover.role != "soil")
    assert field.cover.area_m2[unknown].sum() < 0.1 * field.cover.area_m2[leaves].sum()


@pytest.fixture(scope="module")
def mat_bag(tmp_path_factory):
    """Real leaves close over the ground from 3 m to 6 m."""
    if not (folder := DATA / "bean" / "train").is_dir():
        pytest.skip("needs the bean data set")
    random, mat = np.random.default_rng(0), np.zeros((1, 1, 3), np.uint8)
    for path in find_photos(folder / "images")[::15]:
        mask = cv2.imread(str(folder / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        leaves = np.dstack([read_photo(path), mask])
        leaves = cv2.resize(leaves, (800, 600), interpolation=cv2.INTER_NEAREST)
        mat = np.broadcast_to(mat, (600, 800, 3))
        for shift in random.integers(800, size=(8, 2)):
            layer = np.roll(leaves, shift, (0, 1))
            mat = np.where(layer[..., 3:] > 0, layer[..., :3], mat)
    assert mat.any(axis=2).mean() > 0.99
    bare = GroundTexture.picture

    def picture(ground, start, end):
        columns, rows = map(np.arange, start, end)
        is_overgrown = np.abs(columns / ground.px_from_m[0] - 4.5) < 1.5
        leaves = mat[rows % 600][:, columns % 800]
        return np.where(is_overgrown[:, None], leaves, bare(ground, start, end))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GroundTexture, "picture", picture)
        simulate_drive(bag := tmp_path_factory.mktemp("mat") / "bag", DRIVE)
    return bag


def test_a_mat_of_real_leaves_is_sprayed(tmp_path, mat_bag):
    found = states(tmp_path, survey(mat_bag, crop="none"), 100)
    assert set(found[WITHIN]) == {"spray"}
    assert set(found[BEFORE | AFTER]) == {"clean"}


def test_a_mat_that_a_classifier_does_not_know_is_not_clean(tmp_path, mat_bag, drawn_model):
    found = states(tmp_path, survey(mat_bag, model=str(drawn_model)), 100)
    assert set(found[WITHIN]) <= {"spray", "unknown"}
