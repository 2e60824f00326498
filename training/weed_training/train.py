"""From a folder of photos to a model file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from weed_core.errors import WeedscoutError
from weed_core.inference.metadata import Metadata
from weed_core.inference.model import Network, write_model
from weed_training.augment import STORED_SCALE
from weed_training.batches import Batches
from weed_training.calibrate import Embedded, calibrate
from weed_training.export import export_graph
from weed_training.loop import fit
from weed_training.network import Net
from weed_training.recipe import Recipe
from weed_training.roles import MIN_SCORE, assign_roles
from weed_training.splits import Splits, load_splits
from weed_training.store import decode_all


def train(
    data: Path, out: Path, recipe: Recipe, crops: Sequence[str] = (), credit: str = ""
) -> Metadata:
    """Checkpoints go to a folder beside `out`, and the same call again resumes from them."""
    if out.suffix != ".onnx" or out.is_dir():
        raise WeedscoutError(f"{out} must be a file name that ends in .onnx")
    splits = load_splits(data)
    roles = assign_roles(splits.labels, crops)
    workspace = out.with_suffix(".training")
    workspace.mkdir(parents=True, exist_ok=True)
    train_batches, val_batches = (
        Batches(decode_all(examples, side, workspace), splits.classes(examples), recipe)
        for examples, side in (
            (splits.train, round(recipe.size * STORED_SCALE)),
            (splits.val, recipe.size),
        )
    )

    torch.manual_seed(recipe.seed)
    net = Net(recipe, len(splits.labels))
    fit(net, train_batches, val_batches, recipe, workspace / f"{_fingerprint(splits, recipe)}.pt")

    graph = export_graph(net.embedder, next(val_batches.plain())[0])
    network = Network(graph)
    head = calibrate(
        net.head.weight.detach().numpy(),
        net.head.bias.detach().numpy(),
        train=_embed(network, train_batches),
        val=_embed(network, val_batches),
    )
    metadata = Metadata(
        splits.labels, roles, head, MIN_SCORE, recipe.size, recipe.enhancement, credit
    )
    write_model(out, graph, metadata)
    return metadata


def _embed(network: Network, batches: Batches) -> Embedded:
    embeddings = [network.embed(pixels.numpy()) for pixels, _ in batches.plain()]
    return np.concatenate(embeddings), batches.classes.numpy()


def _fingerprint(splits: Splits, recipe: Recipe) -> str:
    """Differs when the photos or the recipe do, so that no run resumes another's checkpoint."""
    photos = [
        [(label, path.name, path.stat().st_size) for path, label in examples]
        for examples in (splits.train, splits.val)
    ]
    return hashlib.sha256(repr((photos, recipe)).encode()).hexdigest()[:12]
