"""Reading a source through its faults."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from weed_core.errors import BadImageError, SourceLostError, WeedscoutError
from weed_core.frame import Frame
from weed_core.mailbox import Mailbox
from weed_core.sources.base import Source

_RETRY_INTERVAL_S = 0.5


def read_frames(
    source: Source,
    report: Callable[[WeedscoutError], None],
    stop: threading.Event,
    first_frame_timeout_s: float = math.inf,
) -> Iterator[Frame]:
    """Bad frames are reported and passed over. A lost source is reported once and tried again.

    Only a source that has never given a frame is given up, after `first_frame_timeout_s`.
    """
    give_up_s = time.monotonic() + first_frame_timeout_s
    reported = ""
    try:
        while not stop.is_set():
            try:
                frame = source.read()
            except BadImageError as error:
                report(error)
            except SourceLostError as error:
                if time.monotonic() >= give_up_s:
                    raise
                if str(error) != reported:
                    reported = str(error)
                    report(error)
                stop.wait(_RETRY_INTERVAL_S)
            else:
                if frame is None:
                    return
                give_up_s, reported = math.inf, ""
                yield replace(frame, origin=source.description)
    finally:
        source.close()


def read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Every frame, decoding the next while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = reader.submit(next, frames, None)
            yield frame


def read_newest(
    frames: Iterator[Frame], mailbox: Mailbox[Frame], stop: threading.Event
) -> Iterator[Frame]:
    """The newest frame each time, so that a slow caller does not fall behind a live source."""

    def pump() -> None:
        for frame in frames:
            mailbox.put(frame)

    with ThreadPoolExecutor(1) as reader:
        pumping = reader.submit(pump)
        try:
            while not (pumping.done() or stop.is_set()):
                if frame := mailbox.take(0.1):
                    yield frame
        finally:
            stop.set()
        pumping.result()
