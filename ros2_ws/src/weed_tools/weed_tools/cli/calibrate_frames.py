"""The parts of `weedscout calibrate` that read a camera or a recording."""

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
from weed_tools.cli.options import OverwriteOption, TopicOption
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


def take_photos(
    source: _Source,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder; its photos are kept.")],
    count: Annotated[int, typer.Option(min=1, max=100, help="Stop after this many.")] = 20,
    params: _Params = None,
    topic: TopicOption = None,
) -> None:
    """Save a photo whenever the board is sharp and at rest in a new place. Ctrl-C ends it."""
    from weed_core.imaging.photos import write_photo
    from weed_tools.calibration.choosing import Chooser, whereabouts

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
            (mask := RegionOfInterest(str(painted))).crop(
                frame.pixels
            )  # refuses one of another size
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
