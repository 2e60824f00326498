import signal
import threading
from itertools import islice
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.cli.console import Problems, progress, say
from weed_core.cli.options import ModelOption
from weed_core.defaults import DEFAULT_MODEL, MIN_PLANT_FRACTION


def scan(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A photo, folder, video, camera, stream URL, or 'simulated'."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the results.")],
    model: ModelOption = DEFAULT_MODEL,
    frames: Annotated[Optional[int], typer.Option(min=1, help="Stop after this many.")] = None,
    min_plant_fraction: Annotated[
        float, typer.Option(help="The smallest box to report, as a share of the frame.")
    ] = MIN_PLANT_FRACTION,
    pictures: Annotated[bool, typer.Option(help="Save annotated pictures.")] = True,
) -> None:
    """Find and name the plants in frames, without ROS. Ctrl-C ends a live scan."""
    from weed_core.frame import Frame
    from weed_core.mailbox import Mailbox
    from weed_core.pipeline import Pipeline, PipelineSettings
    from weed_core.settings import build
    from weed_core.sources.opening import open_source
    from weed_core.sources.reading import read_ahead, read_frames, read_newest
    from weed_core.sources.v4l2_controls import CaptureSettings
    from weed_core.survey.run import RunWriter

    opened = open_source(source, CaptureSettings())
    settings = build(PipelineSettings, {"model": model, "min_plant_fraction": min_plant_fraction})
    pipeline = Pipeline(settings)
    run = RunWriter(out, pipeline, pictures)

    problems, stop, newest = Problems(), threading.Event(), Mailbox[Frame]()
    stream = read_frames(opened, problems.report, stop, wait_for_source=False)
    if opened.live:
        stream = read_newest(stream, newest, stop)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
    else:
        stream = read_ahead(stream)
    try:
        total = min(filter(None, (frames, opened.length)), default=None)
        for frame in progress(islice(stream, frames), "Scanning", total):
            run.write(frame, pipeline(frame.pixels))
    finally:
        stop.set()
        run.close()
        if run.frames:
            say(f"{opened.description}: {run.summary()}")
    if opened.warning:
        say(opened.warning)
    if newest.dropped:
        say(f"{newest.dropped} frames were dropped: they came faster than they were processed.")
    problems.fail_if_any()
