"""Putting the stamps of all topics on the camera's clock, by comparing when their messages arrive.

A GNSS driver may stamp with satellite time, and a track controller with its own. A message's lag is
its arrival less its stamp. Only differences of lag count, so the clock of arrival may be any.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from statistics import median_low
from typing import Any, NamedTuple

from weed_core.common.topics import CAMERA_INFO, FIX, IMAGE, ODOMETRY, stamp_ns_of

# From 2001 to 2286. Other stamps count from the start of a recording or of a device.
DATE_STAMPS = 1e9, 1e10
TIMING = "timing"  # in place of a topic's name, for a StampTiming among messages
_MS = 10**6
# How much more than the odometry a topic may lag by its latency alone.
_LATENCIES_NS = {IMAGE: (-300 * _MS, 1000 * _MS), FIX: (-150 * _MS, 300 * _MS)}
_SENSOR_LATENCIES_NS = (-2000 * _MS, 5000 * _MS)
_MAX_USER_OFFSET_NS = 10_000 * _MS
# No message arrives so long before its stamp.
_EARLY_NS = -50 * _MS
# Between these, a fix's lag may be either its latency or its clock's error.
_LEAST_LAG_NS, _MOST_LAG_NS = 40 * _MS, 3000 * _MS
# One sigma of a latency that is not known.
_LATENCY_SIGMA_NS = 40 * _MS
_USUAL_CAMERA_LAG_NS = 250 * _MS
_SAMPLES, _MIN_CHANGE_NS, _MAX_ODOMETRY_AGE_NS = 9, 20 * _MS, 1200 * _MS
_NAMES = {IMAGE: "the images'", FIX: "the GNSS fixes'"}


class StampTiming(NamedTuple):
    """What is known of the stamps that follow."""

    doubt_ns: int = 0  # one sigma of their error against each other
    other_shift_ns: int = 0  # to the other time at which a fix may have been taken
    notes: tuple[str, ...] = ()


class _Lag:
    """A topic's, against the odometry's."""

    def __init__(self) -> None:
        self.ns = 0
        self.is_early = False  # one of the two comes before its stamps
        self._samples: deque[tuple[int, bool]] = deque(maxlen=_SAMPLES)
        self._last: tuple[int, int] | None = None

    def add(self, stamp_ns: int, arrival_ns: int, odometry_lag_ns: int | None) -> None:
        last, self._last = self._last, (stamp_ns, arrival_ns)
        # Messages that were held up come in a burst.
        is_steady = last and 0 < stamp_ns - last[0] <= 2 * (arrival_ns - last[1])
        if is_steady and odometry_lag_ns is not None:
            lag_ns = arrival_ns - stamp_ns
            is_early = (lag_ns < _EARLY_NS < 0 <= odometry_lag_ns) or (
                odometry_lag_ns < _EARLY_NS < 0 <= lag_ns
            )
            self._samples.append((lag_ns - odometry_lag_ns, is_early))
            ns, self.is_early = median_low(self._samples)
            if abs(ns - self.ns) >= _MIN_CHANGE_NS:
                self.ns = ns


class ClockAligner:
    def __init__(self) -> None:
        self.has_user_offset = False  # in the images' stamps, which makes them lag on purpose
        self._lags: defaultdict[str, _Lag] = defaultdict(_Lag)
        self._odometry: tuple[int, int] | None = None
        self._timing, self._is_stale = StampTiming(), False

    def note(self, topic: str, stamp_ns: int, arrival_ns: int) -> None:
        """In the order of arrival. A CameraInfo stands for its image."""
        if topic == ODOMETRY:
            self._odometry = arrival_ns, arrival_ns - stamp_ns
            return
        heard_ns, lag_ns = self._odometry or (0, None)
        is_fresh = abs(arrival_ns - heard_ns) <= _MAX_ODOMETRY_AGE_NS
        lag = self._lags[IMAGE if topic == CAMERA_INFO else topic]
        lag.add(stamp_ns, arrival_ns, lag_ns if is_fresh else None)
        self._is_stale = True

    def aligned(self, topic: str, message: Any) -> Iterator[tuple[str, Any]]:
        """Corrects its stamp in place, and gives it after a StampTiming if that has changed."""
        if self._is_stale and (timing := self._timing_now()) != self._timing:
            self._timing = timing
            yield TIMING, timing
        self._is_stale = False
        if topic != CAMERA_INFO and (shift_ns := self._error_ns(topic) - self._error_ns(IMAGE)):
            stamp, stamp_ns = message.header.stamp, stamp_ns_of(message.header) + shift_ns
            stamp.sec, stamp.nanosec = divmod(min(max(0, stamp_ns), 2**31 * 10**9 - 1), 10**9)
        yield topic, message

    def _error_ns(self, topic: str) -> int:
        """How far its clock is behind the odometry's, or 0 if latency explains its lag."""
        lag = self._lags[topic]
        if topic == IMAGE and self.has_user_offset:
            return lag.ns if abs(lag.ns) > _MAX_USER_OFFSET_NS + _MOST_LAG_NS else 0
        least_ns, most_ns = _LATENCIES_NS.get(topic, _SENSOR_LATENCIES_NS)
        clock_ns = self._nearest_clock_ns(topic)
        is_latency = least_ns <= lag.ns - clock_ns <= most_ns and (clock_ns or not lag.is_early)
        return clock_ns if is_latency else lag.ns

    def _nearest_clock_ns(self, topic: str) -> int:
        """The odometry's or the camera's, either of which it may share."""
        camera_ns = 0 if topic == IMAGE else self._error_ns(IMAGE)
        return min(0, camera_ns, key=lambda ns: abs(self._lags[topic].ns - ns))

    def _timing_now(self) -> StampTiming:
        errors_ns = {
            topic: ns
            for topic in _NAMES
            if (ns := self._error_ns(topic)) != self._nearest_clock_ns(topic)
        }
        doubt_ns = _LATENCY_SIGMA_NS if errors_ns else 0
        camera, fix = self._lags[IMAGE], self._lags[FIX]
        if camera.ns > _USUAL_CAMERA_LAG_NS and not (IMAGE in errors_ns or self.has_user_offset):
            doubt_ns = camera.ns // 2
        lag_ns = fix.ns - self._nearest_clock_ns(FIX)
        is_unclear = _LEAST_LAG_NS <= abs(lag_ns) <= _MOST_LAG_NS and not fix.is_early
        other_shift_ns = (-lag_ns if FIX in errors_ns else lag_ns) if is_unclear else 0
        notes = tuple(
            f"{_NAMES[topic]} stamps were {abs(ns) / 1e9:.1f} s "
            f"{'behind' if ns > 0 else 'ahead of'} the odometry's, judging by their arrival, "
            "which was allowed for"
            for topic, ns in errors_ns.items()
        )
        return StampTiming(doubt_ns, other_shift_ns, notes)
