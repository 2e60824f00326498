"""From a frame to its named plants. Nodes, commands and benchmarks all call this."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from weed_core.common.labels import split_labels
from weed_core.config.defaults import AUTO, BACKENDS, DEFAULT_MODEL, MIN_PLANT_FRACTION, TILE_ROWS
from weed_core.config.settings import setting
from weed_core.detection.colour_detector import crop_plant, detect_plants
from weed_core.detection.detections import Boxes, Detections
from weed_core.detection.region_of_interest import MASK_DESCRIPTION, RegionOfInterest
from weed_core.detection.tiles import crop_tile, lay_tiles
from weed_core.imaging.enhance.quality import exposure_fault
from weed_core.imaging.frame import Frame, Pixels
from weed_core.inference.classifier import Classifier
from weed_core.inference.model import Model
from weed_core.tracking.tracker import Tracker, TrackingResult
from weed_core.tracking.votes import Votes

# In a frame. Matching plants to the last frame's takes time and memory by the square of this.
MAX_PLANTS = 1000
CROWDED = f"too crowded (over {MAX_PLANTS} plants)"
CROWDED_ADVICE = f"{CROWDED}, so none is reported: raise min_plant_fraction, or lower the camera"


@dataclass(frozen=True)
class PipelineSettings:
    model: str = setting(DEFAULT_MODEL, "A model file, or the name of a shipped model.")
    min_plant_fraction: float = setting(
        MIN_PLANT_FRACTION,
        "A plant whose box is smaller than this share of the frame is not reported.",
        (0.0001, 1.0),
    )
    threads: int = setting(0, "Threads for the network; 0 is one for each core.", (0, 256))
    crop: str = setting("", "This field's crops, with commas; empty takes the model's.")
    watch: str = setting("", "Species to report even when in doubt, with commas.")
    tile_rows: int = setting(TILE_ROWS, "Tiles along the frame's shorter side.", (1, 32))
    mask: str = setting("", MASK_DESCRIPTION)
    backend: str = setting(AUTO, "What runs the network; auto is the fastest.", choices=BACKENDS)


class Pipeline:
    def __init__(
        self,
        settings: PipelineSettings,
        say: Callable[[str], object] = lambda _: None,
        is_lasting: bool = False,
    ) -> None:
        """`say` and `is_lasting` are as for Model."""
        self.settings = settings
        self._mask = RegionOfInterest(settings.mask)
        self._min_fraction = settings.min_plant_fraction / self._mask.share
        self.model = Model(settings.model, settings.threads, settings.backend, say, is_lasting)
        self._tracker, self._stamp_ns = Tracker(), 0
        labels = self.model.metadata.labels
        self.watched = split_labels(settings.watch, labels)
        self._classifier = Classifier(self.model, split_labels(settings.crop, labels), self.watched)
        self.names_tiles = self.model.metadata.subject == "tiles"
        self._cut = crop_tile if self.names_tiles else crop_plant

    def __call__(self, pixels: Pixels) -> Detections:
        """For a picture that stands alone."""
        return self._mask.to_frame(self._classify_all(self._mask.crop(pixels)))

    def process(self, frame: Frame) -> Detections:
        """For a source's frames, in their order."""
        if frame.is_photo or frame.stamp_ns < self._stamp_ns:
            self._tracker.reset()
        self._stamp_ns = frame.stamp_ns
        if frame.is_photo:
            return self(frame.pixels)
        return self._mask.to_frame(self._track(self._mask.crop(frame.pixels)))

    def cut(self, pixels: Pixels, box: list[int]) -> Pixels:
        """What the model sees of a detection."""
        return self._cut(self._mask.crop(pixels), self._mask.from_frame(box))

    def take_over(self, other: "Pipeline") -> None:
        """The plants in view keep their ids, and are named anew."""
        self._tracker = other._tracker
        for track in self._tracker.tracks:
            track.votes = None

    def _classify_all(self, pixels: Pixels) -> Detections:
        fault = ""
        if self.names_tiles:
            boxes = lay_tiles(pixels, self.settings.tile_rows, self.model.metadata.input_size)
        else:
            boxes, fault = self._detect(pixels, is_drive=False)
        predictions = list(
            self._classifier.classify(self._cut(pixels, box) for box in boxes.tolist())
        )
        ids = np.fromiter(self._tracker.ids, np.int64, len(predictions))
        return Detections(ids, boxes, predictions, are_tiles=self.names_tiles, fault=fault)

    def _detect(self, pixels: Pixels, is_drive: bool) -> tuple[Boxes, str]:
        """Past the limit none, and the fault: a part of the plants would pass for all of them."""
        boxes = detect_plants(pixels, self._min_fraction, is_drive)
        return (boxes, "") if len(boxes) <= MAX_PLANTS else (boxes[:0], CROWDED)

    def _track(self, pixels: Pixels) -> Detections:
        plants: Boxes = np.empty((0, 4), np.int32)
        fault = ""
        if not self.names_tiles:
            plants, fault = self._detect(pixels, is_drive=True)
        tracking = self._tracker.update(pixels, plants)
        fault = fault or exposure_fault(pixels) or ("blurred" if tracking.is_blurred else "")
        if self.names_tiles:
            return replace(self._classify_all(pixels), is_still=tracking.is_still, fault=fault)

        votes = self._vote(pixels, tracking, bool(fault))
        tracks = [sighting.track for sighting in tracking.sightings]
        repeated = frozenset(track.id for track in tracks if track.has_settled)
        for track, its_votes in zip(tracks, votes, strict=True):
            track.has_settled |= its_votes.are_settled
        return Detections(
            np.array([track.id for track in tracks], np.int64),
            np.array([sighting.box for sighting in tracking.sightings], np.int32).reshape(-1, 4),
            [its_votes.name for its_votes in votes],
            frozenset(t.id for t, v in zip(tracks, votes, strict=True) if not v.are_settled),
            repeated,
            is_still=tracking.is_still,
            fault=fault,
        )

    def _vote(self, pixels: Pixels, tracking: TrackingResult, is_poor_frame: bool) -> list[Votes]:
        """Names the plants that need it, and gives each sighting's votes."""
        votes, due = [], []
        for sighting in tracking.sightings:
            track, area = sighting.track, sighting.box[2] * sighting.box[3]
            if track.votes is None or not track.votes.hold_for(
                area, sighting.is_cut, is_poor_frame
            ):
                track.votes = Votes(area, is_poor_frame)
                due.append((sighting, track.votes))
            elif not (track.votes.are_enough or sighting.is_entering):
                due.append((sighting, track.votes))
            votes.append(track.votes)
        class_scores = self._classifier.scores(
            self._cut(pixels, sighting.box) for sighting, _ in due
        )
        for (sighting, its_votes), scores in zip(due, class_scores, strict=True):
            its_votes.add(scores, self._classifier.policy, sighting.is_leaving)
        for sighting, its_votes in zip(tracking.sightings, votes, strict=True):
            if not sighting.is_entering:
                its_votes.note_look(tracking.is_leap)
        return votes
