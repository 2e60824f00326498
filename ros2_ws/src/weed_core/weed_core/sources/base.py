"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType

import cv2

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.geometry.mounting import FoundMounting, Mounting
from weed_core.imaging.frame import Frame, check_size

ClockNs = Callable[[], int]


def refuse_large_frames(capture: cv2.VideoCapture, description: str) -> None:
    """For good, unlike one bad frame: all of a video's or a stream's are as large."""
    size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    try:
        check_size(*size, description)
    except BadImageError as error:
        capture.release()
        raise WeedscoutError(str(error)) from None


class Source(ABC):
    # For people and for run folders, so it holds no password.
    description: str
    # A live source goes on whether or not it is read, and stamps frames with the clock.
    # A recording waits for its reader, and stamps frames with the time since its start,
    # except that a bag's frames have their stamps.
    live: bool
    length: int | None = None
    interval_ns = 0  # between the frames of a recording
    warning = ""
    mounting: Mounting | None = None  # where a recording says
    mounting_fault = ""  # why a bag does not
    extra_cameras: Mapping[str, FoundMounting] = MappingProxyType({})  # of a bag
    carried: set[str] | None = None  # for a bag: the names that its frames' messages can have

    @abstractmethod
    def read(self) -> Frame | None:
        """The next frame, or None at the end.

        After BadImageError or SourceLostError, call again: a lost source reopens itself.
        """

    def carry_transforms(self) -> None:  # noqa: B027 (only bags have any)
        """Adds /tf and /tf_static to the frames' messages. Call it before reading."""

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        pass
