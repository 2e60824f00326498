"""Training and scoring the models that the tables compare."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.papers.trials import Trial
from weed_core.detection.classifier import Classifier, embed
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import apply_head
from weed_core.inference.model import Model
from weed_core.inference.prepare import Preparer
from weed_core.runs.example import read_pictures
from weed_tools.cli.console import Problems
from weed_tools.datasets.reading import held_out, read_dataset
from weed_tools.evaluation.metrics import Scores, score
from weed_training.data.splits import Selection
from weed_training.processes import Process
from weed_training.recipe import make_recipe
from weed_training.train import Job, run

CROPS = {
    "seedlings": ["Maize", "Common_wheat", "Sugar_beet"],
    "maize": ["Maize"],
    "cornweed": ["Lettuce"],
}
# The sets that may train a shipped model.
CREDITS = {
    "seedlings": "Plant Seedlings Dataset: Giselsson, Jørgensen, Jensen, Dyrmann and Midtiby 2017, "
    "arXiv:1711.05458; © 2014 Dyrmann and Christiansen, SDU and Aarhus University; CC BY-SA 4.0"
}

Change = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class Study:
    data: Path
    folder: Path
    process: Process

    def model(self, trial: Trial) -> Model:
        """Trains it, unless its file is there already."""
        out = self.folder / f"{trial.data_set}-{trial.name}.onnx"
        if not out.exists():
            data = self.data / trial.data_set
            selection = Selection(
                shots=trial.shots, unlabelled=data / "train" if trial.shots else None
            )
            recipe = make_recipe(trial.preset, trial.changes)
            credit = CREDITS.get(trial.data_set, "")
            run(Job(data, out, recipe, selection, CROPS[trial.data_set], credit), self.process)
        return Model(out)

    def test_photos(self, data_set: str) -> tuple[list[str], list[Pixels]]:
        examples = held_out(read_dataset(self.data / data_set))
        pairs = list(read_pictures(examples, Problems().report))
        return [example.label for example, _ in pairs], [picture for _, picture in pairs]

    def score(self, trial: Trial, change: Change = lambda same: same) -> Scores:
        truths, pictures = self.test_photos(trial.data_set)
        return score(truths, list(Classifier(self.model(trial)).classify(map(change, pictures))))

    def best_guess_accuracy(self, trial: Trial, change: Change = lambda same: same) -> float:
        """As the papers count, whose networks never answer unknown."""
        truths, pictures = self.test_photos(trial.data_set)
        model = self.model(trial)
        metadata = model.metadata
        prepare = Preparer(metadata.input_size, metadata.enhancement)
        embeddings = np.concatenate(list(embed(model.network, prepare, map(change, pictures))))
        class_scores = np.array(metadata.labels)[apply_head(metadata.head, embeddings).classes]
        return float(np.mean(class_scores == truths))
