"""Training and scoring the models that the tables compare."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from weed_core.cli.console import Problems
from weed_core.datasets.example import read_pictures
from weed_core.datasets.reading import held_out, read_dataset
from weed_core.evaluation.metrics import Scores, score
from weed_core.frame import Pixels
from weed_core.inference.classifier import Classifier
from weed_core.inference.model import Model
from weed_training.data.splits import Selection
from weed_training.processes import Process
from weed_training.recipe import Recipe
from weed_training.train import Job, run

CROPS = {
    "seedlings": ["Maize", "Common_wheat", "Sugar_beet"],
    "maize": ["Maize"],
    "cornweed": ["Lettuce"],
}


@dataclass(frozen=True)
class Study:
    data: Path
    folder: Path
    process: Process

    def train(self, name: str, data_set: str, recipe: Recipe, shots: int | None = None) -> Model:
        """With `shots`, the set's training photos also serve as the unlabelled ones."""
        selection = Selection(
            shots=shots, unlabelled=self.data / data_set / "train" if shots else None
        )
        out = self.folder / f"{data_set}-{name}.onnx"
        run(
            Job(self.data / data_set, out, recipe, selection, CROPS[data_set], overwrite=True),
            self.process,
        )
        return Model(out)

    def test_photos(self, data_set: str) -> tuple[list[str], list[Pixels]]:
        examples = held_out(read_dataset(self.data / data_set))
        pairs = list(read_pictures(examples, Problems().report))
        return [example.label for example, _ in pairs], [picture for _, picture in pairs]

    def score(
        self, model: Model, data_set: str, change: Callable[[Pixels], Pixels] = lambda same: same
    ) -> Scores:
        truths, pictures = self.test_photos(data_set)
        return score(truths, list(Classifier(model).name(map(change, pictures))))
