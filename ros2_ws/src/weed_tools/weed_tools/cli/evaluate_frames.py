"""What `weedscout evaluate` does with frames that have masks or polygons, and with a video."""

import json
import threading
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_core.common.parallel import map_photos
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.scanning import FrameMapper
from weed_core.sources.reading import read_ahead, read_frames
from weed_core.sources.recorded import Video
from weed_tools.cli.console import Problems, percent, progress, say
from weed_tools.datasets.frames import MarkedFrame, held_out_frames
from weed_tools.datasets.outlines import has_only_outlines, read_outlined_frames
from weed_tools.evaluation.frames import FrameScores, score_frames
from weed_tools.evaluation.true_count import count_true_plants

_FRAME_INTERVAL_NS = 100_000_000


def evaluate_frames(
    data: Path, settings: PipelineSettings, is_drive: bool, as_json: bool, problems: Problems
) -> None:
    pipeline, frames = plant_pipeline(settings, data), _held_out(data)
    split = frames[0].split or "all"
    scores = score_frames(pipeline, progress(frames, "Finding"), problems.report)
    result: dict[str, Any] = {"data": str(data), "split": split} | as_result(scores)
    lines = as_text(scores, split, data)
    if is_drive:
        result["drive"] = _count(_as_drive(frames, problems), pipeline, frames, problems)
        lines.append(_count_as_text(result["drive"]))
    print(json.dumps(result) if as_json else "\n".join(lines))


def evaluate_video(
    path: Path, truth: Path | None, settings: PipelineSettings, as_json: bool, problems: Problems
) -> None:
    if not (truth and has_only_outlines(truth)):
        raise WeedscoutError("for a video, --truth names a folder of its frames with their masks")
    labelled, video = _held_out(truth), Video(path)
    frames = read_ahead(read_frames(video, problems.report, threading.Event()))
    drive = _count(frames, plant_pipeline(settings, truth), labelled, problems)
    print(json.dumps({"data": str(path), "drive": drive}) if as_json else _count_as_text(drive))


def plant_pipeline(settings: PipelineSettings, data: Path) -> Pipeline:
    if (pipeline := Pipeline(settings, say)).detector.gives_tiles:
        raise WeedscoutError(f"{data} marks plants, and {settings.model} classifies tiles")
    return pipeline


def as_result(scores: FrameScores) -> dict[str, Any]:
    return {name: asdict(score) for name, score in scores._asdict().items() if score}


def as_text(scores: FrameScores, split: str, data: Path) -> list[str]:
    found, masks = scores
    lines = [
        f"finding plants: precision {found.precision:.1%}, recall {found.recall:.1%}, "
        f"F1 {found.f1:.1%}",
        f"{found.hits} found, {found.missed} missed, {found.false_detections} false "
        f"in {found.frames} frames ({split} of {data})",
    ]
    if masks:
        lines.append(
            f"vegetation IoU {percent(masks.vegetation_iou)}, cover {masks.cover:.2%} against "
            f"the masks' {masks.true_cover:.2%} ({percent(masks.cover_error, '+')})"
        )
    if masks and masks.mean_iou is not None:
        lines.append(
            f"weeds hit {percent(masks.weeds_hit)}, crop harmed {percent(masks.crop_harmed)}, "
            f"mean IoU {masks.mean_iou:.1%}"
        )
    return lines


def _held_out(data: Path) -> list[MarkedFrame]:
    frames = read_outlined_frames(data)
    return held_out_frames(frames, {frame.split for frame in frames})


def _as_drive(labelled: list[MarkedFrame], problems: Problems) -> Iterator[Frame]:
    photos = map_photos(read_photo, (frame.path for frame in labelled), problems.report)
    for index, (path, pixels) in enumerate(photos):
        yield Frame(
            pixels, index, index * _FRAME_INTERVAL_NS, str(path), is_last=path == labelled[-1].path
        )


def _count(
    frames: Iterable[Frame], pipeline: Pipeline, labelled: list[MarkedFrame], problems: Problems
) -> dict[str, Any]:
    """As `scan` counts."""
    mapper = FrameMapper(Rig())
    for frame in progress(frames, "Counting"):
        mapper.add(frame, pipeline.process(frame))
    mapper.close()
    plants = mapper.map_builder.published
    true = count_true_plants(progress(labelled, "Counting the labels"), problems.report)
    if true.unlinked_frames:
        say(
            f"{true.unlinked_frames} of the {len(labelled)} labelled frames share no ground with "
            "the frame before, so all their plants count as new."
        )
    error = plants / true.plants - 1 if true.plants else None
    return {"plants": plants, "true_plants": true.plants, "count_error": error}


def _count_as_text(drive: dict[str, Any]) -> str:
    return (
        f"as a drive: {drive['plants']} plants counted, against {drive['true_plants']} labelled "
        f"({percent(drive['count_error'], '+')})"
    )
