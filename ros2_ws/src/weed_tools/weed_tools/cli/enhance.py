from collections import defaultdict
from enum import Enum
from pathlib import Path
from threading import get_ident
from typing import Annotated

import typer

from weed_core.common.errors import WeedscoutError
from weed_tools.cli.console import Problems, progress, say
from weed_tools.cli.options import OverwriteOption
from weed_tools.cli.outputs import mirror_into, refuse_overwriting, writable

_RESULTS_MARK = ".weedscout-enhanced"


class Method(str, Enum):
    MSRECR = "msrecr"
    MSRCR = "msrcr"


def enhance(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A photo or a folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A photo's name or a folder.")],
    method: Annotated[
        Method, typer.Option(help="msrecr lifts detail and colour; msrcr also lifts shadows.")
    ] = Method.MSRECR,
    overwrite: OverwriteOption = False,
) -> None:
    """Enhance a photo, or all photos below a folder."""
    from weed_core.common.parallel import map_photos
    from weed_core.imaging.enhance import ENHANCERS, Enhancer
    from weed_core.imaging.photos import find_photos, read_photo, write_photo

    photos = find_photos(source)
    if source.is_dir():
        if source.resolve() in out.resolve().parents:
            photos = _without_results(photos, out)
        targets = mirror_into(out, photos, source)
    else:
        targets = {source: out if out.suffix and not out.is_dir() else writable(out / source.name)}
    refuse_overwriting(targets.values(), photos, overwrite)

    enhancer_of_thread: dict[int, Enhancer] = defaultdict(ENHANCERS[method.value])

    def enhance_one(photo: Path) -> None:
        write_photo(targets[photo], enhancer_of_thread[get_ident()](read_photo(photo)))

    problems = Problems()
    if done := len(list(map_photos(enhance_one, progress(targets, "Enhancing"), problems.report))):
        say(f"Enhanced {done} photo(s) into {out}")
    problems.fail_if_any()


def _without_results(photos: list[Path], out: Path) -> list[Path]:
    """For a folder among the photos. Only its mark tells earlier results from the user's own."""
    others = [photo for photo in photos if out.resolve() not in photo.resolve().parents]
    if len(others) < len(photos) and not (out / _RESULTS_MARK).exists():
        raise WeedscoutError(f"{out} holds some of the input photos; write somewhere else")
    out.mkdir(parents=True, exist_ok=True)
    (out / _RESULTS_MARK).touch()
    return others
