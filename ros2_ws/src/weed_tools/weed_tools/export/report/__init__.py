"""One HTML file that needs nothing else. docs/maps.md describes it."""

from itertools import compress
from pathlib import Path

import jinja2
import numpy as np

from weed_core import __version__
from weed_core.common.files import write_atomically
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED, is_background
from weed_tools.export.application import applications_of
from weed_tools.export.field_map import WHOLLY_SEEN, FieldMap
from weed_tools.export.report import figures, plots
from weed_tools.export.report.drawing import draw
from weed_tools.export.report.examples import OTHERS, find_examples
from weed_tools.export.report.photos import list_photos
from weed_tools.export.report.watched import choose_watched, describe_watched, unplaced_photos

_ROLE_ORDER = [WEED, SUSPECTED, UNKNOWN, CROP]


def write_report(field: FieldMap, out: Path, cell_m: float) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": figures.figure, "area": figures.area, "distance": figures.length}
    pages.filters["moment"] = figures.moment
    pages.tests["background"] = is_background
    rows = zip(field.totals, map(figures.css, figures.colours_of(field)), strict=True)
    watched, applications = choose_watched(field), applications_of(field)
    has_map = field.seen_m2 or len(field.positions) or field.photos.are_placed.any()
    page = pages.get_template("report.html").render(
        field=field,
        totals=sorted(rows, key=lambda row: (_ROLE_ORDER.index(row[0].role), -row[0].placed)),
        drawing=draw(field, cell_m, watched, applications) if has_map else None,
        applications=applications,
        wanted_cell_m=cell_m,
        uncertainty_m=_uncertainty_m(field),
        watched=describe_watched(field, watched),
        unplaced_photos=unplaced_photos(field, len(watched)),
        watched_totals=list(compress(field.totals, field.is_watched)),
        is_partly_seen=field.seen_m2 and field.seen_share < WHOLLY_SEEN,
        photos=list_photos(field),
        examples=find_examples(field),
        other_photos=OTHERS,
        outings=plots.plot_sensors(field.surveys),
        plots=plots,
        version=__version__,
    )
    # A folder's name may hold bytes that are no UTF-8.
    write_atomically(out, page.encode(errors="replace"), durably=True)


def _uncertainty_m(field: FieldMap) -> list[float]:
    """The median and the 95th percentile, or nothing."""
    known = field.plants.uncertainty_m[np.isfinite(field.plants.uncertainty_m)]
    return np.percentile(known, [50, 95]).tolist() if len(known) else []
