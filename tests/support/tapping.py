"""Frames with known plants, and a finger on the page's Teach tab."""

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.support.browser import wait_until_drawn
from weed_core.imaging.drawn_field import CROP, FRAMES_LONG, draw_field
from weed_core.imaging.photos import write_photo
from weed_tools.teaching.field_photo import thickest_point

DRAWN_SIZE = 640, 400
expect.set_options(timeout=30_000)


def draw_frames(folder):
    """Gives for each file its plants, as x, y, and "crop" or "weed"."""
    (width, height), plants = DRAWN_SIZE, {}
    field = draw_field(width, height)
    for number in range(FRAMES_LONG):
        top, path = number * height, folder / f"{number}.jpg"
        write_photo(path, field.pixels[top : top + height])
        plants[path] = [
            (x, y - top, "crop" if species == CROP.name else "weed")
            for (x, y), species in zip(field.plant_centres, field.species, strict=True)
            if top + 60 <= y < top + height - 30
        ]
    return plants


def plants_in_mask(mask, min_share=0.001):
    """As `draw_frames` gives them, from 1 for weeds and 2 for the crop."""
    for value, label in ((2, "crop"), (1, "weed")):
        _, regions, boxes, _ = cv2.connectedComponentsWithStats((mask == value).view(np.uint8))
        for region in np.flatnonzero(boxes[1:, 2] * boxes[1:, 3] >= min_share * mask.size) + 1:
            yield *thickest_point(regions == region), label


def wait_for_frame(page):
    """Until the frame that is chosen is the one that is shown."""
    expect(page.locator("#photos option").first).to_be_attached()
    key = page.locator("#photos").input_value()
    expect(page.locator("#photo")).to_have_attribute("data-key", key)
    wait_until_drawn(page)


def on_screen(page, size, x, y):
    """Where a pixel of the frame is, while it is not zoomed."""
    box = page.locator("#photo").bounding_box()
    room = np.array([box["width"], box["height"]])
    place = room / 2 + (np.array([x, y]) + 0.5 - np.divide(size, 2)) * (room / size).min()
    return (place + np.array([box["x"], box["y"]])).tolist()


def tap(page, size, x, y, label):
    if (chip := page.locator(f'#labels [value="{label}"]')).get_attribute("aria-pressed") != "true":
        chip.tap()
    page.touchscreen.tap(*on_screen(page, size, x, y))


def expect_saved(page, count):
    expect(page.locator("#verdict")).to_contain_text(f"{count} tap{'s' * (count != 1)} saved")


def faults_of_layout(page):
    """What is too small for a thumb, or sticks out of the screen."""
    return page.evaluate("""() => {
        const shown = [...document.querySelectorAll("button, select, nav a")]
            .map((node) => [node, node.getBoundingClientRect()]).filter(([, box]) => box.width);
        const isOut = (node, box) => box.right > innerWidth && !node.closest("#labels");
        const isSmall = (box) => Math.min(box.width, box.height) < 48;
        return shown.filter(([node, box]) => isSmall(box) || isOut(node, box))
            .map(([node]) => node.id || node.textContent);
    }""")
