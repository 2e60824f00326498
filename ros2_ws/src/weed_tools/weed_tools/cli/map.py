from pathlib import Path
from typing import Annotated, Optional

import typer

from weed_core.common.errors import WeedscoutError, describe, needs_extra
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import OverwriteOption


def map_runs(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE",
            help="A map as .html, .gpkg, .geojson, .csv, .tif or .gpx, or a prescription as .shp, "
            ".zip or .xml; repeat it for several.",
        ),
    ],
    cell: Annotated[
        float, typer.Option(metavar="METRES", help="The side of a density cell.")
    ] = 1.0,
    species: Annotated[
        Optional[list[str]],
        typer.Option(metavar="CLASS", help="For .gpx: what to walk to; repeat it for several."),
    ] = None,
    waypoints: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="For .gpx: the most to write.")
    ] = 1000,
    plan: Annotated[
        Optional[Path],
        typer.Option(metavar="FILE.yaml", help="For a prescription: boundary, thresholds, rates."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Merge runs into a weed map. The suffix of --out picks the format."""
    with needs_extra("map"):
        from weed_tools.export.formats import Request
        from weed_tools.export.merging import merge
        from weed_tools.export.summary import summarise
    from weed_core.runs.reading import read_survey

    request = Request(list(dict.fromkeys(out)), cell, species or [], waypoints, plan)
    request.check(overwrite)
    field = merge([read_survey(run) for run in progress(runs, "Reading", len(runs))])
    print(summarise(field), flush=True)
    for note in field.notes:
        say(f"Note: {note}.")

    problems = Problems()
    for path in request.paths:
        try:
            notes = request.write(field, path)
        except (WeedscoutError, OSError) as error:
            problems.report(WeedscoutError(f"{path} was not written: {describe(error)}"))
        else:
            say("\n".join([f"Wrote {path}", *(f"Note: {note}." for note in notes)]))
    problems.fail_if_any()
