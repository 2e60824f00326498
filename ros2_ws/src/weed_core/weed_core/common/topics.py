"""The topics that nodes and bags share."""

from typing import Any

IMAGE, CAMERA_INFO = "camera/image_raw", "camera/camera_info"
ODOMETRY, FIX, MOUNTING = "odom", "gps/fix", "mounting"
# What the user has set for the camera, which outranks its driver. The suffix is an image topic's.
CALIBRATION, STAMP_OFFSET_SUFFIX = "camera/calibration", "/stamp_offset"
DETECTIONS_TOPIC, QUALITY_TOPIC = "weeds/detections", "camera/quality"
OUTLINES, DETECTIONS_2D = "weeds/outlines", "weeds/detections_2d"
RUN_REQUEST, RUN_GRANT = "weeds/run_request", "weeds/run_grant"
PAUSE, NEW_RUN = "weeds/pause", "weeds/new_run"  # services
TF, TF_STATIC = "/tf", "/tf_static"
ENHANCED = "camera/image_enhanced"
PLANTS, RUN, LINK_STATUS = "weeds/plants", "weeds/run", "lora/status"
VALVES, SPRAYING = "sprayer/valves", "sprayer/report"
ARM, TEST_NOZZLES = "sprayer/arm", "sprayer/test_nozzles"  # services
# Each sensor's message type, and the field that holds its value.
SENSORS = {
    "sensors/temperature": ("Temperature", "temperature"),
    "sensors/humidity": ("RelativeHumidity", "relative_humidity"),
    "sensors/illuminance": ("Illuminance", "illuminance"),
}


def info_beside(image_topic: str) -> str:
    """Where drivers put the CameraInfo that goes with the images."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def stamp_ns_of(header: Any) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)
