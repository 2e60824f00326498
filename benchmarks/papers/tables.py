"""The training tables of docs/validation/. Accuracy is the exported file's, on test."""

from collections.abc import Iterable
from statistics import mean, stdev

import cv2
import torch
from skimage.metrics import structural_similarity
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import print_table
from benchmarks.papers import trials
from benchmarks.papers.damage import DAMAGES
from benchmarks.papers.study import Study
from weed_core.inference.prepare import Preparer
from weed_tools.evaluation.latency import latency_ms
from weed_training.network import Embedder
from weed_training.recipe import make_recipe

# What the papers report on their own photos.
_CLAIMS = {
    "mobilevit-eca": "98.56%",
    "hybrid": "88.43%, 18.6 MB, 0.41 GFLOPs",
    "mobilenetv2": "97.0% and 84.38%, 14.0 MB, 0.31 GFLOPs",
    "resnet18": "84.91%, 44.6 MB, 1.82 GFLOPs",
    "full": "80.32%",
    "without-pseudo-labels": "65.87%",
    "without-contrast": "66.63%",
    "cnn-only": "67.83%",
}


def default(study: Study) -> None:
    rows = []
    for trial in trials.DEFAULTS:
        scores = study.score(trial)
        shares = scores.accuracy, scores.macro_f1, scores.unknown_fraction, scores.calibration_error
        rows.append([trial.data_set, scores.photos, *(100 * (share or 0.0) for share in shares)])
    print_table(["Set", "Photos", "Accuracy", "Macro-F1", "Unknown", "Calibration error"], rows)


def networks(study: Study) -> None:
    rows = []
    for trial in trials.NETWORKS:
        model, recipe = study.model(trial), make_recipe(changes=trial.changes)
        size = model.metadata.input_size
        megabytes = model.path.stat().st_size / 1e6
        cost = megabytes, f"{_gflops(recipe.arch, size):.2f}", latency_ms(model)
        accuracy = 100 * study.best_guess_accuracy(trial)
        claim = _CLAIMS.get(trial.name, "")
        rows.append([trial.name, size, recipe.epochs or "default", *cost, accuracy, claim])
    print_table(["Network", "Pixels", "Epochs", "MB", "GFLOPs", "ms", "Accuracy", "Papers"], rows)


def enhancement(study: Study) -> None:
    accuracy_rows, likeness_rows = [], []
    _, pictures = study.test_photos(trials.SMALLEST_SET)
    for method, runs in trials.ENHANCEMENTS.items():
        accuracies = (
            _spread(study.best_guess_accuracy(trial, damage) for trial in runs)
            for damage in DAMAGES.values()
        )
        accuracy_rows.append([method, *accuracies])
        size = study.model(runs[0]).metadata.input_size
        plain, prepare = Preparer(size, "none"), Preparer(size, method)
        likeness_rows.append([method])
        for damage in list(DAMAGES.values())[1:]:
            pairs = [(prepare(damage(picture)).copy(), plain(picture)) for picture in pictures]
            ssim = mean(float(structural_similarity(a, b, channel_axis=2)) for a, b in pairs)
            likeness_rows[-1].append(f"{ssim:.3f}, {mean(cv2.PSNR(a, b) for a, b in pairs):.1f} dB")
    print_table(["Accuracy", *DAMAGES], accuracy_rows)
    print_table(["SSIM, PSNR", *list(DAMAGES)[1:]], likeness_rows)


def eca(study: Study) -> None:
    rows = [
        [arch, _spread(map(study.best_guess_accuracy, runs)), latency_ms(study.model(runs[0]))]
        for arch, runs in trials.ECA.items()
    ]
    print_table(["Network", "Accuracy", "ms"], rows)


def few_shot(study: Study) -> None:
    rows = [
        [name, _spread(map(study.best_guess_accuracy, runs)), _CLAIMS[name]]
        for name, runs in trials.FEW_SHOT.items()
    ]
    print_table(["10 shots", "Accuracy", "Paper"], rows)


def ten_shots(study: Study) -> None:
    rows = []
    for data_set, runs in trials.TEN_SHOTS.items():
        accuracies = (study.score(trial).accuracy for trial in runs)
        rows.append([data_set, _spread(accuracies), _spread(map(study.best_guess_accuracy, runs))])
    print_table(["Set", "Accuracy", "Best guess"], rows)


def _spread(shares: Iterable[float]) -> str:
    percentages = [100 * share for share in shares]
    return f"{mean(percentages):.1f} ± {stdev(percentages):.1f}"


def _gflops(arch: str, size: int) -> float:
    """Multiply-adds, as the papers count."""
    embedder = Embedder(arch, size, pretrained=False).eval()
    # The counter does not see inside the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        embedder(torch.zeros(1, size, size, 3))
    return float(counter.get_total_flops() / 2e9)
