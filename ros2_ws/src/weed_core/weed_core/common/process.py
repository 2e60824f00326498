"""Settings that hold for a whole process."""

import _thread
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


def configure_libraries() -> None:
    """Call before importing NumPy or OpenCV. What the user has set stays."""
    # Their failures reach the user through our own messages; their logs would also show
    # a stream's password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Pillow warns of odd metadata, and of photos that are well within our own limit.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Our arrays are small: these pools would only spin and take cores from the network.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # After each of their calls, a thread may wait this long for the GIL. The default is 5 ms.
    sys.setswitchinterval(0.0005)


@contextmanager
def unwinding_on_interrupt() -> Iterator[None]:
    """Ctrl-C and SIGTERM both remove unfinished files, and end the process as a shell expects."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is in a background job
            signal.signal(number, handle)
    try:
        yield
    finally:
        # A library that is interrupted while it loads raises an error of its own instead.
        if received:
            raise SystemExit(128 + received[0])


def set_on_interrupt(event: threading.Event) -> None:
    """On Ctrl-C or SIGTERM. Later ones change nothing: `ros2 launch` passes on a second."""

    def handle(*_: object) -> None:
        # The handler may have interrupted the holder of the event's lock, itself included.
        if not event.is_set():
            _thread.start_new_thread(event.set, ())

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
