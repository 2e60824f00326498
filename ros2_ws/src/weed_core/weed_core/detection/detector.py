"""The one interface behind which every way of detecting stands: a frame in, its regions out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from weed_core.common.labels import split_labels
from weed_core.config.defaults import AUTO, BACKENDS, MIN_PLANT_FRACTION, SENSITIVITY, TILE_ROWS
from weed_core.config.settings import setting
from weed_core.detection.detections import Boxes
from weed_core.detection.outlines import Outlines
from weed_core.detection.portrait import crop_plant
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.frame import Pixels
from weed_core.inference.decision_policy import Prediction
from weed_core.inference.head import ClassScores
from weed_core.inference.metadata import NO_ENHANCEMENT
from weed_core.inference.model import Model


@dataclass(frozen=True)
class DetectorSettings:
    model: str = setting("", "A model file or a shipped model's name; empty claims no species.")
    min_plant_fraction: float = setting(
        MIN_PLANT_FRACTION,
        "A plant whose box is smaller than this share of the frame is not reported.",
        (0.0001, 1.0),
    )
    threads: int = setting(
        0, "Threads for the network; 0 is one for each core, or 1 on two cores.", (0, 256)
    )
    crop: str = setting(
        "", "This field's crops, with commas; none for fallow; empty takes the model's."
    )
    watch: str = setting("", "Species to report even when in doubt, with commas.")
    tile_rows: int = setting(TILE_ROWS, "Tiles along the frame's shorter side.", (1, 32))
    backend: str = setting(AUTO, "What runs the network; auto is the fastest.", choices=BACKENDS)
    sensitivity: float = setting(
        SENSITIVITY, "Higher misses fewer plants, and reports more false ones.", (0.0, 1.0)
    )
    enhance: str = setting(
        AUTO,
        "What is done to a frame before plants are detected; auto mends dark and shaded ones.",
        choices=(AUTO, NO_ENHANCEMENT, *ENHANCERS),
    )


@dataclass(frozen=True)
class Regions:
    """The first regions are plants, top to bottom. The rest are too small to report."""

    boxes: Boxes  # of the plants
    outlines: Outlines | None  # a model may give boxes alone
    predictions: list[Prediction]  # for every region, from what the detector knows already
    # Scores for these plants. It may run a network, so only ask what is needed.
    look: Callable[[Sequence[int]], ClassScores]
    are_classified: bool  # or else a look would change their predictions


class Detector(ABC):
    gives_tiles = False  # which are pieces of the frame, and so are neither tracked nor counted

    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        self.model = model  # the one whose classes it reports
        # Whether it mends dark frames, and so finds plants in darker ones.
        self.brightens = settings.enhance == AUTO and not (self.gives_tiles or model.yolo)
        labels = model.metadata.labels
        self.watched = split_labels(settings.watch, labels)
        self.policy = model.policy(split_labels(settings.crop, labels), self.watched)

    @property
    def models(self) -> list[Model]:
        """All that it runs."""
        return [self.model]

    @abstractmethod
    def detect(self, pixels: Pixels) -> Regions: ...

    def cut(self, pixels: Pixels, box: list[int]) -> Pixels:
        """The picture of a region, as a classifier is taught with it."""
        return crop_plant(pixels, box)
