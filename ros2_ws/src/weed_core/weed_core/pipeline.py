"""From a frame to its classified plants. Nodes, commands and benchmarks all call this."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weed_core.config.settings import setting
from weed_core.detection.detections import Detections, FrameWindow
from weed_core.detection.detector import DetectorSettings, Regions
from weed_core.detection.opening import open_detector
from weed_core.detection.region_of_interest import MASK_DESCRIPTION, RegionOfInterest
from weed_core.imaging.enhance.quality import exposure_fault
from weed_core.imaging.frame import Frame, Pixels
from weed_core.tracking.keyframes import Keyframe
from weed_core.tracking.tracker import Tracker, TrackingResult
from weed_core.tracking.visibility import Thumbnail
from weed_core.tracking.votes import Votes

# In a frame. Matching plants to the last frame's takes time and memory by the square of this.
MAX_PLANTS = 1000
CROWDED = f"too crowded (over {MAX_PLANTS} plants)"
CROWDED_ADVICE = f"{CROWDED}, so none is reported: raise min_plant_fraction, or lower the camera"


@dataclass(frozen=True)
class PipelineSettings(DetectorSettings):
    mask: str = setting("", MASK_DESCRIPTION)
    detect_every_frame: bool = setting(
        False, "Run the network on every frame, and not only when the picture has changed enough."
    )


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
        # Of two cores, one is busy with frames, and a thread that waits for it holds up the other.
        threads = settings.threads or (1 if cv2.getNumberOfCPUs() <= 2 else 0)
        fraction = settings.min_plant_fraction / self._mask.share
        within = replace(settings, threads=threads, min_plant_fraction=fraction)
        self.detector = open_detector(within, say, is_lasting)
        self.model, self.watched = self.detector.model, self.detector.watched
        self._tracker, self._stamp_ns = Tracker(), 0
        self._keyframe: Keyframe | None = None

    def __call__(self, pixels: Pixels) -> Detections:
        """For a picture that stands alone."""
        pixels = self._mask.crop(pixels)
        return self._mask.to_frame(self._classify_all(pixels, *self._detect(pixels)))

    def process(self, frame: Frame) -> Detections:
        """For a source's frames, in their order."""
        if frame.is_photo or frame.stamp_ns < self._stamp_ns:
            self._tracker.reset()
        if frame.is_photo or frame.is_last:
            self._keyframe = None
        self._stamp_ns, pixels = frame.stamp_ns, self._mask.crop(frame.pixels)
        return self._mask.to_frame(self._photo(pixels) if frame.is_photo else self._follow(pixels))

    def cut(self, pixels: Pixels, box: list[int]) -> Pixels:
        """The picture of a detection."""
        return self.detector.cut(self._mask.crop(pixels), self._mask.from_frame(box))

    def take_over(self, other: "Pipeline") -> None:
        """The plants in view keep their ids, and are classified anew."""
        self._tracker = other._tracker
        for track in self._tracker.tracks:
            track.votes = None

    def _photo(self, pixels: Pixels) -> Detections:
        """A spoilt one must not pass for bare ground. One with plants may be a close-up."""
        detections = self._classify_all(pixels, *self._detect(pixels))
        if len(detections) or detections.fault:
            return detections
        fault = exposure_fault(pixels, self.detector.brightens) or Thumbnail(pixels).photo_fault()
        return replace(detections, fault=fault)

    def _detect(self, pixels: Pixels) -> tuple[Regions, str]:
        """Past the limit none, and the fault: a part of the plants would pass for all of them."""
        regions = self.detector.detect(pixels)
        if self.detector.gives_tiles or len(regions.boxes) <= MAX_PLANTS:
            return regions, ""
        return replace(regions, boxes=regions.boxes[:0]), CROWDED

    def _classify_all(self, pixels: Pixels, regions: Regions, fault: str) -> Detections:
        count, predictions = len(regions.boxes), regions.predictions
        if not regions.are_classified:
            predictions = self.detector.policy(regions.look(range(count))) + predictions[count:]
        return Detections(
            np.fromiter(self._tracker.ids, np.int64, count),
            regions.boxes,
            predictions[:count],
            are_tiles=self.detector.gives_tiles,
            fault=fault,
            outlines=regions.outlines,
            outlined=FrameWindow(0, 0, *pixels.shape[1::-1]),
            unreported=predictions[count:],
        )

    def _follow(self, pixels: Pixels) -> Detections:
        thumbnail, tracker = Thumbnail(pixels), self._tracker
        if keyframe := self._keyframe:
            shift = keyframe.shift_to(thumbnail, self._stamp_ns, tracker.coasted, tracker.step)
            if shift is not None:
                return keyframe.detections.carried(shift, tracker.coast(thumbnail, shift))
        self._keyframe = None
        detections, is_measured = self._track(pixels, thumbnail)
        # Waiting brings no better view of an undecided plant unless the picture moves.
        is_final = is_measured and not (detections.is_still and detections.unsettled)
        if is_final and not (detections.fault or self.settings.detect_every_frame):
            self._keyframe = Keyframe(thumbnail, self._stamp_ns, detections)
        return detections

    def _track(self, pixels: Pixels, thumbnail: Thumbnail) -> tuple[Detections, bool]:
        """Also says whether the picture's motion can carry them."""
        regions, fault = self._detect(pixels)
        # Tiles stay where they are in the frame, so only the picture's motion is of use.
        plants = regions.boxes[: 0 if self.detector.gives_tiles else None]
        roles = [prediction.role for prediction in regions.predictions[: len(plants)]]
        fault = fault or exposure_fault(pixels, self.detector.brightens)
        tracking = self._tracker.update(thumbnail, plants, roles, is_clear=not fault)
        fault = fault or tracking.fault
        if self.detector.gives_tiles:
            tiles = self._classify_all(pixels, regions, fault)
            return replace(tiles, is_still=tracking.is_still), False

        votes = self._vote(regions, tracking, bool(fault))
        tracks = [sighting.track for sighting in tracking.sightings]
        repeated = frozenset(track.id for track in tracks if track.has_settled)
        numbers = np.full(len(regions.predictions), -1)
        for number, (track, its_votes) in enumerate(zip(tracks, votes, strict=True)):
            track.has_settled |= its_votes.are_settled
            numbers[track.boxes] = number
        unreported = np.flatnonzero(numbers < 0)
        numbers[unreported] = len(tracks) + np.arange(len(unreported))
        detections = Detections(
            np.array([track.id for track in tracks], np.int64),
            np.array([sighting.box for sighting in tracking.sightings], np.int32).reshape(-1, 4),
            [its_votes.name for its_votes in votes],
            frozenset(t.id for t, v in zip(tracks, votes, strict=True) if not v.are_settled),
            repeated,
            is_still=tracking.is_still,
            fault=fault,
            outlines=regions.outlines and regions.outlines.renumbered(numbers),
            outlined=FrameWindow(0, 0, *pixels.shape[1::-1]),
            unreported=[regions.predictions[index] for index in unreported.tolist()],
        )
        return detections, tracking.is_measured

    def _vote(self, regions: Regions, tracking: TrackingResult, is_poor_frame: bool) -> list[Votes]:
        """Classifies the plants that need it, and gives each sighting's votes."""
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
        class_scores = regions.look([sighting.track.boxes[0] for sighting, _ in due])
        names = (
            Votes.name_all([v for _, v in due], class_scores, self.detector.policy) if due else []
        )
        for (sighting, its_votes), name in zip(due, names, strict=True):
            its_votes.rename(name, sighting.is_leaving, tracking.travel)
        for sighting, its_votes in zip(tracking.sightings, votes, strict=True):
            if sighting.is_proven and not sighting.is_entering:
                its_votes.note_look(tracking.is_leap, tracking.travel)
        return votes
