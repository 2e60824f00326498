"""A map's totals as text."""

from math import floor, log10

from weed_core.common.labels import as_line
from weed_tools.export.application import applications_of
from weed_tools.export.field_map import WHOLLY_SEEN, FieldMap


def summarise(field: FieldMap) -> str:
    things, unit = ("tiles", "% of ground") if field.of_tiles else ("plants", "per m2")
    where = "the odometry's frame" if field.crs is None else f"{field.crs.name} ({field.crs.srs})"
    seen = f"{field.seen_m2:.1f} m2 seen, in {where}" if field.seen_m2 else "No ground seen"
    if field.seen_m2 and field.seen_share < WHOLLY_SEEN:
        seen += f": {field.seen_share:.0%} of the ground that the passes span"
    if field.of_photos:
        placed = field.photos.are_placed
        seen = f"{counted(len(placed), 'photo')}, {placed.sum()} with a position"
        seen += f", {_rounded(field.sampled_m2)} m2 sampled" if field.sampled_m2 else ""
    lines = [seen, f"{things:>9}  {unit:>11}" + f"  {'% cover':>9}" * field.totals_have_cover]
    for total in field.totals:
        amount = total.per_m2 if total.share is None else 100 * total.share
        figure = "-" if amount is None else _rounded(amount)
        unplaced = (
            f" ({total.unplaced} with no position)" if total.unplaced and field.seen_m2 else ""
        )
        cover = "" if total.cover is None else f"  {100 * total.cover:>9.2f}"
        name = as_line(total.name)
        lines.append(f"{total.placed + total.unplaced:>9}  {figure:>11}{cover}  {name}{unplaced}")
    for applied in applications_of(field):
        verb = "A dry run would have sprayed" if applied.is_dry_run else "Sprayed"
        weeds = f"{applied.sprayed} of {counted(len(applied.outcome), 'weed')}"
        saved = "" if applied.saved is None else f", saving {applied.saved:.0%} of a blanket spray"
        lines.append(f"{verb} {weeds} and {_rounded(applied.wet_m2)} m2{saved}")
        lines += (f"{count:>9}  not sprayed: {as_line(why)}" for why, count in applied.reasons)
    return "\n".join(lines)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def _rounded(amount: float) -> str:
    """To three digits, so that one plant in a large field is not shown as none."""
    return f"{amount:.{max(0, 2 - floor(log10(amount)))}f}" if amount else "0"
