"""Usage: python -m benchmarks.rangeland DEEPWEEDS

The `rangeland` model's recipe on DeepWeeds' fold 0, and split by day beside MobileNetV2. Models
that are not in runs/rangeland yet are trained first, which takes a GPU.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

CREDIT = "DeepWeeds: Olsen et al. 2019, Scientific Reports 9:2058; CC BY 4.0"
_FOLDER = Path("runs/rangeland")
_RUNS: dict[str, dict[str, Any]] = {
    "rangeland": {"epochs": 90},
    "by-day": {"epochs": 30},
    "by-day-mobilenetv2": {"epochs": 30, "arch": "mobilenetv2_100.ra_in1k", "size": 224},
}


def main(data: Path) -> None:
    import torch

    from benchmarks.days import write_split_by_day
    from benchmarks.measure import print_header, print_row
    from weed_core.inference.model import Model
    from weed_core.inference.network import Network
    from weed_tools.cli.console import Problems
    from weed_tools.datasets.reading import held_out, read_dataset
    from weed_tools.evaluation.evaluate import evaluate
    from weed_tools.evaluation.latency import latency_ms, median_ms
    from weed_training.export.graph import export_graph
    from weed_training.network import Embedder
    from weed_training.processes import this_process
    from weed_training.recipe import make_recipe
    from weed_training.train import Job, run

    _FOLDER.mkdir(parents=True, exist_ok=True)
    write_split_by_day(read_dataset(data).examples, by_day := _FOLDER / "by-day.csv")
    rows = []
    for name, changes in _RUNS.items():
        split, out = by_day if name.startswith("by-day") else data, _FOLDER / f"{name}.onnx"
        if not out.exists():
            with this_process() as process:
                recipe = replace(make_recipe("tiles", changes), int8=False)
                run(Job(split, out, recipe, credit=CREDIT), process)
        scores = evaluate(Model(out), held_out(read_dataset(split)), Problems().report)
        shares = scores.accuracy, scores.macro_f1, scores.unknown_fraction
        rows.append([name, *(100 * share for share in shares), latency_ms(Model(out))])

    pixels = torch.zeros(1, 224, 224, 3, dtype=torch.uint8)
    resnet = Network(export_graph(Embedder("resnet50", 224, pretrained=False), pixels), threads=1)
    rows.append(["resnet50", "", "", "", median_ms(lambda: resnet.embed(pixels.numpy()), 21)])
    print_header("Model", "Accuracy", "Macro-F1", "Unknown", "ms")
    for row in rows:
        print_row(row)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
