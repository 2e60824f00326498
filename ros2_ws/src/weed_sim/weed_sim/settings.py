"""What can be chosen about a simulated drive."""

from dataclasses import dataclass

from weed_core.config.settings import setting


@dataclass(frozen=True)
class DriveSettings:
    seed: int = setting(0, "Fixes the field and all noise.", (0, 2**63 - 1))
    length_m: float = setting(10.0, "The length of each row, in metres.", (0.1, 5000.0))
    rows: int = setting(1, "Rows to drive, back and forth, each left of the last.", (1, 1000))
    row_spacing_m: float = setting(
        0.75, "Between driven rows; under 1 they overlap, and 0 is the same ground.", (0.0, 100.0)
    )
    reverse_m: float = setting(0.0, "Back up this far, halfway along the first row.", (0.0, 1000.0))
    speed_m_s: float = setting(1.0, "The speed along the rows.", (0.01, 10.0))
    slowest_m_s: float = setting(
        0.0, "If not 0, the speed swings between this and the other every 8 m.", (0.0, 10.0)
    )
    curve_deg_m: float = setting(
        0.0, "Weave from side to side every 6 m, turning at most this much a metre.", (0.0, 45.0)
    )
    heading_deg: float = setting(30.0, "Of the first row, clockwise from north.", (-360.0, 360.0))
    latitude: float = setting(51.99, "Of the start; south is negative.", (-89.0, 89.0))
    longitude: float = setting(5.66, "Of the start; west is negative.", (-180.0, 180.0))
    fps: float = setting(15.0, "Frames a second.", (0.5, 240.0))
    width: int = setting(1280, "Of a frame, in pixels.", (64, 4096))
    height: int = setting(720, "Of a frame, in pixels.", (64, 4096))
    cameras: int = setting(
        1, "Side by side to the left, each sharing a fifth of its swath.", (1, 4)
    )
    exposure_ms: float = setting(1.5, "The shutter time, which sets the blur.", (0.0, 50.0))
    exact_poses: bool = setting(False, "No track slip, and no GNSS error.")
    gnss_noise_m: float = setting(0.015, "The GNSS error's deviation on each axis.", (0.0, 50.0))
    no_fix_s: float = setting(0.0, "Seconds without a fix, in mid-drive.", (0.0, 86400.0))
    weather: bool = setting(True, "Temperature, humidity and light readings.")
    plants_per_m2: float = setting(15.0, "Crop and weeds together.", (0.0, 300.0))
