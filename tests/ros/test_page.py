"""The robot's page in Chromium, as a phone, with the real nodes behind it."""

import re
import socket
import zipfile

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, chromium, open_page
from tests.support.data import DATA
from tests.support.tapping import (
    expect_saved,
    faults_of_layout,
    plants_in_mask,
    tap,
    wait_for_frame,
)
from weed_core.imaging.photos import find_photos
from weed_core.robot.preview import PREVIEW
from weed_core.runs.reading import read_description, read_survey
from weed_tools.teaching.taps import read_taps

pytestmark = pytest.mark.ros

BEET = DATA / "beetrow" / "train"
COARSE_PHONE = PHONE | {"device_scale_factor": 1}  # quicker to draw
PASSWORD = "a long enough one"
WHILE_IT_RESTARTS = ("ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "401")


@pytest.fixture
def start(graph, tmp_path):
    """Starts the robot and its page, each time on the same port. Gives the page's address."""
    (password := tmp_path / "password").write_text(PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start(**parameters):
        graph.start(run_dir=tmp_path / "runs" / "drive", **parameters)
        page = graph.start(
            "page", page_port=port, page_password_file=password, page_dir=tmp_path / "field"
        )
        return graph.wait_until(lambda: re.search(r"http://\S+", page.log))[0]

    return start


def log_in(phone):
    phone.fill("#password", PASSWORD)
    phone.keyboard.press("Enter")


def thirty_taps(photos):
    """Ten crop plants and twenty weeds, each with its photo's number and size."""
    found = {"crop": [], "weed": []}
    for number, photo in enumerate(photos):
        mask = cv2.imread(str(BEET / "masks" / f"{photo.stem}.png"), cv2.IMREAD_GRAYSCALE)
        for plant in plants_in_mask(mask):
            found[plant[2]].append((number, mask.shape[::-1], *plant))
    random = np.random.default_rng(0)
    return sorted(
        found[label][index]
        for label, count in (("crop", 10), ("weed", 20))
        for index in random.permutation(len(found[label]))[:count]
    )


@pytest.mark.data
@pytest.mark.timeout(360)  # on busy cores it takes most of the usual limit
def test_from_an_untaught_robot_to_marked_weeds(graph, start, detections, tmp_path):
    photos, table = find_photos(BEET / "images"), tmp_path / "field" / "taps.csv"
    taps, source = thirty_taps(photos), {"source": BEET / "images", "loop": True}

    def roles():
        return {plant.role for message in detections for plant in message.detections}

    def make_taps(first, last):
        for count, (number, size, *plant) in enumerate(taps[first:last], first + 1):
            phone.select_option("#photos", keys[number])
            wait_for_frame(phone)
            tap(phone, size, *plant)
            expect_saved(phone, count)

    # The photos loop until the pause, and a run that fills its space drops some of the first.
    url = start(**source, speed=4.0, keep_mb=500.0)
    with chromium() as browser, open_page(browser, url, WHILE_IT_RESTARTS, **COARSE_PHONE) as phone:
        log_in(phone)
        expect(phone.locator("#camera")).to_have_attribute("data-stamp", re.compile(r"\d"))
        graph.wait_until(lambda: len([*tmp_path.glob("runs/drive/frames/*.jpg")]) >= len(photos))
        phone.tap("#pause")
        graph.wait_until(lambda: detections and detections[-1].fault == "paused")
        assert roles() == {"unknown"}
        phone.get_by_role("link", name="Teach").tap()
        wait_for_frame(phone)
        keys = phone.locator("#photos option").evaluate_all("all => all.map((one) => one.value)")

        make_taps(0, 10)
        phone.reload()
        make_taps(10, 20)
        # This one is made while the robot is off.
        phone.select_option("#photos", keys[taps[20][0]])
        wait_for_frame(phone)
        assert [process.interrupt() for process in graph.processes] == [0, 0]
        tap(phone, *taps[20][1:])
        assert len(read_taps(table)) == 20
        start(**source)
        log_in(phone)
        phone.get_by_role("link", name="Teach").tap()
        expect_saved(phone, 21)
        make_taps(21, 30)
        for made, (_, _, x, y, label) in zip(read_taps(table), taps, strict=True):
            assert made.label == label and abs(made.x - x) + abs(made.y - y) <= 8

        phone.tap("#use")
        expect(phone.locator("#message")).to_have_text("The robot uses the new model.")
        graph.wait_until(lambda: {"crop", "weed"} <= roles())
        phone.tap("#go-back")
        graph.wait_until(lambda: {plant.role for plant in detections[-1].detections} == {"unknown"})
    assert (tmp_path / "field" / "models" / "field-1.onnx").exists()


def test_driving_spraying_and_downloading(graph, start, status, drive_bag, tmp_path):
    nozzles = {"nozzles_left_m": "0", "nozzles_forward_m": 0.0, "nozzle_widths_m": 0.2}
    url = start(
        source=drive_bag, loop=True, use_sim_time=True, crop="none", valves="topic", **nozzles
    )
    runs = [tmp_path / "runs" / name for name in ("drive", "drive-2")]
    with chromium() as browser, open_page(browser, url, **COARSE_PHONE) as phone:
        log_in(phone)
        figures = re.compile(r"^(0\.[1-9]|[1-9]\.\d)m/s[1-9]\d*weeds0crop")
        expect(phone.locator("#figures")).to_have_text(figures)
        expect(phone.locator("#light-word")).to_have_text("Good")

        assert graph.node.count_subscribers(f"/{PREVIEW}") == 1
        phone.tap("#magnify")
        expect(phone.locator("#camera.magnified")).to_be_visible()

        phone.tap("#arm")
        phone.tap("#arming .danger")
        expect(phone.locator("#arming")).to_be_visible()
        phone.get_by_label("Nobody is near").check()
        phone.tap("#arming .danger")
        armed = status("/sprayer", lambda said: said["armed"])
        assert not faults_of_layout(phone)
        phone.tap("#disarm")
        status("/sprayer", lambda said: said["frames"] > armed["frames"] and not said["armed"])

        phone.tap("#new-run")
        phone.tap("#ending-run .main")
        expect(phone.locator("#running")).to_contain_text("Run drive-2")
        assert not read_survey(runs[0]).is_cut_short
        assert len({read_description(run, [])["id"] for run in runs}) == 2

        phone.get_by_role("link", name="Teach").tap()
        with phone.expect_response("**/api/freeze") as frozen:
            phone.tap("#freeze")
        expect(phone.locator("#photos")).to_have_value(frozen.value.json()["key"])
        wait_for_frame(phone)
        phone.tap('#labels [value="background"]')
        phone.tap("#photo")
        expect_saved(phone, 1)

        phone.get_by_role("link", name="Files").tap()
        phone.select_option("#runs", label="drive")
        saved = {}
        for button in ("Report", "GeoJSON", "Taps"):
            with phone.expect_download(timeout=60_000) as download:
                phone.get_by_role("button", name=button).tap()
            saved[download.value.suggested_filename] = download.value.path()
        assert "<svg" in saved["drive.html"].read_text()
        assert '"weed"' in saved["drive.geojson"].read_text()
        assert "taps.csv" in zipfile.ZipFile(saved["taps.zip"]).namelist()
        # Nobody watches now, so the robot makes no pictures.
        graph.wait_until(lambda: not graph.node.count_subscribers(f"/{PREVIEW}"))
