"""What is compared, and the targets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.peers.contest import DriveCounts, Rival, Row, compare, fastest_form
from benchmarks.peers.environment import OUT, Peers
from benchmarks.peers.frames import (
    HEIGHT,
    PLANTS,
    WIDTH,
    Drive,
    choose_frames,
    field_frames,
    recorded_drive,
)
from benchmarks.peers.labels import SETS, read_split
from benchmarks.peers.stopwatch import Turn, take_turn
from benchmarks.taught import taught_model
from tests.support.data import DATA
from tests.support.reference import msrecr
from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import DEFAULT_MODEL, MIN_PLANT_FRACTION
from weed_core.detection.classifier import Classifier
from weed_core.detection.detections import Detections
from weed_core.detection.opening import detect_plants
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame, Pixels
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import resize
from weed_core.inference.model import Model
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.scanning import FrameMapper
from weed_tools.cli.console import Problems
from weed_tools.datasets.reading import read_dataset
from weed_tools.evaluation.detection import summarise, tally
from weed_tools.evaluation.evaluate import evaluate

# timm's name, the input's side, and how many times faster ours should be.
_CLASSIFIERS = {
    "MobileNetV2": ("mobilenetv2_100", 224, 3),
    "MobileViT-XS": ("mobilevit_xs", 256, 25),
}
# `python -m benchmarks.papers DATA networks` trains it.
_TUNED_MOBILENET = OUT.parent / "papers" / "seedlings-mobilenetv2.onnx"
_TIMED_PHOTOS = 8
_FIELDS = "carrot", "beetrow"


@dataclass
class Bench:
    peers: Peers
    photos: list[Path]
    split: str

    @cached_property
    def frames(self) -> list[Pixels]:
        return choose_frames(self.photos)


def frame_rows(bench: Bench) -> list[Row]:
    fields = {name: field_frames(DATA / name, bench.split) for name in _FIELDS}
    yolo, segmenter = (
        fastest_form(
            bench.peers, f"{title} at 640x384", [name], fields["carrot"][:_TIMED_PHOTOS], (640, 384)
        )
        for title, name in (("YOLO26n", "yolo26n"), ("YOLO26n-seg", "yolo26n-seg"))
    )
    rows = []
    for name, frames in fields.items():
        settings, timed = PipelineSettings(taught_model(name), threads=1), frames[:_TIMED_PHOTOS]
        alone = Pipeline(settings)
        for peer, target in ((yolo, 2), (segmenter, 3)):
            ours = partial(take_turn, alone, timed.copy)
            rows.append(compare(f"A {WIDTH}x{HEIGHT} frame of {name}", ours, peer, target))
            rows[-1].plants = mean(len(alone(pixels)) for pixels in timed)
        rows.append(
            _drive_row(f"A frame of a drive over {name}", settings, Drive(frames).lap, yolo, 6)
        )
    if (DATA / "bean").is_dir():
        settings = PipelineSettings(taught_model("bean"), threads=1)
        recorded = recorded_drive(DATA / "bean", bench.split)
        rows.append(_drive_row("A frame of the real bean drive", settings, recorded.copy, yolo))
    return rows


def _drive_row(
    task: str,
    settings: PipelineSettings,
    lap: Callable[[], Iterable[Frame]],
    peer: Rival,
    target: float | None = None,
) -> Row:
    row = compare(task, partial(take_turn, Pipeline(settings).process, lap), peer, target)
    frames = list(lap())
    frames[-1] = replace(frames[-1], is_last=True)

    def drive(detect_every_frame: bool) -> tuple[int, list[Detections]]:
        pipeline = Pipeline(replace(settings, detect_every_frame=detect_every_frame))
        mapper, results = FrameMapper(Rig()), []
        for frame in frames:
            mapper.add(frame, detections := pipeline.process(frame))
            results.append(replace(detections, outlines=None))
        mapper.close()
        return mapper.map_builder.published, results

    (counted, results), (densely, dense_results) = drive(False), drive(True)
    row.plants = mean(map(len, dense_results))
    row.counts = DriveCounts(mean(not each.is_carried for each in results), counted, densely)
    return row


def naming_rows(bench: Bench) -> list[Row]:
    pipeline = Pipeline(PipelineSettings(DEFAULT_MODEL, threads=1))
    crops = [pipeline.cut(frame, plant.box) for frame in bench.frames for plant in pipeline(frame)]
    if not crops:
        raise WeedscoutError("the frames show no plants to name")
    crops = [crops[i * len(crops) // PLANTS] for i in range(PLANTS)]
    classifier = Classifier(pipeline.model)

    def name(batches: list[list[Pixels]], seconds: float) -> Turn:
        turn = take_turn(lambda batch: list(classifier.classify(batch)), lambda: batches, seconds)
        return Turn(*(time_ms / len(batches[0]) for time_ms in turn))

    alone, together = partial(name, [[crop] for crop in crops]), partial(name, [crops])
    rows = []
    for peer, (network, side, target) in _CLASSIFIERS.items():
        for task, ours, sizes in (
            ("Naming one plant", alone, [1]),
            (f"Naming one of {PLANTS}", together, [1, PLANTS]),
        ):
            title = f"{peer} at {side}"
            rival = fastest_form(bench.peers, title, [network], crops, (side, side), sizes)
            rows.append(compare(task, ours, rival, target))
            if peer == "MobileViT-XS" and ours is alone:
                rows.append(compare(task, ours, _enhancing_first(rival, crops, side)))

    if (DATA / "seedlings").is_dir():
        examples = read_dataset(DATA / "seedlings").split(bench.split)
        f1 = rows[0].f1
        f1["ours"] = evaluate(pipeline.model, examples, Problems().report).macro_f1
        if _TUNED_MOBILENET.exists():
            f1["peer"] = evaluate(Model(_TUNED_MOBILENET), examples, Problems().report).macro_f1
            rows[0].f1_met = f1["ours"] >= f1["peer"]
        else:
            print(f"MobileNetV2's macro-F1 is not judged without {_TUNED_MOBILENET}")
    return rows


def finding_rows(bench: Bench) -> list[Row]:
    if not all((DATA / name).is_dir() for name in SETS):
        print(f"Finding is left out, since {DATA} lacks {' or '.join(SETS)}: set WEEDSCOUT_DATA")
        return []
    return [_finding_row(bench, name) for name in SETS]


def _finding_row(bench: Bench, name: str) -> Row:
    frames = read_split(DATA / name, bench.split)
    paths = [frame.path for frame in frames]
    timed = paths[:: max(1, len(paths) // _TIMED_PHOTOS)]
    pictures = [read_photo(path) for path in timed]
    owl = Rival("OpenWeedLocator", lambda s: Turn(*bench.peers("locator.turn", timed, s)), {})
    untaught = Pipeline(PipelineSettings(threads=1))
    ours = partial(take_turn, untaught, lambda: (pixels.copy() for pixels in pictures))
    row = compare(f"Finding in {name}", ours, owl, 1)

    theirs = [np.reshape(boxes, (-1, 4)) for boxes in bench.peers("locator.find", paths)]
    areas = [frame.area for frame in frames]
    found = {
        "ours": [detect_plants(read_photo(path)) for path in paths],
        "peer": theirs,
        # At its defaults it reports every speck, which a user would soon change.
        "peer without specks": [
            boxes[boxes[:, 2] * boxes[:, 3] >= MIN_PLANT_FRACTION * area]
            for boxes, area in zip(theirs, areas, strict=True)
        ],
    }
    plants = [np.vstack(frame.plants) for frame in frames]
    row.f1 = {who: summarise(list(map(tally, its, plants, areas))).f1 for who, its in found.items()}
    row.f1_met = row.f1["ours"] > row.f1["peer"]
    return row


def _enhancing_first(network: Rival, crops: list[Pixels], side: int) -> Rival:
    squares = [resize(crop, side, side) for crop in crops]

    def timer(seconds: float) -> Turn:
        enhancing = take_turn(msrecr, lambda: squares, seconds / 2)
        return Turn(*np.add(enhancing, network.timer(seconds / 2)))

    return Rival("The papers' pipeline", timer, network.forms_ms)


GROUPS: dict[str, Callable[[Bench], list[Row]]] = {
    "frame": frame_rows,
    "naming": naming_rows,
    "finding": finding_rows,
}
