"""A teacher's answers for each photo, worked out once before training.

The first paper's paragraph on this breaks off, so it is ordinary knowledge distillation.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weed_core.common.errors import WeedscoutError
from weed_core.detection.classifier import Classifier
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats, logits_of
from weed_core.inference.metadata import NO_ENHANCEMENT
from weed_core.inference.model import Model, shipped_models
from weed_core.inference.prepare import Preparer
from weed_tools.cli.console import progress
from weed_training.architectures import PAPER_NETWORKS, own_size
from weed_training.data.batches import Pool, sample_of
from weed_training.method.losses import DISTILLATION_TEMPERATURE
from weed_training.network import Embedder


def teach(
    teacher: str, labels: list[str], labelled: Pool, unlabelled: Pool, device: torch.device
) -> tuple[Pool, Pool]:
    """The pools with the teacher's softened probabilities."""
    if teacher.endswith(".onnx") or teacher in shipped_models():
        logits = _ask_model(Model(teacher), labels, labelled, unlabelled)
    else:
        logits = _ask_backbone(teacher, labelled, unlabelled, device)
    taught = softmax(logits / DISTILLATION_TEMPERATURE, axis=1).astype(np.float32)
    first, rest = np.split(taught, [len(labelled.pictures)])
    return replace(labelled, taught=first), replace(unlabelled, taught=rest)


def _ask_model(model: Model, labels: list[str], *pools: Pool) -> Floats:
    metadata = model.metadata
    if missing := [label for label in labels if label not in metadata.labels]:
        raise WeedscoutError(f"the teacher {model.path} does not know {', '.join(missing)}")
    pictures = (picture for pool in pools for picture in progress(pool.pictures, "Asking teacher"))
    batches = Classifier(model).embeddings(pictures)
    logits = np.concatenate([logits_of(metadata.head, embeddings) for embeddings in batches])
    return logits[:, [metadata.labels.index(label) for label in labels]]


def _ask_backbone(arch: str, labelled: Pool, unlabelled: Pool, device: torch.device) -> Floats:
    """The frozen backbone, with a linear classifier fitted to the labelled photos."""
    if arch in PAPER_NETWORKS:
        raise WeedscoutError(f"{arch} has no pretrained weights: train it, and name that file")
    assert labelled.classes is not None
    size = own_size(arch)
    embedder = Embedder(arch, size, pretrained=True).to(device).eval()

    def embeddings(pictures: Iterable[Pixels], count: int) -> Iterator[Floats]:
        shown = progress(pictures, "Asking teacher", count)
        for batch in Preparer(size, NO_ENHANCEMENT).batches(shown):
            with torch.no_grad():
                rows = embedder(torch.from_numpy(batch).to(device))
            yield rows.cpu().numpy()

    fitted = sample_of(labelled.classes)
    others = np.setdiff1d(np.arange(len(labelled.classes)), fitted)
    known = np.concatenate(
        list(embeddings(map(labelled.pictures.__getitem__, fitted), len(fitted)))
    )
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    probe.fit(known, labelled.classes[fitted])

    rest = chain(map(labelled.pictures.__getitem__, others), unlabelled.pictures)
    answers = chain([known], embeddings(rest, len(others) + len(unlabelled.pictures)))
    logits = np.log(np.concatenate([probe.predict_proba(rows) for rows in answers]) + 1e-12)
    logits[np.concatenate([fitted, others])] = logits[: len(labelled.classes)].copy()
    return np.asarray(logits, np.float32)
