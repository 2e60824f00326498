import json
from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import needs_extra
from weed_tools.cli.console import say
from weed_tools.cli.options import OverwriteOption
from weed_tools.cli.outputs import refuse_overwriting

sprayer = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Set up spot spraying.")


@sprayer.command()
def area(
    plan: Annotated[
        Path, typer.Argument(metavar="PLAN.yaml", help="With the boundary and no-spray zones.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.geojson", help="For spray_area.")],
    run: Annotated[
        Optional[Path],
        typer.Option("--run", metavar="RUN", help="Of several fields, take those that it saw."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write the ground on which the robot may spray."""
    with needs_extra("map"):
        from weed_tools.export.merging import merge
        from weed_tools.export.prescription.plan import read_plan
        from weed_tools.export.prescription.spray_area import spray_area
    from weed_core.common.files import write_atomically
    from weed_core.runs.reading import read_survey
    from weed_core.spraying.area import area_document

    planned = read_plan(plan, required=["boundary"])
    sources = [plan, *planned.files]
    refuse_overwriting([out], sources, overwrite)
    geometry, notes = spray_area(planned, merge([read_survey(run)]) if run else None)
    document = area_document(geometry, filter(Path.is_file, sources), out)
    write_atomically(out, json.dumps(document).encode(), durably=True)
    say("\n".join([f"Wrote {out}", *(f"Note: {note}." for note in notes)]))


@sprayer.command()
def delays(
    params: Annotated[Path, typer.Option(metavar="robot.yaml", help="As used for the passes.")],
    speed: Annotated[list[float], typer.Option(metavar="M/S", help="Of each pass over a leaf.")],
    before: Annotated[
        list[float], typer.Option(metavar="METRES", help="Wet ground before the leaf, each pass.")
    ],
    after: Annotated[
        list[float], typer.Option(metavar="METRES", help="Wet ground after the leaf, each pass.")
    ],
) -> None:
    """Work out the valves' delays from wet marks at two speeds or more."""
    from weed_core.config.parameter_files import open_parameters
    from weed_core.spraying.settings import SprayerSettings, boom_of
    from weed_tools.calibration.valve_delays import fit_delays

    with open_parameters(params) as file:
        settings = file.settings("sprayer", SprayerSettings)
        boom = boom_of(settings)
    fit = fit_delays(settings, speed, before, after)
    forward_m = boom.nozzles.real + fit.forward_m
    forward_m = forward_m[: 1 if len(set(forward_m)) == 1 else None]
    print(f"open_delay_s: {fit.open_delay_s:.3f}\nclose_delay_s: {fit.close_delay_s:.3f}")
    print(f'nozzles_forward_m: "{", ".join(f"{metres:.3f}" for metres in forward_m)}"')
    say(f"Put these in {params}, and drive the passes again to check them.")
