import pytest
from playwright.sync_api import expect
from sqlalchemy import text

from tests.station.web.farm import CHARLOCK, FAT_HEN, KINDS, RAGWEED, UNKNOWN, at, begin, block
from tests.support.browser import PHONE, chromium, open_page, serving, wait_until_drawn
from weed_core.telemetry.records import Alert, Fault, Total

MARKUP = "<img src=x onerror=\"alert('&amp;')\">=1+1"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def poll(page):
    """As when a phone wakes, so that the test need not wait for the timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    wait_until_drawn(page)


def spot(page, right, down):
    """Parts of the field's side, from its middle."""
    box = page.locator("canvas").bounding_box()
    side_px = min(box["width"] - 24, box["height"] - 104)
    return {"x": box["width"] / 2 + right * side_px, "y": box["height"] / 2 + down * side_px}


def colour_at(page, point):
    return page.locator("canvas").evaluate(
        "(canvas, {x, y}) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]", point
    )


def test_the_page_shows_the_field_and_follows_it(browser, small_farm):
    farm = small_farm
    farm.database.add_robot(MARKUP)
    farm.hear(*begin(9, at(50_000, 0)), block(9, 0, 0, {FAT_HEN: 1}))
    farm.now_s += 1
    farm.hear(*begin(1), block(1, 0, 0, {FAT_HEN: 1280}), block(1, 0, 1, {FAT_HEN: 2560}))
    farm.now_s += 1
    farm.hear(*begin(2, kinds=KINDS | {CHARLOCK: (MARKUP, "weed")}), *begin(3, origin=None))
    farm.hear(block(2, 0, 0, {}), block(2, 1, 0, {CHARLOCK: 512}), Total(2, CHARLOCK, 512))
    farm.hear(
        Alert(2, 0, RAGWEED, 3, 0, 0.7, at(30, 2)), farm.status(temperature_c=21, is_armed=True)
    )
    with serving(farm.app()) as url, open_page(browser, url) as page:
        wait_until_drawn(page)
        expect(page.locator("#robots .armed")).to_have_text("Sprayer ARMED")
        corners = (-0.25, 0.25), (-0.25, -0.25), (0.25, -0.25), (0.25, 0.25)
        newer_clean, older_dense, unseen, weedy = (spot(page, *corner) for corner in corners)
        assert colour_at(page, newer_clean) == [255, 253, 245, 255]
        assert sum(colour_at(page, older_dense)) < sum(colour_at(page, weedy)) < 900
        assert colour_at(page, unseen)[3] == 0
        for part in ("#alarms", "#robots", "#totals", "#layer", "#link"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        expect(page.locator("#alerts")).to_contain_text("Ragweed × 3, suspected")  # noqa: RUF001
        expect(page.locator("#alerts a")).to_have_attribute(
            "href", "geo:{:.6f},{:.6f}".format(*at(30, 2))
        )
        expect(page.locator("#notes")).to_contain_text("GNSS")
        expect(page.locator("#plots")).to_contain_text("Humidity no readings")

        page.locator("canvas").click(position=weedy)
        expect(page.locator("#tapped")).to_contain_text("2 per m²")
        farm.hear(block(2, 1, 0, {CHARLOCK: 768}, revision=2), farm.status(Fault.BLIND))
        expect(page.locator("#tapped")).to_contain_text("3 per m²")
        expect(page.locator("#alarms")).to_contain_text("Blind")
        page.select_option("#layer", label=MARKUP)
        wait_until_drawn(page)
        assert colour_at(page, older_dense) == [255, 253, 245, 255]
        page.click("#alerts button")
        expect(page.locator("#tapped")).to_contain_text("Ragweed")
        page.select_option("#period", "day")
        page.fill("#day", "2020-01-01")
        expect(page.locator("#notes")).to_contain_text("No runs in this period")
        expect(page.locator("#map")).to_be_hidden()


def test_an_empty_page_says_how_to_add_a_robot_and_get_its_key(browser, small_farm):
    with small_farm.engine.begin() as connection:
        connection.execute(text("DELETE FROM robots"))
    with serving(small_farm.app()) as url, open_page(browser, url) as page:
        expect(page.locator("#alarms")).to_contain_text("add-robot NAME --out KEYFILE")


def test_nothing_looks_healthy_without_the_server_or_its_database(browser, small_farm):
    def rename(old, new):
        with small_farm.engine.begin() as connection:
            connection.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    small_farm.hear(small_farm.status())
    with serving(small_farm.app()) as url, open_page(browser, url, ["Failed to load"]) as page:
        state, alarms = page.locator(".state"), page.locator("#alarms")
        expect(state).to_have_text("Healthy")
        rename("robots", "away")
        poll(page)
        expect(alarms).to_contain_text("cannot read its database")
        expect(state).to_have_text("Not known")
        rename("away", "robots")
        poll(page)
        expect(state).to_have_text("Healthy")
        expect(alarms).to_be_hidden()
        page.context.set_offline(True)
        poll(page)
        expect(alarms).to_contain_text("cannot reach the station")
        expect(state).to_have_text("Not known")


def test_on_a_phone_behind_the_login(browser, small_farm):
    small_farm.drive(1, 4)
    with serving(small_farm.app("hoe")) as url, open_page(browser, url, **PHONE) as page:
        page.fill("#password", "hoe")
        page.tap("button")
        wait_until_drawn(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
        expect(page.locator("#scale")).to_have_text("20\N{NO-BREAK SPACE}m")
        box, screen = page.locator("canvas").bounding_box(), page.context.new_cdp_session(page)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, reach_px in (("touchStart", 30), ("touchMove", 70), ("touchMove", 120)):
            fingers = [{"x": x + side * reach_px, "y": y} for side in (-1, 1)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator("#scale")).to_have_text("5\N{NO-BREAK SPACE}m")
        page.click("#logout button")
        expect(page.locator("#password")).to_be_visible()


@pytest.mark.slow
def test_a_narrow_phone_announces_alerts_and_keeps_its_choices(browser, small_farm):
    farm, narrow = small_farm, PHONE | {"viewport": {"width": 320, "height": 568}}
    farm.database.add_robot("Bee")
    farm.hear(*begin(1), *(block(1, n % 2, n // 2, {}) for n in range(3)), robot="Bee")
    farm.now_s += 1
    farm.hear(*begin(2), block(2, 0, 0, {UNKNOWN: 50}), block(2, 1, 1, {}, seen=32), robot="Bee")
    with serving(farm.app("hoe")) as url, open_page(browser, url, **narrow) as page:
        page.fill("#password", "hoe")
        page.tap("button")
        wait_until_drawn(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator("header").bounding_box()["height"] < 80
        expect(page.locator("#plotted")).to_have_value("2")
        page.select_option("#period", "7")
        page.reload()
        wait_until_drawn(page)
        expect(page.locator("#period")).to_have_value("7")

        def colour(right, down):  # the phone has two pixels for each point
            return colour_at(page, {axis: 2 * px for axis, px in spot(page, right, down).items()})

        clean = colour(0.25, 0.25)
        assert clean == [255, 253, 245, 255]
        assert colour(-0.25, 0.25) not in (clean, [0, 0, 0, 0])
        assert 0 < colour(0.25, -0.25)[3] < 128

        page.locator("#downloads").scroll_into_view_if_needed()
        farm.hear(Alert(2, 1, CHARLOCK, 2, 0, 0.9, at(24, 8)), robot="Bee")
        poll(page)
        expect(page.locator("#news")).to_contain_text("Charlock")
        expect(page.locator("#news")).to_be_in_viewport(ratio=1)
        assert colour(0.25, 0.25) != clean
        page.tap("#show-news")
        expect(page.locator("#alerts")).to_be_in_viewport()
        page.uncheck("#markers")
        page.evaluate("new Promise(requestAnimationFrame)")
        assert colour(0.25, 0.25) == clean
        page.reload()
        wait_until_drawn(page)
        expect(page.locator("#news")).to_be_hidden()
