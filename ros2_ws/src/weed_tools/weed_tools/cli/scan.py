import threading
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError
from weed_core.common.process import set_on_interrupt
from weed_core.config.defaults import (
    AUTO,
    KEEP_MB,
    MIN_PLANT_FRACTION,
    SENSITIVITY,
    TILE_ROWS,
)
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import (
    BackendOption,
    EnhanceOption,
    EveryFrameOption,
    FieldCropOption,
    FieldModelOption,
    MaskOption,
    ParamsOption,
    SensitivityOption,
    TopicOption,
    WatchOption,
)


def scan(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A photo, folder, video, bag, camera, stream URL, or 'simulated'.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the results.")],
    model: FieldModelOption = "",
    crop: FieldCropOption = None,
    watch: WatchOption = None,
    frames: Annotated[Optional[int], typer.Option(min=1, help="Stop after this many.")] = None,
    sensitivity: SensitivityOption = SENSITIVITY,
    enhance: EnhanceOption = AUTO,
    detect_every_frame: EveryFrameOption = False,
    min_plant_fraction: Annotated[
        float, typer.Option(help="The smallest box to report, as a share of the frame.")
    ] = MIN_PLANT_FRACTION,
    tile_rows: Annotated[
        int, typer.Option(help="For a tile model: tiles along the frame's shorter side.")
    ] = TILE_ROWS,
    keep_mb: Annotated[
        float,
        typer.Option(
            min=0, max=500, help="Disk space for photos of plants, and as much for whole frames."
        ),
    ] = KEEP_MB,
    pictures: Annotated[bool, typer.Option(help="Save annotated pictures.")] = True,
    masks: Annotated[
        bool, typer.Option("--masks", help="Save each frame's soil, weeds and crop as a PNG.")
    ] = False,
    height_m: Annotated[
        Optional[float],
        typer.Option(help="For plants per m²: the height from which photos look straight down."),
    ] = None,
    quadrat_m2: Annotated[
        Optional[float],
        typer.Option(help="For plants per m²: the area of the quadrat that photos are cut to."),
    ] = None,
    topic: TopicOption = None,
    params: ParamsOption = None,
    mask: MaskOption = None,
    backend: BackendOption = AUTO,
) -> None:
    """Outline, classify and count the plants in frames, without ROS. Ctrl-C ends a live scan."""
    from weed_core.common.files import is_empty_folder
    from weed_core.common.mailbox import Mailbox
    from weed_core.config.settings import build
    from weed_core.geometry.rig import read_rig
    from weed_core.imaging.frame import Frame
    from weed_core.imaging.photo_tags import PhotoScale
    from weed_core.pipeline import CROWDED, CROWDED_ADVICE, Pipeline, PipelineSettings
    from weed_core.runs.home import RunFolder
    from weed_core.runs.scanning import CameraPipelines, FrameMapper
    from weed_core.runs.writing import RunWriter
    from weed_core.sources.opening import open_source
    from weed_core.sources.reading import read_ahead, read_frames, read_newest
    from weed_core.sources.recorded import PhotoSource
    from weed_core.sources.v4l2_controls import CaptureSettings

    rig, scale = read_rig(params), PhotoScale(height_m, quadrat_m2)
    opened = open_source(
        source,
        CaptureSettings(),
        topics=topic or (),
        bag_stamp_offset_s=rig.bag_stamp_offset_s,
        extra_cameras=[*rig.extra_cameras] or None,
    )
    if (height_m or quadrat_m2) and not isinstance(opened, PhotoSource):
        raise WeedscoutError(
            "--height-m and --quadrat-m2 are for photos; give a robot's mounting with --params"
        )
    rig = rig.or_else(opened.mounting, opened.mounting_fault, opened.extra_cameras)
    given = {"model": model, "min_plant_fraction": min_plant_fraction, "tile_rows": tile_rows}
    given |= {"crop": ",".join(crop or ()), "watch": ",".join(watch or ())}
    given |= {"mask": str(mask or rig.mask), "sensitivity": sensitivity, "enhance": enhance}
    # A carried frame's mask would show its newest ground as soil.
    given |= {"detect_every_frame": detect_every_frame or masks}
    settings = build(PipelineSettings, given | {"backend": backend})
    pipelines = CameraPipelines(Pipeline(settings, say), rig)
    if out.exists() and not is_empty_folder(out):
        raise WeedscoutError(f"{out} already exists; a run needs a new or empty folder")
    folder = RunFolder(out)
    runs = [
        RunWriter(folder, pipeline, pictures, keep_mb, masks, scale, camera)
        for camera, pipeline in pipelines.by_camera.items()
    ]
    mapper = FrameMapper(rig, *runs)

    problems, stop, newest = Problems(), threading.Event(), Mailbox[Frame]()
    stream = read_frames(opened, problems.report, stop, wait_for_source=False)
    if opened.live:
        stream = read_newest(stream, newest, stop)
        set_on_interrupt(stop)
    else:
        stream = read_ahead(stream)
    try:
        total = min(filter(None, (frames, opened.length)), default=None)
        for number, frame in enumerate(progress(islice(stream, frames), "Scanning", total), 1):
            detections = pipelines.process(
                replace(frame, is_last=frame.is_last or number == frames)
            )
            mapper.add(frame, detections)
            if detections.fault == CROWDED:
                which = frame.file if frame.is_photo else f"frame {frame.index}"
                problems.report(WeedscoutError(f"{which} is {CROWDED_ADVICE}"))
            if mapper.fault:
                raise WeedscoutError(mapper.fault)
    finally:
        stop.set()
        mapper.close()
        if summaries := "\n".join(run.summary() for run in runs if run.frames):
            say(f"{opened.description}: {summaries}\n{mapper.summary()}")
    if mapper.fault:
        raise WeedscoutError(mapper.fault)
    if opened.warning:
        say(opened.warning)
    if newest.dropped:
        say(f"{newest.dropped} frames were dropped: they came faster than they were processed.")
    problems.fail_if_any()
