"""What a calibration gives the robot, and what it tells the user."""

import math
from dataclasses import asdict
from pathlib import Path

from weed_tools.calibration.parameter_text import Values
from weed_tools.calibration.solving import Solution


def parameters(solution: Solution, lens: Path, mask: Path | None) -> dict[str, Values]:
    """By node. Paths are absolute, since the robot may start in any folder."""
    width, height = solution.lens.size
    mounting = {
        name: round(value, 4) + 0.0
        for name, value in asdict(solution.mounting).items()
        if name.startswith("camera_")
    }
    camera = {"calibration": str(lens.absolute()), "width": width, "height": height, **mounting}
    masks = {"mask": str(mask.absolute())} if mask else {}
    return {"camera": camera} | {node: masks for node in ("enhancer", "classifier") if masks}


def summary(solution: Solution) -> str:
    lens, mounting = solution.lens, solution.mounting
    width, height = lens.size
    tilt_deg = math.degrees(math.acos(min(1, -mounting.base_from_optical[2, 2])))
    return (
        f"lens    {width}x{height}, {lens.model}, focal length {lens.values[0]:.1f} px\n"
        f"fit     {solution.error_px:.2f} px over {solution.photos} photos\n"
        f"height  {mounting.camera_height_m:.3f} m, within {solution.height_error:.2%}\n"
        f"tilt    {tilt_deg:.2f} degrees from straight down, within {solution.tilt_error_deg:.2f}\n"
        f"place   {mounting.camera_forward_m:.3f} m forward, {mounting.camera_left_m:.3f} m left"
    )
