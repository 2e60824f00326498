import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from weed_core.cli.console import Problems, progress, say
from weed_core.cli.options import JsonOption, ModelOption
from weed_core.defaults import DEFAULT_MODEL
from weed_core.errors import WeedscoutError

if TYPE_CHECKING:
    from weed_core.metrics import Scores


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A folder for each class, or a data set with a test folder."
        ),
    ],
    model: ModelOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Score a model on labelled photos. An answer of unknown counts as wrong."""
    from weed_core.inference.classifier import Classifier
    from weed_core.inference.model import Model
    from weed_core.labelled import find_examples, held_out_folder, match_labels
    from weed_core.metrics import score
    from weed_core.naming import name_photos

    folder = held_out_folder(data)
    examples = find_examples(folder)
    classifier = Classifier(Model(model))
    known = classifier.model.metadata.labels
    truth_of = dict(match_labels(examples, known))
    if strangers := sorted(set(truth_of.values()) - set(known)):
        say(f"The model does not know {', '.join(strangers)}; these photos count as wrong.")

    problems = Problems()
    named = list(name_photos(classifier, progress(truth_of, "Naming"), problems.report))
    if not named:
        raise WeedscoutError(f"no photo in {folder} could be read")
    scores = score([truth_of[path] for path, _ in named], [name.label for _, name in named])
    if as_json:
        print(json.dumps({"data": str(folder), **asdict(scores)}))
    else:
        _print_table(folder, scores)
    problems.fail_if_any()


def _print_table(folder: Path, scores: "Scores") -> None:
    width = max(map(len, scores.classes))
    print(f"{'':{width}}  photos  precision  recall      F1")
    for label, entry in scores.classes.items():
        figures = f"{entry.precision:9.1%}  {entry.recall:6.1%}  {entry.f1:6.1%}"
        print(f"{label:{width}}  {entry.photos:6}  {figures}")
    print(
        f"\n{scores.photos} photos in {folder}: accuracy {scores.accuracy:.1%}, "
        f"macro-F1 {scores.macro_f1:.1%}, unknown {scores.unknown_fraction:.1%}"
    )
