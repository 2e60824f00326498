import base64
import io
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

from tests.support.browser import chromium, open_page
from tests.support.surveys import (
    ARGENTINA,
    FAT_HEN,
    GERMANY,
    MAIZE,
    START_STAMP,
    SUSPECTED_RAGWEED,
    UNKNOWN,
    covered,
    lopsided_field,
    rows,
    scatter,
    survey,
)
from weed_core.imaging.photos import write_photo
from weed_tools.export.merging import merge
from weed_tools.export.report import write_report


class Page(HTMLParser):
    """The report as a tree. It fails on a tag that is left open."""

    def __init__(self, folder, *runs, cell_m=1.0):
        super().__init__()
        write_report(merge(runs), folder / "report.html", cell_m)
        self.source = (folder / "report.html").read_text()
        self._builder = ElementTree.TreeBuilder()
        self.feed(self.source)
        self.root = self._builder.close()

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, dict(attrs))
        if tag in ("meta", "link", "img", "input"):
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def table(self, name):
        return [[text(cell) for cell in row] for row in self.part(name).iter("tr")]

    def legend(self, layer=0):
        """By colour."""
        items = self.root.findall(f".//div[@data-layer='{layer}']/ul[1]/li")
        return {item[0].get("style", "").rpartition(" ")[2]: text(item) for item in items}

    def shade_at(self, x, y, layer=0):
        """What a reader takes from the legend for this place on the page."""
        image = self.root.find(f".//image[@data-layer='{layer}']")
        left, top, width, height = (float(image.get(k)) for k in ("x", "y", "width", "height"))
        pixels = picture(image.get("href")).convert("RGBA")
        at = int((x - left) / width * pixels.width), int((y - top) / height * pixels.height)
        *colour, alpha = pixels.getpixel(at)
        return (
            self.legend(layer)[f"#{bytes([*colour, alpha]).hex()}".removesuffix("ff")]
            if alpha
            else None
        )

    def pins(self):
        """Each number's place on a map of one row."""
        left, top, *size = map(float, self.part("ground")[0].get("viewbox").split())
        return {
            int(text(pin)): (left, top)
            + np.array(re.findall(r"[\d.]+", pin.get("style")), float) * size / 100
            for pin in self.part("ground").iter("a")
        }

    def dots(self, layer=0):
        paths = self.root.findall(f".//g[@data-layer='{layer}']//path")
        return [np.array(re.findall(r"M(\S+) (\S+?)h0", p.get("d")), float) for p in paths]


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def picture(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def test_totals_and_runs(tmp_path):
    page = Page(tmp_path, lopsided_field(notes=["the lens was dirty"], watch="Ragweed"))
    assert page.table("totals") == [
        ["Species", "Role", "Plants", "Per m²"],
        ["Fat Hen", "weed", "40", "0.785"],
        ["Ragweed", "suspected", "1", "0.0196"],
        ["unknown", "unknown", "2", "0.0392"],
        ["Maize", "crop", "12", "0.235"],
    ]
    assert text(page.part("headlines")) == (
        "Watched plants 1 1 suspected Weeds 40 Weeds per m² 0.785 "
        "Ground seen 51 m² Unknown plants 2"
    )
    assert "up to 3 cm for half" in text(page.part("totals"))
    assert "the lens was dirty" in text(page.part("notes"))
    assert "seedlings 000000000000 ; watch: Ragweed" in text(page.part("runs"))
    assert "No sensor readings" in text(page.part("sensors"))


@pytest.mark.parametrize("origin", [GERMANY, ARGENTINA, None])
def test_the_map_is_not_mirrored_and_keeps_unseen_ground_apart(tmp_path, origin):
    page = Page(tmp_path, lopsided_field(origin))
    [weeds], suspect = page.dots(), page.pins()[1]
    assert len(weeds) == 40
    # The scale bar must measure the way from the suspect to the patch, 8.5 m east and 6.5 m south.
    page_width = float(page.part("ground")[0].get("viewbox").split()[2])
    bar = float(re.search(r"[\d.]+", page.part("scale").get("style"))[0]) / 100 * page_width
    metre = bar / float(text(page.part("scale")).removesuffix(" m"))
    assert (weeds.mean(axis=0) - suspect) / metre == pytest.approx([8.5, 6.5], abs=0.3)
    assert page.shade_at(*np.median(weeds, axis=0)) not in ("none found", None)
    assert page.shade_at(*suspect + metre * np.array([0.6, 1.5])) == "none found"
    assert page.shade_at(*suspect) == "unknown or suspected plants"
    assert page.shade_at(*suspect + metre * np.array([7, 1])) is None
    assert (page.part("north") is None) == (origin is None)


def test_each_species_has_a_layer_whose_legend_gives_its_density(tmp_path):
    plants = [(x + 0.5, 1.5, FAT_HEN) for x, n in enumerate([1, 3, 12, 12]) for _ in range(n)]
    page = Page(tmp_path, survey(rows(3, 5), [*plants, (4.5, 1.5, MAIZE)], origin=None))
    assert [text(option) for option in page.part("species")] == ["all weeds", "Fat Hen", "Maize"]
    places = [*np.unique(page.dots(1)[0], axis=0)[:3], *page.dots(2)[0]]
    shades = [page.shade_at(*place, layer=1) for place in places]
    assert shades == ["under 2", "2 to 5", "5 to 20", "none found"]
    assert [page.shade_at(*place, layer=2) for place in places[2:]] == ["none found", "under 2"]


@pytest.mark.parametrize("heading_deg", [0, 90, 215])
def test_a_strip_is_cut_into_rows_that_run_as_it_was_driven(tmp_path, heading_deg):
    way = np.array([np.sin(np.radians(heading_deg)), np.cos(np.radians(heading_deg))])
    left = np.array([-way[1], way[0]])
    page = Page(tmp_path, survey([[0.3 * way, 49.7 * way]], [(*12.5 * way + 0.3 * left, FAT_HEN)]))
    assert text(page.part("ground")[2]) == "10 to 20 m along the strip"
    boxes = [np.array(row.get("viewbox").split(), float) for row in page.part("ground").iter("svg")]
    [[dot]] = page.dots()
    assert len(boxes) == 5
    assert (dot - boxes[1][:2]) / boxes[1][2:] == pytest.approx([0.25, 0.4 / 1.4], abs=0.01)
    assert page.shade_at(*dot) == "under 2"
    turn_deg = float(page.part("north").find(".//path").get("transform")[7:-1])
    assert (turn_deg + heading_deg) % 360 == pytest.approx(90, abs=0.2)


def test_a_large_field_gives_a_small_page(tmp_path):
    plants = [*scatter(20_000, 900, 4), (3, 3.2, SUSPECTED_RAGWEED)]
    page = Page(tmp_path, survey(rows(4, 900), plants), cell_m=0.25)
    assert len(page.source) < 50_000
    assert not page.dots()
    assert page.part("pin-1") is not None
    assert "cells of 2 m (enlarged from 25 cm" in text(page.part("map"))
    assert "Too many plants" in text(page.part("map"))


@pytest.mark.parametrize(("length_m", "is_outlined"), [(30, True), (300, False)])
def test_passes_too_thin_to_see_are_shown_as_whole_cells(tmp_path, length_m, is_outlined):
    page = Page(tmp_path, survey(rows(4, length_m, spacing_m=length_m / 4)))
    assert (page.part("outline") is not None) == is_outlined
    assert ("shaded whole" in text(page.part("map"))) != is_outlined


@pytest.mark.slow
def test_the_ground_between_passes_is_not_drawn_as_clean(tmp_path):
    page = Page(tmp_path, survey(rows(30, 600, spacing_m=2)))
    assert "1.8 ha 51% of the ground" in text(page.part("headlines"))
    assert page.shade_at(20_000, 2000) == "partly seen, none there"


def test_unknown_plants_are_not_drawn_as_clean_ground(tmp_path):
    plants = [(0.5, 1.5, UNKNOWN), *[(1.5, 1.5, UNKNOWN)] * 15, (1.5, 1.5, FAT_HEN)]
    page = Page(tmp_path, survey(rows(3, 5), plants, origin=None))
    shades = [page.shade_at(x, 15_000) for x in (5000, 15_000, 25_000)]
    assert shades == ["unknown or suspected plants"] * 2 + ["none found"]


def test_a_mat_is_the_worst_patch_and_no_dots_hide_it(tmp_path):
    run = survey(rows(3, 5), [(0.5, 1.5, FAT_HEN)] + [(3.5, 1.5, FAT_HEN)] * 30, origin=None)
    page = Page(tmp_path, covered(run, [(shapely.box(0, 0, 1, 3), FAT_HEN)], None, (5, 3)))
    assert page.shade_at(5000, 15_000) == "50 or more (50% or more)"
    assert page.shade_at(35_000, 15_000) == "20 to 50 (25 to 50%)"
    assert [page.shade_at(x, 15_000, layer=2) for x in (5000, 35_000)] == [
        "50 or more",
        "none found",
    ]
    assert "Weed cover 20%" in text(page.part("headlines"))
    assert page.table("totals")[1] == ["Fat Hen", "weed", "31", "2.07", "20.0"]
    assert page.part("world").find("g[@class='plants off']") is not None


def test_a_shade_means_the_same_in_every_report(tmp_path):
    few, many = (Page(tmp_path, survey(rows(3, 5), scatter(n, 5, 3))).legend() for n in (5, 900))
    assert few == many


def test_each_watched_plant_has_its_photo_its_number_on_the_map_and_a_position_to_tap(tmp_path):
    kinds = [("Ragweed", "weed")] * 81 + [SUSPECTED_RAGWEED] * 44
    plants = scatter(125, 12, 8, kinds)
    run = survey(rows(8, 12), [*plants, (1, 1.2, FAT_HEN)], watch="ragweed", name=tmp_path / "run")
    watched = np.flatnonzero(run.plants.label == "Ragweed")
    for number in watched:
        pixels = np.full((9, 9, 3), 2 * number, np.uint8)
        write_photo(run.folder / f"suspected/Ragweed-000001-{number}.jpg", pixels)
    page = Page(tmp_path, run)
    assert "44 Ragweed (suspected), 81 Ragweed (sure)" in text(page.part("alarm"))
    assert text(page.part("headlines")).startswith("Watched plants 125 44 suspected")
    pins, dots = page.pins(), np.concatenate([*page.dots(2), *page.dots(3)])
    for number, plant in enumerate(watched, start=1):
        card = page.part(f"plant-{number}")
        assert picture(card[0].get("src")).getpixel((0, 0))[0] == 2 * plant
        to_pin, to_place = (link.get("href") for link in card.iter("a"))
        longitude, latitude = run.plants.position[plant]
        assert (to_pin, to_place[:26]) == (
            f"#pin-{number}",
            f"geo:{latitude:.7f},{longitude:.7f}?q",
        )
        assert np.linalg.norm(dots - pins[number], axis=1).min() < 3


@pytest.mark.parametrize("placed", [0, 1])
def test_a_watched_plant_without_a_position_still_has_its_photo(tmp_path, placed):
    plants, unplaced = [(1, 0.5, SUSPECTED_RAGWEED)] * placed, {SUSPECTED_RAGWEED: 1}
    run = survey(rows(placed, 5), plants, unplaced=unplaced, name=tmp_path / "run")
    for number in (*range(placed), 7):
        pixels = np.full((9, 9, 3), 20 * number, np.uint8)
        write_photo(run.folder / f"suspected/Ragweed-000001-{number}.jpg", pixels)
    *others, card = Page(tmp_path, run).part("watched").iter("li")
    assert len(others) == placed
    assert picture(card[0].get("src")).getpixel((0, 0))[0] == 140
    assert "Ragweed" in text(card) and "no position" in text(card)


def test_the_date_is_the_drives_and_not_the_scans(tmp_path):
    run = survey(rows(1, 5))
    run.description["started"] = "2027-01-04T12:00:00+00:00"
    assert text(Page(tmp_path, run).root.find(".//header")).endswith("· 2026-05-28")
    video = replace(run, timeline=run.timeline - (START_STAMP, 0, 0))
    assert text(Page(tmp_path, video).root.find(".//header")).endswith("scanned 2027-01-04")


@pytest.mark.slow
def test_the_page_fits_a_phone_and_the_map_shares_a_landscape_page_with_its_legend(tmp_path):
    plants = scatter(60, 12, 12, [("Ambrosia artemisiifolia", "suspected"), FAT_HEN, UNKNOWN])
    run = survey(rows(12, 12), plants, unplaced={FAT_HEN: 12_345})
    Page(tmp_path, covered(run, [(shapely.box(0, 0, 3, 3), FAT_HEN)], size_m=(12, 12)))
    url, phone = (tmp_path / "report.html").as_uri(), {"width": 320, "height": 640}
    with chromium() as browser, open_page(browser, url, viewport=phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator("#pin-7 b").is_visible()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 980, "height": 700})
        assert page.locator("#map").bounding_box()["height"] < 700


def test_a_run_without_positions_gives_totals_and_says_why_there_is_no_map(tmp_path):
    page = Page(tmp_path, survey(unplaced={FAT_HEN: 1234}))
    assert page.table("totals")[:2] == [["Species", "Role", "Plants"], ["Fat Hen", "weed", "1 234"]]
    assert "There is no map, because" in text(page.part("map"))


def test_a_lone_plant_without_seen_ground_is_still_marked(tmp_path):
    run = survey(rows(1, 2), [(1, 0.5, FAT_HEN)])
    page = Page(tmp_path, type(run)(**vars(run) | {"views": survey().views}))
    assert [len(dots) for dots in page.dots()] == [1]
    assert "positions only" in text(page.part("map"))


def test_a_tile_run_shows_shares(tmp_path):
    tiles = [(x / 2 + 0.25, 0.5, FAT_HEN if x < 2 else ("Negative", "unknown")) for x in range(8)]
    page = Page(tmp_path, survey(rows(2, 4), tiles=tiles, origin=None))
    assert page.table("totals")[1] == ["Fat Hen", "weed", "2", "25"]
    assert "Unknown tiles 0" in text(page.part("headlines"))
    assert page.shade_at(5000, 20_000) == "50 or more"
    assert "per m²" not in text(page.root.find("body")).lower()


def test_examples_survive_being_renamed_moved_and_damaged(tmp_path):
    plants = [(1, 0.5, FAT_HEN), (2, 0.5, MAIZE), (3, 0.5, SUSPECTED_RAGWEED), (4, 0.5, UNKNOWN)]
    shades = {
        "plants/my first group/000004-0.jpg": 20,
        "plants/unchecked-Fat_Hen/000090-77.jpg": 40,
        "plants/maize/a fine one.JPG": 60,
        "suspected/Ragweed-000012-2.jpg": 80,
        "plants/unnamed-01/000014-2.jpg": 90,
        "plants/unnamed-01/000020-3.jpg": 100,
        "plants/unnamed-01/000099-78.jpg": 120,
        "plants/unnamed-01/._000020-3.jpg": 140,
    }
    for name, shade in shades.items():
        write_photo(tmp_path / "run" / name, np.full((9, 9, 3), shade, np.uint8))
    (tmp_path / "run/plants/maize/000008-1.jpg").write_bytes(bytes(100))
    page = Page(tmp_path, survey(rows(1, 5), plants, name=tmp_path / "run"))
    assert {
        text(group): [picture(img.get("src")).getpixel((0, 0))[0] for img in group.iter("img")]
        for group in page.part("examples").iter("figure")
    } == {
        "Fat Hen": [20, 40],
        "Maize": [60],
        "Ragweed (suspected)": [80],
        "unknown": [100],
        "Other kept photos": [120],
    }


def test_sensor_plots_have_their_units_and_keep_gaps_and_peaks(tmp_path):
    stamps = START_STAMP + np.r_[0:4000, 6000:10_001]
    humidity = np.where(stamps == START_STAMP + 777, 0.9, 0.5)
    sensors = {"humidity": np.c_[stamps, humidity], "temperature": np.array([[START_STAMP, -3.5]])}
    later = {"illuminance": np.c_[START_STAMP + 86_400 + np.arange(3), [900, np.nan, 90_000]]}
    page = Page(tmp_path, survey(sensors=sensors), survey(sensors=later, start_s=86_400))
    section = page.part("sensors")
    assert [text(day) for day in section.iter("h3")] == ["2026-05-28", "2026-05-29"]
    assert [text(caption) for caption in section.iter("figcaption")] == [
        "Temperature -3.5 to -3.5 °C, mean -3.5",
        "Humidity 50 to 90 %, mean 50",
        "Illuminance 900 to 90 000 lux, mean 45 450",
    ]
    lines = [line.get("d") for line in section.findall(".//path[@class='readings']")]
    assert [re.findall(r"M(\d+)", line) for line in lines] == [["0"], ["0", "156"], ["0", "260"]]
    assert len(set(re.findall(r" ([\d.]+)V", lines[1]))) == 2


def test_the_page_asks_for_nothing_and_users_text_stays_text(tmp_path):
    odd = '"><img src=x></script>{{ 7 }}&amp;'
    write_photo(tmp_path / "r\udcff/plants/a/000001-0.jpg", np.zeros((9, 9, 3), np.uint8))
    plants = [(1, 0.5, (odd, "suspected"))]
    run = survey(rows(1, 2), plants, name=tmp_path / "r\udcff", notes=[odd], watch=odd)
    page = Page(tmp_path, run)
    for name in ("notes", "species", "totals", "alarm", "watched", "examples", "runs"):
        assert odd in text(page.part(name))
    links = [part.get(key) for part in page.root.iter() for key in ("src", "href") if part.get(key)]
    assert links and all(link.startswith(("data:", "#", "geo:")) for link in links)
    assert not re.search(r"https?:|url\((?!#)|@import", page.source)
