"""Past each limit in docs/reference/limits.md, the refusal is quick and takes little memory."""

import io
import tracemalloc
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.support.command import read_run
from tests.support.foreign_bags import image, write_bag
from tests.support.pictures import YELLOW_GREEN, draw_plants, soil, write_video
from weed_core.bags import salvage, storage
from weed_core.bags.reader import BagReader
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.detection.detector import Detector, Regions
from weed_core.hardware.radios.at_lines import LineSplitter
from weed_core.hardware.sensors.protocol import Parser
from weed_core.imaging import frame
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.inference.head import apply_head
from weed_core.inference.model import Model
from weed_core.pipeline import CROWDED, Pipeline, PipelineSettings
from weed_core.sources.live import NetworkStream
from weed_core.sources.messages import decode_message
from weed_core.sources.recorded import Video
from weed_tools.cli.app import build_app


def header_of(width, height):
    """A JPEG that claims this size, and would be padded to it if it were decoded."""
    Image.new("RGB", (16, 16)).save(buffer := io.BytesIO(), "JPEG")
    content = buffer.getvalue()
    at = content.index(b"\xff\xc0") + 5
    return content[:at] + height.to_bytes(2, "big") + width.to_bytes(2, "big") + content[at + 4 :]


@pytest.mark.parametrize("size", [(13000, 12000), (30000, 30000)])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, monkeypatch, size):
    content = header_of(*size)
    (tmp_path / "a.jpg").write_bytes(content)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("decoded"))
    monkeypatch.setattr(Image.core, "new", lambda *_: pytest.fail("decoded"))
    raw = {"encoding": "bgr8", "is_bigendian": 0, "step": 3 * size[0], "data": b""}
    for read in (
        lambda: read_photo(tmp_path / "a.jpg"),
        lambda: decode_message(SimpleNamespace(format="jpeg", data=content)),
        lambda: decode_message(SimpleNamespace(width=size[0], height=size[1], **raw)),
    ):
        with pytest.raises(BadImageError, match="larger than 150 megapixels"):
            read()


@pytest.mark.parametrize("source", [Video, lambda path: NetworkStream(path.as_uri()).read()])
def test_a_video_or_stream_of_huge_frames_is_refused_for_good(tmp_path, monkeypatch, source):
    video = write_video(tmp_path / "a.avi", [draw_plants(1)] * 2)
    monkeypatch.setattr(frame, "MAX_PIXELS", 640 * 480 - 1)
    with pytest.raises(WeedscoutError, match="is 640x480, larger than") as refusal:
        source(video)
    assert type(refusal.value) is WeedscoutError


def test_a_huge_chunk_of_a_bag_is_not_unpacked_whole(tmp_path, monkeypatch):
    black = np.zeros((3000, 3000, 3), np.uint8)
    write_bag(tmp_path / "bag", [image("/image", 1, black)], compression="STORAGE")
    for module in (salvage, storage):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 2**20)
    bag = BagReader(tmp_path / "bag")
    assert "damaged" in bag.loss and not list(bag.records(bag.counts))


def stand(columns, rows):
    pixels = soil(420, 300) // 2  # or so even a picture would pass for haze
    for x, y in np.ndindex(columns, rows):
        pixels[12 * y + 2 : 12 * y + 10, 10 * x + 2 : 10 * x + 10] = YELLOW_GREEN
    return pixels


class PatchDetector(Detector):
    """Each green patch is a plant. The network would join those of so dense a stand."""

    def detect(self, pixels):
        is_green = np.uint8(pixels[..., 1] > 150)
        boxes = cv2.connectedComponentsWithStats(is_green)[2][1:, :4]
        scores = apply_head(self.model.metadata.head, np.zeros((len(boxes), 3), np.float32))
        return Regions(boxes, None, self.policy(scores), scores.take, are_classified=True)


@pytest.fixture
def patches(monkeypatch):
    def open_detector(settings, *_):
        return PatchDetector(Model(settings.model), settings)

    monkeypatch.setattr("weed_core.pipeline.open_detector", open_detector)


@pytest.mark.usefixtures("patches")
@pytest.mark.parametrize("is_photo", [True, False])
def test_all_plants_are_reported_up_to_the_limit_and_none_past_it(colour_model, is_photo):
    pipeline = Pipeline(PipelineSettings(str(colour_model)))
    crowded = pipeline.process(Frame(stand(41, 25), 0, 0, is_photo=is_photo))
    assert (len(crowded), crowded.fault) == (0, CROWDED)
    full = pipeline.process(Frame(stand(40, 25), 1, 1, is_photo=is_photo))
    assert (len(full), full.fault) == (1000, "")


@pytest.mark.usefixtures("patches")
def test_a_scan_names_a_crowded_photo_and_goes_on(tmp_path, photos, colour_model):
    write_photo(photos / "0.png", stand(41, 25))
    command = "scan", photos, "--out", tmp_path / "run", "--model", colour_model
    result = CliRunner().invoke(build_app(), [*map(str, command)], catch_exceptions=False)
    assert result.exit_code == 1
    assert "0.png is too crowded (over 1000 plants)" in result.stderr
    assert [len(line["detections"]) for line in read_run(tmp_path / "run")] == [0, 1, 2, 3]


@pytest.mark.parametrize("parser", [Parser, LineSplitter])
def test_a_serial_line_without_end_takes_no_memory(parser):
    feed = parser().feed
    tracemalloc.start()
    try:
        assert not feed(b"$") and not any(feed(b"x" * 4096) for _ in range(25))
        assert tracemalloc.get_traced_memory()[1] < 40_000
    finally:
        tracemalloc.stop()
