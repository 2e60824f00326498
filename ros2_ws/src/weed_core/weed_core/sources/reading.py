"""Reading a source through its faults."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from weed_core.common.errors import BadImageError, SourceLostError, WeedscoutError
from weed_core.common.mailbox import Mailbox
from weed_core.common.parallel import ahead
from weed_core.imaging.frame import Frame
from weed_core.sources.base import Source

_RETRY_INTERVAL_S = 0.5
# Naming comes in bursts, through which the reader should go on.
_MAX_FRAMES_AHEAD, _MAX_BYTES_AHEAD = 8, 30_000_000


def read_frames(
    source: Source,
    report: Callable[[WeedscoutError], None],
    stop: threading.Event,
    wait_for_source: bool = True,
) -> Iterator[Frame]:
    """Bad frames are reported and passed over. A lost source is reported once and tried again.

    Without `wait_for_source`, one that is missing from the start is an error.
    """
    reported = ""
    try:
        while not stop.is_set():
            try:
                frame = source.read()
            except BadImageError as error:
                report(error)
            except SourceLostError as error:
                if not wait_for_source:
                    raise
                if str(error) != reported:
                    reported = str(error)
                    report(error)
                stop.wait(_RETRY_INTERVAL_S)
            else:
                if frame is None:
                    return
                wait_for_source, reported = True, ""
                yield replace(frame, origin=source.description)
    finally:
        source.close()


def read_ahead(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Every frame, decoding the next few while the caller works on this one."""
    return ahead(frames, lambda f: min(_MAX_FRAMES_AHEAD, 1 + _MAX_BYTES_AHEAD // f.pixels.nbytes))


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
