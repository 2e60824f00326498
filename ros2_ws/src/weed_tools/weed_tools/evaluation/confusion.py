"""The confusion matrix as a picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weed_core.common.roles import UNKNOWN
from weed_core.imaging.frame import Pixels

_CELL_PX, _FONT_PX, _GAP_PX = 38, 14, 10
_LEGEND = "Columns: answer"
# BGR, as the whole picture is.
_WHITE, _RIGHT, _WRONG = np.array([[255, 255, 255], [150, 80, 20], [0, 100, 220]])


def draw_confusion(confusion: dict[str, dict[str, int]]) -> Pixels:
    """A row for each true class and a column for each answer, shaded by the row's share."""
    others = {answer for row in confusion.values() for answer in row} - {*confusion, UNKNOWN}
    columns = [*(label for label in confusion if label != UNKNOWN), *sorted(others), UNKNOWN]
    font = ImageFont.load_default(_FONT_PX)
    margin = round(max(map(font.getlength, [*columns, _LEGEND]))) + 2 * _GAP_PX
    size = (margin + _CELL_PX * len(labels) + _GAP_PX for labels in (confusion, columns))
    # Drawn on its side first, so that the columns' titles end up running upwards.
    picture = Image.new("RGB", (next(size), next(size)), "white")
    draw = ImageDraw.Draw(picture)
    for j, answer in enumerate(columns):
        draw.text(
            (picture.width - margin + _GAP_PX, _middle(margin, j)), answer, "black", font, "lm"
        )
    picture = picture.rotate(90, expand=True)

    draw = ImageDraw.Draw(picture)
    draw.multiline_text((_GAP_PX, _GAP_PX), f"{_LEGEND}\nRows: true class", "grey", font)
    for i, (truth, row) in enumerate(confusion.items()):
        draw.text((margin - _GAP_PX, _middle(margin, i)), truth, "black", font, "rm")
        for j, answer in enumerate(columns):
            count = row.get(answer, 0)
            # The root keeps a single mistake visible.
            depth = (count / sum(row.values())) ** 0.5
            colour = _WHITE + depth * ((_RIGHT if answer == truth else _WRONG) - _WHITE)
            x, y = margin + j * _CELL_PX, margin + i * _CELL_PX
            cell = x, y, x + _CELL_PX, y + _CELL_PX
            draw.rectangle(cell, tuple(colour.astype(int).tolist()), "lightgrey")
            if count:
                centre = _middle(margin, j), _middle(margin, i)
                draw.text(centre, str(count), "white" if depth > 0.6 else "black", font, "mm")
    return np.asarray(picture)


def _middle(margin: int, index: int) -> float:
    return margin + (index + 0.5) * _CELL_PX
