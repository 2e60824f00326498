"""One function for each table in docs/papers.md. Accuracy is the exported file's, on test."""

from statistics import mean, stdev
from typing import Any

import cv2
import torch
from skimage.metrics import structural_similarity
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import print_header, print_row
from benchmarks.papers.damage import DAMAGES
from benchmarks.papers.study import CROPS, Study
from weed_core.evaluation.latency import latency_ms
from weed_core.inference.prepare import Preparer
from weed_training.network import Embedder
from weed_training.recipe import make_recipe

_SMALLEST_SET = "maize"
_SHORT_EPOCHS = 24
_SEEDS = (0, 1, 2)

# Changes to the default recipe, and what the papers report on their own photos.
_NETWORKS: dict[str, tuple[dict[str, Any], str]] = {
    "default": ({}, ""),
    "mobilevit-eca": ({"arch": "mobilevit-eca", "epochs": 100}, "98.56%"),
    "hybrid": ({"arch": "hybrid", "epochs": 100}, "88.43%, 18.6 MB, 0.41 GFLOPs"),
    "mobilenetv2": (
        {"arch": "mobilenetv2_100.ra_in1k", "epochs": 15},
        "97.0% and 84.38%, 14.0 MB, 0.31 GFLOPs",
    ),
    "resnet18": ({"arch": "resnet18.a1_in1k", "epochs": 15}, "84.91%, 44.6 MB, 1.82 GFLOPs"),
}
_FEW_SHOT: dict[str, tuple[dict[str, Any], float]] = {
    "full": ({}, 80.32),
    "without-pseudo-labels": ({"pseudo_labels": False}, 65.87),
    "without-contrast": ({"contrast_weight": 0, "pseudo_contrast_weight": 0}, 66.63),
    "cnn-only": ({"arch": "hybrid-cnn"}, 67.83),
}


def default(study: Study) -> None:
    rows = []
    for data_set in CROPS:
        scores = study.score(study.train("default", data_set, make_recipe()), data_set)
        shares = scores.accuracy, scores.macro_f1, scores.unknown_fraction, scores.calibration_error
        rows.append([data_set, scores.photos, *(100 * (share or 0.0) for share in shares)])
    _print(["Set", "Photos", "Accuracy", "Macro-F1", "Unknown", "Calibration error"], rows)


def networks(study: Study) -> None:
    rows = []
    for name, (changes, claim) in _NETWORKS.items():
        recipe = make_recipe(changes=changes)
        model = study.train(name, "seedlings", recipe)
        size = model.metadata.input_size
        cost = (
            model.path.stat().st_size / 1e6,
            f"{_gflops(recipe.arch, size):.2f}",
            latency_ms(model),
        )
        accuracy = 100 * study.score(model, "seedlings").accuracy
        rows.append([name, size, recipe.epochs or "default", *cost, accuracy, claim])
    _print(["Network", "Pixels", "Epochs", "MB", "GFLOPs", "ms", "Accuracy", "Papers"], rows)


def enhancement(study: Study) -> None:
    accuracy_rows, likeness_rows = [], []
    _, pictures = study.test_photos(_SMALLEST_SET)
    for method in ("none", "msrecr", "msrcr"):
        recipe = make_recipe(changes={"enhancement": method, "epochs": _SHORT_EPOCHS})
        model = study.train(f"short-{method}", _SMALLEST_SET, recipe)
        all_scores = [study.score(model, _SMALLEST_SET, damage) for damage in DAMAGES.values()]
        accuracy_rows.append(
            [
                method,
                *(f"{100 * s.accuracy:.1f} ({100 * s.unknown_fraction:.0f})" for s in all_scores),
            ]
        )
        size = model.metadata.input_size
        plain, prepare = Preparer(size, "none"), Preparer(size, method)
        likeness_rows.append([method])
        for damage in list(DAMAGES.values())[1:]:
            pairs = [(prepare(damage(picture)).copy(), plain(picture)) for picture in pictures]
            ssim = mean(float(structural_similarity(a, b, channel_axis=2)) for a, b in pairs)
            likeness_rows[-1].append(f"{ssim:.3f}, {mean(cv2.PSNR(a, b) for a, b in pairs):.1f} dB")
    _print(["Accuracy (unknown)", *DAMAGES], accuracy_rows)
    _print(["SSIM, PSNR", *list(DAMAGES)[1:]], likeness_rows)


def eca(study: Study) -> None:
    rows = []
    for arch in ("mobilevit-eca", "mobilevit-no-eca"):
        recipe = make_recipe(changes={"arch": arch, "epochs": _SHORT_EPOCHS})
        model = study.train(f"short-{arch}", _SMALLEST_SET, recipe)
        rows.append([arch, latency_ms(model), 100 * study.score(model, _SMALLEST_SET).accuracy])
    _print(["Network", "ms", "Accuracy"], rows)


def few_shot(study: Study) -> None:
    rows = []
    for name, (changes, claim) in _FEW_SHOT.items():
        accuracies = []
        for seed in _SEEDS:
            recipe = make_recipe(
                "few-shot-hybrid", changes | {"epochs": 8, "size": 112, "seed": seed}
            )
            model = study.train(f"{name}-{seed}", _SMALLEST_SET, recipe, shots=10)
            accuracies.append(100 * study.score(model, _SMALLEST_SET).accuracy)
        rows.append([name, mean(accuracies), stdev(accuracies), claim])
    _print(["10 shots", "Accuracy", "Standard deviation", "Paper"], rows)


def _gflops(arch: str, size: int) -> float:
    """Multiply-adds, as the papers count."""
    embedder = Embedder(arch, size, pretrained=False).eval()
    # The counter does not see inside the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        embedder(torch.zeros(1, size, size, 3))
    return float(counter.get_total_flops() / 2e9)


def _print(titles: list[str], rows: list[list[Any]]) -> None:
    print_header(*titles)
    for row in rows:
        print_row(row)
