"""From labelled photos to a model file."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import first_among, write_atomically
from weed_core.common.roles import CROP, assign_roles, is_background
from weed_core.inference.metadata import MIN_SCORE, Metadata
from weed_core.inference.model import Model, refuse_model_path, write_model
from weed_tools.cli.console import Problems
from weed_tools.datasets.reading import read_dataset
from weed_tools.evaluation.evaluate import evaluate
from weed_tools.evaluation.metrics import Scores
from weed_training.data.batches import Pools
from weed_training.data.photos import TrainingPhotos, read_photos
from weed_training.data.splits import Selection, Splits, make_splits
from weed_training.export.finish import finish
from weed_training.loop import Trainer, take_weights
from weed_training.method.adoption import adopt
from weed_training.method.teacher import teach
from weed_training.network import Embedder, Net
from weed_training.processes import Process
from weed_training.recipe import Recipe
from weed_training.settle import settle


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    recipe: Recipe = field(default_factory=Recipe)
    selection: Selection = field(default_factory=Selection)
    crops: Sequence[str] = ()
    credit: str = ""
    overwrite: bool = False


def run(job: Job, process: Process) -> Scores | None:
    """Returns the written model's validation scores, where there are any and in the main process.

    Checkpoints go to a folder beside the model, and the same job again resumes from them.
    """
    refuse_model_path(job.out)
    dataset = read_dataset(job.data, job.selection.fold)
    splits = make_splits(dataset, job.selection, job.recipe.seed)
    # On rangeland there is no crop, and whatever has a name is a weed.
    on_tiles = job.recipe.subject == "tiles" and any(map(is_background, splits.labels))
    roles = assign_roles(splits.labels, job.crops, dataset.crops, may_lack_crop=on_tiles)
    recipe = settle(job.recipe, splits)
    folder = job.out.with_suffix(".training") / _fingerprint(splits, recipe, process)
    _refuse_replacing(job, folder)
    for note in splits.notes:
        process.say(f"Note: {note}.")
    if not (CROP in roles or on_tiles):
        process.say("Note: no class is called a weed until --crop names the crop.")

    torch.manual_seed(recipe.seed)
    net = Net(Embedder(recipe.arch, recipe.size, recipe.pretrained), len(splits.labels))
    if recipe.start_from:
        take_weights(net, Path(recipe.start_from))
    folder.mkdir(parents=True, exist_ok=True)
    photos = read_photos(splits, recipe.size, folder)
    if process.is_main:
        _report(photos, folder, process)
    train, val, unlabelled = photos.pools
    if recipe.labeller and len(unlabelled.pictures):
        train, val, unlabelled = adopt(
            recipe.labeller, photos.pools, process, folder / "labels.npy"
        )
    if recipe.teacher:
        train, unlabelled = teach(recipe.teacher, splits.labels, train, unlabelled, process.device)
    Trainer(net, Pools(train, val, unlabelled), recipe, process).fit(folder)
    if not process.is_main:
        return None

    graph, head = finish(net, train, val, recipe)
    labels, preparation = splits.labels, (recipe.size, recipe.enhancement)
    metadata = Metadata(labels, roles, head, MIN_SCORE, *preparation, job.credit, recipe.subject)
    write_model(job.out, graph, metadata)
    model = Model(job.out)
    write_atomically(folder / "model.sha256", model.sha256.encode())
    scores = evaluate(model, splits.val, Problems().report) if splits.val else None
    outcome = f", validation accuracy {scores.accuracy:.1%}" if scores else ""
    process.say(f"Wrote {job.out}: {len(labels)} classes{outcome}")
    return scores


def _refuse_replacing(job: Job, folder: Path) -> None:
    """A model may be hours of work, so only the run that wrote it may write it again."""
    sources = job.recipe.teacher, job.recipe.labeller, job.recipe.start_from
    if first_among([job.out], (Path(name).expanduser() for name in sources if name)):
        raise WeedscoutError(f"{job.out} is what this run learns from; write somewhere else")
    if job.out.exists() and not job.overwrite:
        written = folder / "model.sha256"
        present = hashlib.sha256(job.out.read_bytes()).hexdigest()
        if not (written.exists() and written.read_text() == present):
            raise WeedscoutError(f"{job.out} already exists; add --overwrite to replace it")


def _report(photos: TrainingPhotos, folder: Path, process: Process) -> None:
    counts = (len(pool.pictures) for pool in photos.pools)
    process.say("Photos: {} to train on, {} to validate on, {} unlabelled".format(*counts))
    if photos.duplicates:
        pairs = [{"train": str(a.path), "held_out": str(b.path)} for a, b in photos.duplicates]
        write_atomically(folder / "duplicates.json", json.dumps(pairs, indent=2).encode())
        process.say(
            f"Note: {len(pairs)} training photo(s) look the same as a val or test photo, and "
            f"{photos.left_out} are left out: {pairs[0]['train']} as {pairs[0]['held_out']}. "
            f"All are in {folder / 'duplicates.json'}"
        )


def _fingerprint(splits: Splits, recipe: Recipe, process: Process) -> str:
    """Differs when the photos or the recipe do, so that no run resumes another's checkpoint."""
    learning = replace(recipe, int8=False, rejected_share=0.0)  # these act at export
    digest = hashlib.sha256(repr((learning, process.count)).encode())
    for examples in (splits.train, splits.val, splits.unlabelled):
        for path, label, _, box, _ in examples:
            size = path.stat().st_size if path.is_file() else None
            digest.update(repr((label, path.name, size, box)).encode())
        digest.update(b"\n")
    return digest.hexdigest()[:12]
