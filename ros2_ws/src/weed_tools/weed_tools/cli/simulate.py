from pathlib import Path
from typing import Annotated, Any, Optional

import typer

from weed_core.config.settings import fields_of
from weed_sim.settings import DriveSettings
from weed_tools.cli.console import progress, say
from weed_tools.cli.options import CropOption

_ABOUT = {field.name: field.metadata for field in fields_of(DriveSettings)}
_DEFAULT = DriveSettings()


def _option(name: str) -> Any:
    least, most = _ABOUT[name]["limits"] or (None, None)
    flag = f"--{name.replace('_', '-')}"
    return typer.Option(flag, help=_ABOUT[name]["description"], min=least, max=most)


def simulate(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="BAG", help="A new folder for the bag.")],
    plants: Annotated[
        Optional[Path],
        typer.Option(metavar="DIR", help="A folder of photos for each class; else they are drawn."),
    ] = None,
    crop: CropOption = None,
    seed: Annotated[int, _option("seed")] = _DEFAULT.seed,
    length_m: Annotated[float, _option("length_m")] = _DEFAULT.length_m,
    rows: Annotated[int, _option("rows")] = _DEFAULT.rows,
    row_spacing_m: Annotated[float, _option("row_spacing_m")] = _DEFAULT.row_spacing_m,
    reverse_m: Annotated[float, _option("reverse_m")] = _DEFAULT.reverse_m,
    speed_m_s: Annotated[float, _option("speed_m_s")] = _DEFAULT.speed_m_s,
    slowest_m_s: Annotated[float, _option("slowest_m_s")] = _DEFAULT.slowest_m_s,
    curve_deg_m: Annotated[float, _option("curve_deg_m")] = _DEFAULT.curve_deg_m,
    heading_deg: Annotated[float, _option("heading_deg")] = _DEFAULT.heading_deg,
    latitude: Annotated[float, _option("latitude")] = _DEFAULT.latitude,
    longitude: Annotated[float, _option("longitude")] = _DEFAULT.longitude,
    fps: Annotated[float, _option("fps")] = _DEFAULT.fps,
    width: Annotated[int, _option("width")] = _DEFAULT.width,
    height: Annotated[int, _option("height")] = _DEFAULT.height,
    cameras: Annotated[int, _option("cameras")] = _DEFAULT.cameras,
    exposure_ms: Annotated[float, _option("exposure_ms")] = _DEFAULT.exposure_ms,
    exact_poses: Annotated[bool, _option("exact_poses")] = _DEFAULT.exact_poses,
    gnss_noise_m: Annotated[float, _option("gnss_noise_m")] = _DEFAULT.gnss_noise_m,
    no_fix_s: Annotated[float, _option("no_fix_s")] = _DEFAULT.no_fix_s,
    plants_per_m2: Annotated[float, _option("plants_per_m2")] = _DEFAULT.plants_per_m2,
    weather: Annotated[
        bool, typer.Option(help=_ABOUT["weather"]["description"])
    ] = _DEFAULT.weather,
) -> None:
    """Write a simulated drive as a bag, with the true place of every plant."""
    from weed_core.common.errors import WeedscoutError
    from weed_core.config.settings import build
    from weed_sim.drive import TRUTH_FILE, simulate_drive
    from weed_sim.stock import photo_stock

    settings = build(DriveSettings, context.params)
    if crop and not plants:
        raise WeedscoutError("--crop names a class of --plants, which is not given")
    stock = photo_stock(plants, crop) if plants else None
    if stock and stock.unused_photos:
        say(f"Photos left out, as they show no single plant on soil: {stock.unused_photos}.")
    drive = simulate_drive(
        out, settings, stock, progress=lambda frames: progress(frames, "Driving", len(frames))
    )
    say(
        f"{out}: a SIMULATED drive of {drive.duration_s:.0f} s and {drive.frames} frames, "
        f"past {drive.plants} plants that are listed in {out / TRUTH_FILE}"
    )
