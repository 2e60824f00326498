"""Settings for libraries that read the environment once, when they load."""

import os


def configure_libraries() -> None:
    """Call before importing NumPy or OpenCV. What the user has set stays."""
    # Their failures reach the user through our own messages; their logs would also show
    # a stream's password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Our arrays are small: these pools would only spin and take cores from the network.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
