import csv
import signal
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from pyproj import Geod

from tests.support.command import WEEDSCOUT, failure, json_lines, weedscout
from tests.support.data import DATA
from tests.support.waiting import wait_until
from tests.support.written import read_bag, seconds_of
from weed_core.common.errors import WeedscoutError
from weed_core.detection.opening import detect_plants
from weed_core.detection.portrait import crop_plant
from weed_core.imaging.enhance.quality import judge
from weed_core.imaging.photos import write_photo
from weed_sim.cutout import cut_out
from weed_sim.drive import MOUNTING, DriveSettings, simulate_drive
from weed_sim.earth import FieldSite
from weed_sim.instruments import fixes, odometry
from weed_sim.layout import PLOT_M, Layout
from weed_sim.route import PlannedRoute
from weed_sim.scene import SimulatedScene
from weed_sim.stock import drawn_stock, photo_stock

SMALL = DriveSettings(length_m=1.5, width=320, height=180, fps=5.0, exact_poses=True)
ASKEW = replace(MOUNTING, camera_roll_deg=8.0, camera_pitch_deg=75.0, camera_yaw_deg=-20.0)
IMAGES = "/camera/image_raw/compressed"
WGS84 = Geod(ellps="WGS84")
LEAF, SOIL = (60, 160, 70), (90, 110, 140)


def read_truth(bag):
    with (bag / "truth.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def columns(truth, *names):
    return np.array([[float(row[name]) for name in names] for row in truth])


def matrix_of(transform):
    turn, shift = transform.rotation, transform.translation
    axis = np.array([turn.x, turn.y, turn.z])
    sine = np.linalg.norm(axis)
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(axis * 2 * np.arctan2(sine, turn.w) / (sine or 1))[0]
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def views(bag):
    """Each frame, with the truth's pixels in it by the bag's own TF and OpenCV's lens model."""
    messages = read_bag(bag)
    fixed = {t.child_frame_id: matrix_of(t.transform) for t in messages["/tf_static"][0].transforms}
    moving = [message.transforms[0] for message in messages["/tf"]]
    times_s = np.array([seconds_of(link) for link in moving])
    places = np.pad(columns(read_truth(bag), "x", "y"), [(0, 0), (0, 1)])
    for image, info in zip(messages[IMAGES], messages["/camera/camera_info"], strict=True):
        after = np.searchsorted(times_s, seconds_of(image))
        share = (times_s[after] - seconds_of(image)) / (times_s[after] - times_s[after - 1])
        base = share * matrix_of(moving[after - 1].transform)
        base += (1 - share) * matrix_of(moving[after].transform)
        to_lens = np.linalg.inv(base @ fixed["camera_link"] @ fixed[image.header.frame_id])
        rays = places @ to_lens[:3, :3].T + to_lens[:3, 3]
        pixels = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d)[0]
        yield seconds_of(image), cv2.imdecode(image.data, cv2.IMREAD_COLOR), pixels[:, 0]


def green_middles(frame):
    """Of the green patches that the frame's edge does not cut."""
    green = cv2.cvtColor(frame, cv2.COLOR_BGR2Lab)[..., 1] < 122
    for x, y, width, height, area in cv2.connectedComponentsWithStats(np.uint8(green))[2][1:]:
        if area > 20 and min(x, y, frame.shape[1] - x - width, frame.shape[0] - y - height) > 6:
            yield np.array([x + (width - 1) / 2, y + (height - 1) / 2])


def photo_with_neighbours():
    photo = np.full((200, 200, 3), SOIL, np.uint8)
    for centre, radius in (((95, 110), 40), ((25, 25), 15), ((195, 150), 25)):
        cv2.circle(photo, centre, radius, LEAF, -1)
    return photo


@pytest.fixture
def classes(tmp_path):
    for label in ("Maize", 'Dock, "großer"'):
        write_photo(tmp_path / "classes" / label / "1.png", photo_with_neighbours())
    return tmp_path / "classes"


@pytest.mark.parametrize("mounting", [MOUNTING, ASKEW])
def test_plants_show_where_and_when_the_truth_and_the_bags_own_geometry_say(tmp_path, mounting):
    settings = replace(SMALL, width=480, height=270, fps=3.0, rows=2, reverse_m=0.4)
    drive = simulate_drive(tmp_path / "bag", settings, mounting=mounting)
    first_seen_s, misses_px = np.full(drive.plants, np.inf), []
    for stamp_s, frame, pixels in views(tmp_path / "bag"):
        inside = ((pixels >= -0.5) & (pixels < (479.5, 269.5))).all(axis=1)
        first_seen_s[inside] = np.minimum(first_seen_s[inside], stamp_s)
        misses_px += [np.linalg.norm(pixels - at, axis=1).min() for at in green_middles(frame)]
    assert len(misses_px) > 100
    assert np.median(misses_px) < 1.5
    assert max(misses_px) < 8  # any other plant is 30 px away
    truth = read_truth(tmp_path / "bag")
    assert columns(truth, "stamp")[:, 0] == pytest.approx(first_seen_s, rel=0, abs=1e-3)
    assert len({(row["x"], row["y"]) for row in truth}) == drive.plants


@pytest.mark.parametrize(
    ("latitude", "longitude", "heading_deg"), [(52, 5.7, 30), (-33.9, -70.6, 250), (0, 180, 90)]
)
def test_places_agree_with_geodesics(latitude, longitude, heading_deg):
    true_latitude, true_longitude = FieldSite(latitude, longitude, heading_deg).degrees(400, 300)
    bearing = heading_deg - np.degrees(np.arctan2(300, 400))
    expected = WGS84.fwd(longitude, latitude, bearing, 500)[:2]
    assert WGS84.inv(true_longitude, true_latitude, *expected)[2] < 1e-4


def test_the_seed_alone_fixes_the_field_and_the_fixes_are_the_antennas(tmp_path):
    elsewhere = replace(SMALL, latitude=-20.0, longitude=-50.0, heading_deg=90.0, exact_poses=False)
    drives = {"a": SMALL, "b": elsewhere, "c": replace(SMALL, seed=1), "d": SMALL}
    for name, settings in drives.items():
        simulate_drive(tmp_path / name / "bag", replace(settings, width=96, height=64))
    a, b, c, _ = (read_truth(tmp_path / name / "bag") for name in drives)
    assert columns(a, "x", "y").tolist() == columns(b, "x", "y").tolist()
    assert columns(a, "x", "y").tolist() != columns(c, "x", "y").tolist()
    assert len({(tmp_path / name / "bag/bag.mcap").read_bytes() for name in "ad"}) == 1

    def east_north(latitude, longitude):
        bearing, _, distance_m = WGS84.inv(-50, -20, longitude, latitude)
        return distance_m * np.sin(np.radians(bearing)), distance_m * np.cos(np.radians(bearing))

    places = [east_north(*degrees) for degrees in columns(b, "latitude", "longitude")]
    assert places == pytest.approx(columns(b, "x", "y"), abs=1e-3)
    fix = read_bag(tmp_path / "b/bag")["/gps/fix"][10]
    assert east_north(fix.latitude, fix.longitude) == pytest.approx((1 - 0.25, 0.15), abs=0.06)


def test_gnss_error_is_slow_and_as_large_as_its_covariance_says():
    settings = DriveSettings(length_m=4.0, gnss_noise_m=0.5, no_fix_s=1.0, heading_deg=90.0)
    route, site, errors_m = PlannedRoute(settings), FieldSite(0, 0, 90), []
    for seed in range(100):
        sent = [r[2] for r in fixes(route, site, MOUNTING, settings, np.random.default_rng(seed))]
        errors_m.append([110_574 * sent[i].latitude - MOUNTING.antenna_left_m for i in (0, 10)])
    assert np.std(errors_m) == pytest.approx(np.sqrt(sent[0].position_covariance[4]), rel=0.2)
    assert np.corrcoef(np.transpose(errors_m))[0, 1] > 0.7
    lost = [i for i, fix in enumerate(sent) if fix.status.status == fix.status.STATUS_NO_FIX]
    assert lost == list(range(15, 25))
    assert np.isnan(sent[15].latitude)


def test_tracks_slip_and_most_in_a_pivot():
    def end(is_exact, **choices):
        *_, (_, _, last), _ = odometry(
            PlannedRoute(DriveSettings(**choices)), is_exact, np.random.default_rng(0)
        )
        place, turn = last.pose.pose.position, last.pose.pose.orientation
        return place.x, place.y, np.degrees(2 * np.arctan2(turn.z, turn.w))

    assert end(True, length_m=2.0, rows=3, reverse_m=1.0) == pytest.approx((2, 1.5, 0))
    x_m, _, yaw_deg = end(False, length_m=5.0)
    assert 5.03 < x_m < 5.2
    assert 0 < abs(yaw_deg) < 2
    assert 184 < end(False, length_m=0.5, rows=2, row_spacing_m=0.0)[2] < 196


@pytest.mark.parametrize("plants_per_m2", [0, 4, 15, 100])
def test_the_stand_is_as_thick_as_asked_and_no_plants_touch(plants_per_m2):
    layout = Layout(drawn_stock(), plants_per_m2, seed=3)
    side = 3 if plants_per_m2 > 50 else 12
    plants = [p for i in range(side) for j in range(side) for p in layout.plants((i - 1, j - 1))]
    assert len(plants) / (side * PLOT_M) ** 2 == pytest.approx(plants_per_m2, rel=0.12)
    discs = np.array([(p.x_m, p.y_m, p.radius_m) for p in plants]).reshape(-1, 3)
    gaps_m = np.linalg.norm(discs[:, None, :2] - discs[:, :2], axis=2) - discs[:, 2] - discs[:, 2:]
    assert (gaps_m[np.triu_indices(len(plants), 1)] > 0).all()


def test_a_long_exposure_smears_along_the_drive_and_the_default_passes_as_sharp():
    def frame(**choices):
        settings = DriveSettings(width=640, height=360, **choices)
        return SimulatedScene(settings, drawn_stock(), MOUNTING).film.expose(1.0)

    assert not judge(frame()).defects
    smeared = frame(exposure_ms=30.0)
    along, across = cv2.norm(smeared[3:], smeared[:-3]), cv2.norm(smeared[:, 3:], smeared[:, :-3])
    assert along < 0.6 * across


def test_the_demos_model_names_the_plants_of_a_drive(tmp_path, drawn_model):
    simulate_drive(tmp_path / "bag", DriveSettings(length_m=3.0, fps=2.0, exact_poses=True))
    labels = [row["label"] for row in read_truth(tmp_path / "bag")]
    for stamp_s, frame, pixels in views(tmp_path / "bag"):
        for box in detect_plants(frame):
            if min(*box[:2], *(1280, 720) - box[:2] - box[2:]) > 0:
                plant = np.linalg.norm(pixels - box[:2] - box[2:] / 2, axis=1).argmin()
                path = tmp_path / "seen" / labels[plant] / f"{plant}-{stamp_s}.png"
                write_photo(path, crop_plant(frame, box.tolist()))
    result = weedscout("evaluate", tmp_path / "seen", "--model", drawn_model, "--json")
    assert json_lines(result.stdout)[0]["accuracy"] > 0.85


def test_the_command_writes_a_rosbag2_folder_with_one_plant_for_each_photo(tmp_path, classes):
    write_photo(classes / "Maize" / "bare.png", np.full((50, 50, 3), SOIL, np.uint8))
    bag = tmp_path / "new" / "bag"
    options = ["--length-m", 2, "--fps", 2, "--width", 480, "--height", 270, "--exact-poses"]
    result = weedscout("simulate", "--out", bag, "--plants", classes, *options)
    assert "no single plant on soil: 1" in result.stderr
    made = {path.name for path in bag.parent.rglob("*")}
    assert made == {"bag", "bag.mcap", "geometry.json", "metadata.yaml", "truth.csv"}
    truth = read_truth(bag)
    assert list(truth[0]) == ["label", "latitude", "longitude", "x", "y", "stamp"]
    assert {row["label"] for row in truth} == {"Maize", 'Dock, "großer"'}
    assert all(abs(float(row["y"])) < 0.02 for row in truth if row["label"] == "Maize")
    misses_px = [
        np.linalg.norm(pixels - middle, axis=1).min()
        for _, frame, pixels in views(bag)
        for middle in green_middles(frame)
    ]
    assert len(misses_px) > 10
    assert max(misses_px) < 3

    about = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (about["version"], about["storage_identifier"]) == (9, "mcap")
    topics = [entry["topic_metadata"] for entry in about["topics_with_message_count"]]
    offers = {topic["name"]: topic["offered_qos_profiles"][0]["durability"] for topic in topics}
    passing = [IMAGES, "/camera/camera_info", "/odom", "/gps/fix", "/tf"]
    passing += ["/sensors/temperature", "/sensors/humidity", "/sensors/illuminance"]
    assert offers == {"/tf_static": "transient_local", **dict.fromkeys(passing, "volatile")}


@pytest.mark.parametrize("colour", [SOIL, LEAF])
def test_bare_soil_and_a_thicket_are_not_plants(colour):
    assert cut_out(np.full((80, 120, 3), colour, np.uint8)) is None


@pytest.mark.data
def test_most_real_photos_give_a_plant():
    stock = photo_stock(DATA / "maize" / "val")
    assert (stock.crops, len(stock.weeds)) == (["Maize"], 7)
    assert stock.unused_photos < 20


def test_mistakes_are_named(tmp_path, classes):
    assert "already exists" in failure("simulate", "--out", classes)
    with pytest.raises(WeedscoutError, match="has no class Rye; it has Dock"):
        photo_stock(classes, ["Rye"])
    for choices, cause in (
        ({"fps": float("nan")}, "fps must be from"),
        ({"length_m": 5000.0, "rows": 1000, "speed_m_s": 0.01}, "GB of disk"),
    ):
        with pytest.raises(WeedscoutError, match=cause):
            simulate_drive(tmp_path / "bag", DriveSettings(**choices))
    with pytest.raises(WeedscoutError, match="must look down"):
        simulate_drive(tmp_path / "bag", SMALL, mounting=replace(MOUNTING, camera_pitch_deg=10.0))
    assert list(tmp_path.iterdir()) == [classes]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_drive_leaves_nothing(tmp_path, number):
    small = ["--length-m", "500", "--width", "64", "--height", "64"]
    with subprocess.Popen([WEEDSCOUT, "simulate", "--out", tmp_path / "bag", *small]) as child:
        wait_until(lambda: child.poll() is not None or list(tmp_path.glob("*/*/truth.csv")))
        child.send_signal(number)
    assert child.returncode == 128 + number
    assert not list(tmp_path.iterdir())
