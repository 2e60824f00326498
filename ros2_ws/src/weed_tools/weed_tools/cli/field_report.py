"""What `teach` and `train` say of a model for whole frames."""

import json
from collections.abc import Sequence

from weed_core.common.labels import as_line
from weed_tools.cli.console import say
from weed_tools.teaching.tap_teaching import TaughtField
from weed_tools.teaching.taps import Tap


def report_field(
    taught: TaughtField, doubts: Sequence[Tap], as_json: bool = False, whose: str = "it"
) -> None:
    lesson = taught.lesson
    for tap in lesson.missed:
        say(as_line(f"Left out, as no plant shows there: {tap.label} at {_place(tap)}"))
    if as_json:
        taps = {"tap_next": doubts, "left_out": lesson.missed}
        listed = {
            key: [{"file": str(t.path), "x": t.x, "y": t.y} for t in taps[key]] for key in taps
        }
        scores = {"weeds_hit": taught.weeds_hit, "crop_harmed": taught.crop_harmed}
        print(json.dumps({"marks": lesson.counts, **scores, **listed}))
        return
    width = max(map(len, lesson.labels))
    print(f"{'':{width}}  role     marks")
    for label, role in zip(lesson.labels, lesson.roles, strict=True):
        print(as_line(f"{label:{width}}  {role:7}  {lesson.counts[label]:5}"))
    if taught.weeds_hit is not None and taught.crop_harmed is not None:
        print(
            f"\nOn marked plants that {whose} had not seen: weeds hit {taught.weeds_hit:.0%}, "
            f"crop harmed {taught.crop_harmed:.1%}"
        )
    if doubts:
        print("\nIt is least sure of these plants, so tap them next:")
        print("\n".join(f"  {as_line(_place(tap))}" for tap in doubts))


def _place(tap: Tap) -> str:
    return f"{tap.x:g}, {tap.y:g} in {tap.path}"
