"""What `weedscout evaluate` does with a bag."""

import json
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_core.bags.files import METADATA
from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import split_labels
from weed_core.common.roles import CROP
from weed_core.config.parameter_files import open_parameters
from weed_core.geometry.rig import Rig, read_rig
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.sources.bag import Bag
from weed_core.sources.reading import read_ahead, read_frames
from weed_core.spraying.settings import SprayerSettings
from weed_sim.scene import BOOM
from weed_sim.truth import GEOMETRY_FILE, TRUTH_FILE, TrueGeometry
from weed_tools.cli.console import Problems, percent, progress, say
from weed_tools.evaluation.drive import MappedDrive, map_frames, score_drive, true_places
from weed_tools.evaluation.spraying import (
    SprayReplay,
    describe_spraying,
    score_by_geometry,
    score_by_places,
)
from weed_tools.evaluation.truth import Truth, read_truth
from weed_tools.export.application import applications_of


def evaluate_bag(
    path: Path,
    settings: PipelineSettings,
    against: str | None,
    truth_file: Path | None,
    topics: list[str],
    params: Path | None,
    mask: Path | None,
    match_m: float,
    as_json: bool,
) -> None:
    """A second model stands in for the truth."""
    models = [settings.model, against] if against else [settings.model]
    is_part_of_bag = path.is_file() and (path.parent / METADATA).is_file()
    own_truth = (path.parent if is_part_of_bag else path) / TRUTH_FILE
    if truth_file and against:
        raise WeedscoutError("give either --truth or --against")
    if not (against or truth_file) and own_truth.is_file():
        truth_file = own_truth
    truth = read_truth(truth_file) if truth_file else None
    rig = read_rig(params)
    settings = replace(settings, mask=str(mask or rig.mask))
    pipelines = [Pipeline(replace(settings, model=model), say) for model in models]
    if any(pipeline.detector.gives_tiles for pipeline in pipelines):
        raise WeedscoutError("a tile model counts no plants; `scan` and `map` show its shares")
    bag = Bag(path, topics, rig.bag_stamp_offset_s, [*rig.extra_cameras] or None)
    problems = Problems()
    frames = read_ahead(read_frames(bag, problems.report, threading.Event()))
    rig = rig.or_else(bag.mounting, bag.mounting_fault, bag.extra_cameras)
    geometry_file = own_truth.with_name(GEOMETRY_FILE)
    geometry = TrueGeometry.read(geometry_file) if geometry_file.is_file() else None
    replay = _replay(params, rig, is_simulated=geometry is not None)
    drive, *others = map_frames(progress(frames, "Mapping", bag.length), pipelines, rig, replay)

    truth = others[0].as_truth() if others else truth
    result = _describe(path, drive) | {"against": str(truth_file or against or "") or None}
    result |= score_drive(drive, truth, match_m) if truth else {"accuracy": None, "macro_f1": None}
    result["spraying"] = replay and _spraying(replay, drive, geometry, truth, settings.crop)
    print(json.dumps(result) if as_json else "\n".join(_as_text(result)))
    for note in filter(None, [bag.warning, *drive.field.notes]):
        say(note)
    if replay and replay.sprayer.refusal:
        say(f"Nothing is sprayed: {replay.sprayer.refusal}.")
    if not truth:
        say("There is nothing to score against: add --truth FILE.csv, or --against MODEL.")
    elif result["matched"] is None:
        say("Only counts are compared: the truth has no positions of the kind that the map has.")
    elif result["accuracy"] is None:
        say("Labels are not compared: the model knows none of the truth's.")
    problems.fail_if_any()


def _replay(params: Path | None, rig: Rig, is_simulated: bool) -> SprayReplay | None:
    """With the user's nozzles, or else with the simulated robot's."""
    with open_parameters(params) as file:
        settings = file.settings("sprayer", SprayerSettings)
        if settings.nozzles_left_m:
            return SprayReplay(settings, rig)
    return SprayReplay(BOOM, rig) if is_simulated else None


def _spraying(
    replay: SprayReplay,
    drive: MappedDrive,
    geometry: TrueGeometry | None,
    truth: Truth | None,
    named_crops: str,
) -> dict[str, Any] | None:
    if replay.sprayer.refusal or not (applications := applications_of(drive.field)):
        return None
    scores, field = describe_spraying(applications[0]), drive.field
    if geometry:
        return scores | score_by_geometry(replay, geometry)
    if truth and (places := true_places(field, truth)) is not None:
        crops = [label for label, role in field.kinds if role == CROP]
        crops += [CROP, *split_labels(named_crops, truth.labels)]
        return scores | score_by_places(applications[0], field.seen, truth.labels, places, crops)
    return scores


def _spraying_lines(scores: dict[str, Any]) -> list[str]:
    return [
        f"with simulated valves: weeds covered {percent(scores['weeds_covered'])}, crop sprayed "
        f"{percent(scores['crop_sprayed'])}, liquid saved {percent(scores['liquid_saved'])}",
        f"{scores['weeds_sprayed']:>8}  sprayed, of {scores['weeds_seen']} weeds that it saw",
        *(f"{count:>8}  not sprayed: {why}" for why, count in scores["not_sprayed"].items()),
    ]


def _describe(path: Path, drive: MappedDrive) -> dict[str, Any]:
    return {
        "data": str(path),
        "frames": drive.frames,
        "duration_s": drive.duration_s,
        "times_real_time": drive.duration_s / drive.elapsed_s,
        "seen_m2": drive.field.seen_m2,
        "plants": drive.counts.total(),
        "counts": dict(drive.counts.most_common()),
    }


def _as_text(result: dict[str, Any]) -> list[str]:
    if "classes" in result:
        lines = _table(result["classes"]) + _scores(result)
    else:
        lines = [f"{count:>8}  {label}" for label, count in result["counts"].items()]
    return [
        *lines,
        *(_spraying_lines(result["spraying"]) if result["spraying"] else ()),
        f"{result['plants']} plants on {result['seen_m2']:.1f} m² in {result['frames']} frames, "
        f"at {result['times_real_time']:.1f} times real time",
    ]


def _table(classes: dict[str, dict[str, Any]]) -> list[str]:
    width = max(map(len, classes), default=0)
    return [f"{'':{width}}  expected  counted  precision  recall"] + [
        f"{label:{width}}  {row['true_plants']:8}  {row['plants']:7}  "
        f"{percent(row['precision']):>9}  {percent(row['recall']):>6}"
        for label, row in classes.items()
    ]


def _scores(result: dict[str, Any]) -> list[str]:
    lines = [
        "",
        f"against {result['against']}: count error {percent(result['count_error'], '+')}, "
        f"accuracy {percent(result['accuracy'])}, macro-F1 {percent(result['macro_f1'])}",
    ]
    if unseen := result["on_unseen_ground"]:
        lines.append(f"{unseen} of the expected plants stand on ground that was not mapped")
    if error := result["position_error_m"]:
        lines.append(
            f"position error of the {result['matched']} matched: median "
            f"{100 * error['median']:.1f} cm, 95% within {100 * error['p95']:.1f} cm"
        )
    if delay := result["delay_s"]:
        lines.append(
            f"from coming into view to being published: median {delay['median']:.2f} s, "
            f"at most {delay['max']:.2f} s"
        )
    return lines
