"""`weedscout label` in Chromium."""

import signal
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, chromium, open_page
from tests.support.command import WEEDSCOUT, failure
from tests.support.tapping import (
    DRAWN_SIZE,
    expect_saved,
    faults_of_layout,
    tap,
    wait_for_frame,
)
from weed_core.common.run_files import RUN_FILE
from weed_tools.teaching.taps import read_taps

NARROW_PHONE = PHONE | {"viewport": {"width": 320, "height": 568}}


@contextmanager
def labelling(folder):
    command = [WEEDSCOUT, "label", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.mark.slow
def test_two_phones_each_undo_their_own_taps(plants, tmp_path):
    found = plants[tmp_path / "0.jpg"]
    crops, weeds = ([plant for plant in found if plant[2] == role] for role in ("crop", "weed"))

    def labels():
        return [tap.label for tap in read_taps(tmp_path / "taps.csv")]

    with (
        labelling(tmp_path) as url,
        chromium() as browser,
        open_page(browser, url, ["ERR_FAILED"], **NARROW_PHONE) as one,
        open_page(browser, url, **PHONE) as other,
    ):
        for page in (one, other):
            wait_for_frame(page)
        one.get_by_role("button", name="New label").tap()
        one.fill("#name", "<i>Maize")
        one.get_by_label("It is the crop").check()
        one.keyboard.press("Enter")
        expect(one.locator("#labels [aria-pressed=true]")).to_have_text("<i>Maize")
        for count, (x, y, _) in enumerate(crops[:2], 1):
            tap(one, DRAWN_SIZE, x, y, "<i>Maize")
            expect_saved(one, count)
        for plant in weeds[:3]:
            tap(other, DRAWN_SIZE, *plant)
        expect_saved(one, 5)
        expect(one.locator("#verdict")).to_contain_text("of weeds hit")
        assert not faults_of_layout(one)

        one.tap("#undo")
        expect_saved(other, 4)
        assert labels() == ["<i>Maize", "weed", "weed", "weed"]

        one.route("**/api/tap", lambda route: route.abort())
        tap(one, DRAWN_SIZE, *crops[1])
        one.reload()
        expect(one.locator("#verdict")).to_have_text("Saving 1 change…")
        one.unroute("**/api/tap")
        other.tap("#undo")
        expect_saved(one, 4)
        expect(one.locator("#show-doubts")).to_be_enabled()
        assert sorted(labels()) == ["<i>Maize", "crop", "weed", "weed"]

        one.tap("#show-doubts")
        one.locator(".close-up").first.tap()
        expect(one.locator("#doubting")).to_be_hidden()
        wait_for_frame(one)
        one.tap("#show-doubts")
        expect(group := one.locator(".group").first).to_be_visible()
        members = group.locator(".close-up").count()
        group.locator("[value=weed]").tap()
        expect_saved(other, 4 + members)
        one.tap("#undo")
        expect_saved(other, 4)


def test_label_says_why_it_cannot_start(tmp_path, monkeypatch):
    monkeypatch.delenv("WEEDSCOUT_PAGE_PASSWORD", raising=False)
    assert "needs a password" in failure("label", tmp_path, "--host", "0.0.0.0")
    (tmp_path / RUN_FILE).touch()
    assert "no whole frames" in failure("label", tmp_path, "--port", "0")
