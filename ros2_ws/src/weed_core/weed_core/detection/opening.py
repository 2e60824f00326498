"""Choosing the detector that a model belongs to."""

from collections.abc import Callable
from functools import cache

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import split_labels
from weed_core.common.roles import is_fallow
from weed_core.config.defaults import ONNXRUNTIME, SEGMENTER
from weed_core.detection.classifying_detector import ClassifyingDetector
from weed_core.detection.detections import Boxes
from weed_core.detection.detector import Detector, DetectorSettings
from weed_core.detection.plant_detector import PlantDetector
from weed_core.detection.tiles import TileDetector
from weed_core.detection.yolo import YoloDetector
from weed_core.imaging.frame import Pixels
from weed_core.inference.metadata import FRAMES, TILES
from weed_core.inference.model import Model, shipped_models


def open_detector(
    settings: DetectorSettings,
    say: Callable[[str], object] = lambda _: None,
    is_lasting: bool = False,
) -> Detector:
    """`say` and `is_lasting` are as for Model."""

    def load(name: str) -> Model:
        return Model(name, settings.threads, settings.backend, say, is_lasting, may_be_yolo=True)

    shipped = str(shipped_models()[SEGMENTER])
    if not settings.model:
        _refuse_species(settings)
    model = load(settings.model or shipped)
    if model.yolo:
        return YoloDetector(model, model.yolo, settings)
    if model.metadata.subject == TILES:
        return TileDetector(model, settings)
    if model.metadata.subject == FRAMES:
        return PlantDetector(model, settings)
    return ClassifyingDetector(model, load(shipped), settings)


def detect_plants(pixels: Pixels) -> Boxes:
    """With the shipped network and its default settings."""
    return _untaught().detect(pixels).boxes


@cache
def _untaught() -> Detector:
    return open_detector(DetectorSettings(backend=ONNXRUNTIME))


def _refuse_species(settings: DetectorSettings) -> None:
    crops = split_labels(settings.crop)
    if species := split_labels(settings.watch) + ([] if is_fallow(crops) else crops):
        raise WeedscoutError(
            f"no model is given, so {', '.join(species)} cannot be recognised: teach a model and "
            "give it as the model, or give the crop as none to make every plant a weed"
        )
