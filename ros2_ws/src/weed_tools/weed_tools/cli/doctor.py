import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.cameras import under
from weed_core.common.errors import WeedscoutError
from weed_tools.cli.options import JsonOption
from weed_tools.doctor.findings import FAILURE, STATUSES


def doctor(
    params: Annotated[
        Optional[Path], typer.Option(metavar="robot.yaml", help="The robot's parameter file.")
    ] = None,
    source: Annotated[
        Optional[str], typer.Option(metavar="S", help="In place of the file's source.")
    ] = None,
    model: Annotated[
        Optional[str], typer.Option(metavar="M", help="In place of the file's model.")
    ] = None,
    speed: Annotated[
        bool, typer.Option("--speed", help="Also measure frames a second, safe speed and watts.")
    ] = False,
    frame: Annotated[
        Path, typer.Option(metavar="FILE.jpg", help="For a frame; if taken, the next free name.")
    ] = Path("weedscout-doctor.jpg"),
    as_json: JsonOption = False,
) -> None:
    """Check the camera, model, board, radio, clock, disk and DDS settings, without ROS."""
    from weed_tools.doctor.examination import examine
    from weed_tools.doctor.parameters import read_robot

    if frame.suffix.lower() not in (".jpg", ".jpeg"):
        raise WeedscoutError(f"--frame must be a file name that ends in .jpg, not {frame}")
    given = {"source": source, "model": model}
    robot = read_robot(params, {name: text for name, text in given.items() if text is not None})
    robot.photo = frame
    counts: Counter[str] = Counter()
    for finding in examine(robot, speed):
        counts[finding.status] += 1
        if as_json:
            print(json.dumps(asdict(finding)), flush=True)
            continue
        status = finding.status.upper() if finding.status == FAILURE else finding.status
        check = under(finding.camera, finding.check)
        print(f"{status:<12}{check:<15} {finding.message}", flush=True)
        if finding.remedy:
            print(f"{'':<28}{finding.remedy}", flush=True)
    if not as_json:
        print("\n" + ", ".join(f"{status}: {counts[status]}" for status in STATUSES))
    if counts[FAILURE]:
        raise typer.Exit(1)
