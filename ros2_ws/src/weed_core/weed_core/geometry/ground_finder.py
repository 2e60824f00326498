"""Keeping a camera's projector up to date with its calibration, its mounting and its frames."""

from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_core.detection.detections import FrameWindow
from weed_core.geometry.calibration import calibration_for, readout_of
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting


class GroundFinder:
    def __init__(self) -> None:
        self.ground: GroundProjector | str = "there is no calibration"  # or why there is none
        self._mounting, self._mounting_fault = Mounting(), ""
        self._size, self._has_own_lens = (0, 0), False
        self._window: FrameWindow | None = None
        self._info: Any = None
        self._lens: tuple[Any, ...] = ()

    def mount(self, mounting: Mounting, fault: str = "") -> None:
        """`fault` says why TF or a recording gives none."""
        self._mounting, self._mounting_fault = mounting, fault
        self._find_ground()

    def calibrate(self, info: Any) -> None:
        """The user's own, which outranks any driver's. `info` is like sensor_msgs/CameraInfo."""
        self._has_own_lens = True
        self._take_lens(info)

    def take_camera_info(self, info: Any) -> None:
        # An uncalibrated driver may share the topic with a calibrated one.
        if info.k[0] > 0 and not self._has_own_lens:
            self._take_lens(info)

    @property
    def calibrated_size(self) -> tuple[int, int]:
        """For detections that do not say how large their frame is. Zeros without a calibration."""
        if not self._info:
            return 0, 0
        _, _, width, height, across, down = readout_of(self._info)
        return width // across, height // down

    def fit(self, size: tuple[int, int], window: FrameWindow | None) -> GroundProjector | str:
        if (size, window) != (self._size, self._window):
            self._size, self._window = size, window
            self._find_ground()
        return self.ground

    def _take_lens(self, info: Any) -> None:
        lens = (info.distortion_model, *info.k, *info.d, info.width, info.height, *readout_of(info))
        if lens != self._lens:
            self._lens, self._info = lens, info
            self._find_ground()

    def _find_ground(self) -> None:
        if not (self._info and self._info.k[0] > 0):
            self.ground = "there is no calibration"
        elif not self._mounting.is_known:
            self.ground = self._mounting_fault or "camera_height_m is not set"
        elif not (lens := calibration_for(self._info, self._size)):
            self.ground = "the calibration is for another size of frame"
        else:
            try:
                self.ground = GroundProjector(lens, self._mounting, self._window)
            except WeedscoutError as error:
                self.ground = str(error)
