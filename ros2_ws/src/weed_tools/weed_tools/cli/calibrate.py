import math
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError
from weed_tools.cli.calibrate_frames import make_mask, take_photos
from weed_tools.cli.console import say
from weed_tools.cli.options import MaskOption, OverwriteOption
from weed_tools.cli.outputs import refuse_overwriting

calibrate = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Measure the camera's lens and mounting with a printed board, and mask the robot's parts.",
)


@calibrate.command()
def board(
    out: Annotated[Path, typer.Option(metavar="board.pdf", help="The file to write.")],
    paper: Annotated[str, typer.Option(help="A4, A3 or Letter.")] = "A4",
    overwrite: OverwriteOption = False,
) -> None:
    """Write the board to print."""
    from weed_core.common.files import write_atomically
    from weed_tools.calibration.board import PAPERS, board_pdf

    if paper.lower() not in PAPERS:
        raise WeedscoutError(f"--paper must be A4, A3 or Letter, not {paper}")
    if out.suffix.lower() != ".pdf":
        raise WeedscoutError(f"the board is a PDF file, so {out} must end in .pdf")
    refuse_overwriting([out], [], overwrite)
    write_atomically(out, board_pdf(paper.lower()))
    say(f"Print {out} at actual size, stick it to something flat and stiff, and measure it.")


calibrate.command("photos")(take_photos)
calibrate.command("mask")(make_mask)


@calibrate.command()
def camera(
    flat: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="Photos of the board on the ground; in the first it points forward."
        ),
    ],
    square_mm: Annotated[float, typer.Option(min=10, max=200, help="A square's measured side.")],
    forward_m: Annotated[
        float,
        typer.Option(min=-20, max=20, help="The first board's middle, ahead of base_link."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For camera.yaml and robot.yaml.")],
    left_m: Annotated[
        float, typer.Option(min=-20, max=20, help="The same, to the left of base_link.")
    ] = 0.0,
    thickness_mm: Annotated[
        float, typer.Option(min=0, max=500, help="From the ground to the printed face.")
    ] = 0.0,
    tilted: Annotated[
        Optional[Path], typer.Option(metavar="DIR", help="Photos of the board held at a slant.")
    ] = None,
    lens: Annotated[
        Optional[Path],
        typer.Option(metavar="camera.yaml", help="A lens calibration, in place of --tilted."),
    ] = None,
    params: Annotated[
        Optional[Path],
        typer.Option(
            metavar="robot.yaml", help="Your parameter file, to add the results to a copy."
        ),
    ] = None,
    mask: MaskOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Work out the lens and the mounting, and write the files that the robot loads."""
    from weed_core.common.files import write_atomically
    from weed_core.detection.region_of_interest import RegionOfInterest
    from weed_core.geometry.calibration import read_calibration
    from weed_core.imaging.photos import find_photos, read_photo
    from weed_tools.calibration.album import read_album
    from weed_tools.calibration.lens import Lens
    from weed_tools.calibration.parameter_text import merged_parameters
    from weed_tools.calibration.results import parameters, summary
    from weed_tools.calibration.solving import Placing, solve

    if bool(tilted) == bool(lens):
        raise WeedscoutError(
            "give either --tilted or --lens: flat photos cannot tell focal length from height"
        )
    placing = Placing(square_mm / 1000, forward_m, left_m, thickness_mm / 1000)
    if not all(map(math.isfinite, placing)):
        raise WeedscoutError("the board's measurements must be numbers")
    lens_file, params_file = lens or out / "camera.yaml", out / "robot.yaml"
    if params and params.resolve() == params_file.resolve():
        raise WeedscoutError(f"{params} would be replaced: give --out another folder")
    refuse_overwriting(
        [params_file] if lens else [lens_file, params_file], [params, lens, mask], overwrite
    )
    known = Lens.of(read_calibration(str(lens))) if lens else None
    flat_photos = find_photos(flat)
    album = read_album(flat_photos, find_photos(tilted) if tilted else [], say)
    if known and known.size != album.size:
        sizes = "{}x{} and the photos are {}x{}".format(*known.size, *album.size)
        raise WeedscoutError(f"{lens} is for {sizes}: take them at that size, or give --tilted")
    RegionOfInterest(str(mask or "")).crop(
        read_photo(flat_photos[0])
    )  # refuses one of another size

    solution = solve(album.flat, album.tilted, known or album.size, placing, say)
    text = merged_parameters(params, parameters(solution, lens_file, mask))
    if not lens:
        write_atomically(lens_file, solution.lens.as_yaml().encode(), durably=True)
    # The user's file may be private, for a stream's password.
    mode = params.stat().st_mode & 0o666 | 0o600 if params else 0o666
    write_atomically(params_file, text.encode(), durably=True, mode=mode)
    print(summary(solution))
    say(f"Check the height with a tape. Then start the robot with params_file:={params_file}")
