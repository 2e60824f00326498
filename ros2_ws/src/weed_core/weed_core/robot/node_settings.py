"""The parameters of each of the robot's nodes. They can be read and checked without ROS."""

from dataclasses import dataclass

from weed_core.config.defaults import KEEP_MB
from weed_core.config.settings import setting
from weed_core.detection.region_of_interest import MASK_DESCRIPTION
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.rig import BagSettings
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.hardware.sensors.board import BoardSettings
from weed_core.imaging.enhance import ENHANCERS
from weed_core.pipeline import PipelineSettings
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_core.spraying.settings import SprayerSettings
from weed_core.telemetry.robot import LinkSettings
from weed_core.telemetry.vitals import AlarmSettings


@dataclass(frozen=True)
class CameraSettings(BagSettings):
    source: str = setting(
        "/dev/video0",
        "A V4L2 device, stream URL, GStreamer pipeline, video, photo, folder, bag, topic:NAME, "
        "or simulated.",
    )
    bag_topics: str = setting("", "Topics to read where a bag has several of a kind, with commas.")
    calibration: str = setting("", "A camera calibration YAML file; empty is uncalibrated.")
    frame_id: str = setting("camera_optical_frame", "For frames that bring no frame_id.")
    stamp_offset_s: float = setting(
        0.0, "Added to a live frame's stamp; negative for a stream that lags.", (-10.0, 10.0)
    )
    duration_s: float = setting(
        0.0, "End this long after the first frame; 0 is never.", (0.0, 1_000_000.0)
    )
    wait_for_source: bool = setting(True, "Wait for a live source that is missing at the start.")


@dataclass(frozen=True)
class PlayingSettings:
    speed: float = setting(1.0, "Pace of a recording; 0 is without pauses.", (0.0, 1000.0))
    lossless: bool = setting(True, "A recording waits until each frame has been handled.")
    loop: bool = setting(False, "A recording starts again at its end.")


@dataclass(frozen=True)
class EnhancerSettings:
    method: str = setting(
        "msrecr",
        "Enhancement of camera/image_enhanced. Naming uses the model's own.",
        choices=tuple(ENHANCERS),
    )
    mask: str = setting("", MASK_DESCRIPTION)


@dataclass(frozen=True)
class RecordingSettings:
    run_dir: str = setting(
        "~/weedscout-runs/drive",
        "The run's folder, or with -2, -3 and so on where it is taken; empty saves nothing.",
    )
    save_pictures: bool = setting(True, "Save annotated pictures in run_dir too.")
    keep_mb: float = setting(
        KEEP_MB, "Disk space for photos of plants, and as much for whole frames.", (0.0, 500.0)
    )


@dataclass(frozen=True)
class MapperSettings:
    extra_cameras: str = setting("", "Names for the cameras after the first, with commas.")
    detections_topic: str = setting(
        "", "Another detector's Detection2DArray in place of the classifier, for each camera."
    )


@dataclass(frozen=True)
class RecorderSettings:
    record: bool = setting(False, "Add the recorder to the robot.")
    bag_dir: str = setting(
        "~/weedscout-runs/bag", "The bag's folder; if it is in use, the next free name."
    )
    jpeg_quality: int = setting(90, "Of the recorded frames.", (1, 100))
    min_free_mb: float = setting(
        1000.0, "Recording stops with this much of the disk left.", (10.0, 1_000_000_000.0)
    )


@dataclass(frozen=True)
class PageSettings:
    page: bool = setting(False, "Serve the robot's page.")
    page_host: str = setting("127.0.0.1", "0.0.0.0 is every network, and needs a password.")
    page_port: int = setting(8081, "0 picks a free one.", (0, 65535))
    page_password_file: str = setting(
        "", "Holds a password of 12 characters or more; or set WEEDSCOUT_PAGE_PASSWORD."
    )
    page_certificate: str = setting("", "A PEM file to serve HTTPS with.")
    page_private_key: str = setting("", "The certificate's key.")
    page_dir: str = setting(
        "~/weedscout-runs/field", "Holds the taps, their photos, and the models that they taught."
    )


SETTINGS = {
    "camera": (CameraSettings, PlayingSettings, CaptureSettings, Mounting),
    "enhancer": (EnhancerSettings,),
    "classifier": (PipelineSettings, RecordingSettings),
    "mapper": (MapperSettings,),
    "bridge": (BoardSettings, RadioSettings, LinkSettings, AlarmSettings),
    "sprayer": (SprayerSettings,),
    "recorder": (RecorderSettings,),
    "page": (PageSettings,),
}
