import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.page.tap_book import TapBook
from weed_tools.teaching.taps import Tap, read_taps


def roles_shown(phone, tap):
    answer = phone.get("/api/plants", params={"key": tap["photo"]}).json()
    return {plant["role"] for plant in answer["plants"]}, answer


@pytest.mark.slow
def test_taps_colour_a_frame_and_give_a_model_and_a_table(phone, taps, plants, tmp_path):
    roles, untaught = roles_shown(phone, taps[-1])
    assert (roles, untaught["score"]) == ({"unknown"}, None)
    assert "at least 2 crop plants" in phone.get("/download/field.onnx").json()["detail"]
    phone.post("/api/label", json={"label": "Maize, sweet", "is_crop": True})
    made = [tap for tap in taps if tap["photo"] != taps[-1]["photo"]]
    for tap in made:
        label = tap["label"].replace("crop", "maize,  SWEET")
        assert phone.post("/api/tap", json=tap | {"label": label}).json()["outline"]

    roles, taught = roles_shown(phone, taps[-1])
    assert {"crop", "weed"} <= roles and taught["score"]["weeds_hit"] > 0.5
    doubts = phone.get("/api/doubts").json()
    assert doubts and {doubt["label"] for doubt in doubts} <= {"Maize, sweet", "weed", "unknown"}

    (model := tmp_path / "m.onnx").write_bytes(phone.get("/download/field.onnx").content)
    found = Pipeline(PipelineSettings(str(model)))(read_photo([*plants][-1]))
    assert ("Maize, sweet", "crop") in {(plant.label, plant.role) for plant in found}
    zipfile.ZipFile(io.BytesIO(phone.get("/download/taps.zip").content)).extractall(tmp_path / "z")
    unpacked, saved = (read_taps(folder / "taps.csv") for folder in (tmp_path / "z", tmp_path))
    assert len(saved) == len(made)
    assert [(t.path.read_bytes(), *t[1:]) for t in unpacked] == [
        (t.path.read_bytes(), *t[1:]) for t in saved
    ]


def test_labels_stay_text(phone, taps, tmp_path):
    labels = ["../../x", "=1+1", "<b>&", 'Gänse"fuß; a', "'quoted"]
    before = set(tmp_path.rglob("*"))
    for label in labels:
        assert phone.post("/api/tap", json=taps[0] | {"label": label}).status_code == 200
    assert [tap.label for tap in read_taps(tmp_path / "taps.csv")] == labels
    assert set(tmp_path.rglob("*")) - before == {tmp_path / "taps.csv"}
    assert ",=1+1" not in (tmp_path / "taps.csv").read_text()


def test_bad_taps_are_refused_with_the_cause(phone, taps, tmp_path):
    for change, cause in (
        ({"label": " "}, "1 to 60"),
        ({"label": "x" * 61}, "1 to 60"),
        ({"label": "a\x00b"}, "printable"),
        ({"label": "Unknown"}, "model's own answer"),
        ({"photo": str(tmp_path / "0.jpg")}, "no longer there"),
        ({"x": 5000}, "outside"),
        ({"x": -1}, "x: "),
        ({"x": 0, "y": 0}, "no plant is there"),
        ({"label": "x" * 5000}, "4096 bytes"),
    ):
        assert cause in phone.post("/api/tap", json=taps[0] | change).json()["detail"]
    assert not (tmp_path / "taps.csv").exists()
    soil = taps[0] | {"x": 0, "y": 0, "label": "background"}
    assert phone.post("/api/tap", json=soil).json() == {"tap": soil, "outline": []}


def test_writers_at_the_same_time_lose_no_tap(tmp_path):
    books = [TapBook(tmp_path), TapBook(tmp_path)]
    taps = [Tap(tmp_path / "1.jpg", x, 0, "weed") for x in range(24)]
    taps[0].path.touch()

    def add_twice(tap):
        for book in books:
            book.add(tap)
        if tap.x % 3 == 0:
            books[tap.x % 2].remove(tap)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_twice, taps))
    assert sorted(read_taps(tmp_path / "taps.csv")) == [tap for tap in taps if tap.x % 3]


def test_the_users_own_table_is_added_to_and_kept(plants, tmp_path):
    table, own = tmp_path / "taps.csv", "Photo;X;Y;Label;Note\n0.jpg;10,5;20;Mais;by the gate\n"
    table.write_text(own.replace("20", "twenty"))
    with pytest.raises(WeedscoutError, match="line 2"):
        TapBook(tmp_path)
    table.write_text(own)
    for x in (30, 40):
        TapBook(tmp_path).add(Tap(tmp_path / "1.jpg", x, 5, "mais"))
    assert [(tap.x, tap.label) for tap in read_taps(table)] == [(x, "Mais") for x in (10, 30, 40)]
    assert [path.read_text() for path in tmp_path.glob("*.old")] == [own]
