"""A new model loses nothing that the one before it was taught."""

from collections.abc import Callable, Sequence
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.labels import as_line, fold_label
from weed_core.common.run_files import RUN_FILE
from weed_core.config.defaults import BACKBONE
from weed_core.inference.metadata import Metadata
from weed_core.inference.model import Model, write_model
from weed_core.runs.lineage import free_name, learns_from_taps, own_model, teaching_advice


def model_to_add_to(examples: Sequence[Path]) -> str:
    """A run keeps mostly what its model did not know, so its groups alone make a poor model."""
    places = (place for path in examples for place in (path, path.absolute().parent))
    runs = [place for place in places if (place / RUN_FILE).is_file()]
    models = {model: run for run in runs if (model := own_model(run))}
    if not models:
        return BACKBONE
    remedy = f"give the model to add to as --model, or --model {BACKBONE} to start anew"
    if len(models) > 1:
        raise WeedscoutError(f"these runs were scanned with {' and '.join(models)}: {remedy}")
    ((model, run),) = models.items()
    if learns_from_taps(run):
        raise WeedscoutError(
            f"named groups cannot add to the model that scanned {run}. {teaching_advice(run)} "
            f"For a new model of these groups alone, give --model {BACKBONE}"
        )
    if not Path(model).expanduser().is_file():
        raise WeedscoutError(f"{run} was scanned with {model}, which is not there: {remedy}")
    return model


def write_successor(
    out: Path, graph: bytes, metadata: Metadata, say: Callable[[str], object]
) -> None:
    """A model at `out` that knows other classes too is kept under another name."""
    known = set(map(fold_label, metadata.labels))
    if lost := [label for label in _classes_of(out) if fold_label(label) not in known]:
        write_atomically(kept := free_name(out.with_suffix(".old.onnx")), out.read_bytes(), True)
        say(f"Only the old model knows {as_line(', '.join(lost))}, so it is kept as {kept}")
    write_model(out, graph, metadata)


def _classes_of(path: Path) -> list[str]:
    try:
        return Model(path).metadata.labels if path.is_file() else []
    except WeedscoutError:
        return []
