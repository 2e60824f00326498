import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError
from weed_core.common.process import set_on_interrupt
from weed_tools.cli.console import say
from weed_tools.cli.options import MaskOption, OverwriteOption, TopicOption
from weed_tools.cli.outputs import refuse_overwriting

if TYPE_CHECKING:
    from weed_core.imaging.frame import Frame

_Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A camera, stream URL, video, bag or photos.")
]
_Params = Annotated[
    Optional[Path],
    typer.Option(metavar="robot.yaml", help="To open a camera with the robot's size and focus."),
]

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


@calibrate.command("photos")
def take_photos(
    source: _Source,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder; its photos are kept.")],
    count: Annotated[int, typer.Option(min=1, max=100, help="Stop after this many.")] = 20,
    params: _Params = None,
    topic: TopicOption = None,
) -> None:
    """Save a photo whenever the board is sharp and at rest in a new place. Ctrl-C ends it."""
    from weed_core.imaging.photos import write_photo
    from weed_tools.calibration.album import Chooser, whereabouts

    chooser, said = Chooser(), "it gave no frame"
    number = max((int(path.stem) for path in out.glob("[0-9]" * 3 + ".png")), default=0)
    bell = "\a" * sys.stderr.isatty()
    with _frames(source, params, topic) as frames:
        for frame in frames:
            if not (objection := chooser.objection(frame)):
                path = out / f"{number + len(chooser.kept):03d}.png"
                refuse_overwriting([path], [], replace=False)
                write_photo(path, frame.pixels)
                say(f"{bell}{path}: {whereabouts(chooser.kept[-1], frame)}")
            elif objection != said:
                say(f"  {objection}")
            said = objection
            if len(chooser.kept) == count:
                break
    if not chooser.kept:
        raise WeedscoutError(f"no photo was saved: {said}")
    say(f"{len(chooser.kept)} photos saved in {out}")


@calibrate.command("mask")
def make_mask(
    source: _Source,
    out: Annotated[Path, typer.Option(metavar="mask.png", help="A preview goes beside it.")],
    painted: Annotated[
        Optional[Path],
        typer.Option(metavar="FILE", help="Take the parts from your own painting instead."),
    ] = None,
    params: _Params = None,
    topic: TopicOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Mark the robot's own parts: what stays the same over a short drive."""
    from weed_core.detection.region_of_interest import RegionOfInterest, clear_window
    from weed_core.imaging.photos import write_photo
    from weed_tools.calibration.parts import find_parts, preview

    if out.suffix.lower() != ".png":
        raise WeedscoutError(f"a mask is a PNG file, so {out} must end in .png")
    if Path(source).is_dir() and out.resolve().is_relative_to(Path(source).resolve()):
        raise WeedscoutError(f"{out} would be among the frames; write somewhere else")
    shown = out.with_name(f"{out.stem}-preview.png")
    refuse_overwriting([out, shown], [Path(source).expanduser(), painted, params], overwrite)
    with _frames(source, params, topic) as frames:
        if not painted:
            say("Looking for what stays the same. With a live camera, drive on now.")
            parts, pixels = find_parts(frame.pixels for frame in frames)
        elif frame := next(frames, None):
            mask = RegionOfInterest(str(painted))
            mask.crop(frame.pixels)  # refuses one of another size
            parts, pixels = mask.parts, frame.pixels
        else:
            raise WeedscoutError("the source gave no frame to show the mask on")
    window = clear_window(parts)
    write_photo(shown, preview(pixels, parts, window))
    write_photo(out, 255 * (~parts).view("u1"))
    say(
        f"{out}: the robot fills {parts.mean():.0%} of the frame, and the largest clear rectangle "
        f"is {window.width * window.height / parts.size:.0%}. Check {shown}."
    )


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
    region = RegionOfInterest(str(mask or ""))
    region.crop(read_photo(flat_photos[0]))  # refuses one of another size

    solution = solve(album.flat, album.tilted, known or album.size, placing, say)
    text = merged_parameters(params, parameters(solution, lens_file, mask))
    if not lens:
        write_atomically(lens_file, solution.lens.as_yaml().encode(), durably=True)
    # The user's file may be private, for a stream's password.
    mode = params.stat().st_mode & 0o666 | 0o600 if params else 0o666
    write_atomically(params_file, text.encode(), durably=True, mode=mode)
    print(summary(solution))
    say(f"Check the height with a tape. Then start the robot with params_file:={params_file}")


@contextmanager
def _frames(
    source: str, params: Path | None, topics: list[str] | None
) -> Iterator[Iterator["Frame"]]:
    from weed_core.common.mailbox import Mailbox
    from weed_core.config.parameter_files import open_parameters
    from weed_core.sources.opening import open_source
    from weed_core.sources.reading import read_frames, read_newest
    from weed_core.sources.v4l2_controls import CaptureSettings

    with open_parameters(params) as file:
        settings = file.settings("camera", CaptureSettings)
    opened, stop = open_source(source, settings, topics=topics or ()), threading.Event()
    frames = read_frames(opened, lambda error: say(str(error)), stop, wait_for_source=False)
    set_on_interrupt(stop)
    try:
        yield read_newest(frames, Mailbox(), stop) if opened.live else frames
    finally:
        stop.set()
        if opened.warning:
            say(opened.warning)
