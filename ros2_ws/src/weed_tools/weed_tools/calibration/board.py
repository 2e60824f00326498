"""The printed board: a chessboard with an ArUco marker in each white square.

OpenCV's own ChArUco boards differ between its versions, so only its markers are used.
Places on the board are in squares from its middle, to the right and down.
"""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 6, 8
MARKER_SHARE = 0.7
MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
# The middle of each marker's square, by its id.
MARKER_PLACES = np.array(
    [
        (column - (COLUMNS - 1) / 2, row - (ROWS - 1) / 2)
        for row in range(ROWS)
        for column in range(COLUMNS)
        if (row + column) % 2
    ]
)
# Width, height and a square's side, in millimetres.
PAPERS = {"a4": (210, 297, 30), "a3": (297, 420, 42), "letter": (215.9, 279.4, 30)}
PX_PER_MM = 10  # makes each cell of a marker a whole number of pixels
_RULER_MM = 150


def board_pdf(paper: str) -> bytes:
    content = BytesIO()
    draw_page(paper).save(content, "PDF", resolution=25.4 * PX_PER_MM, title="weedscout board")
    return content.getvalue()


def draw_page(paper: str) -> Image.Image:
    """The board's middle is the page's."""
    width, height, square = (round(mm * PX_PER_MM) for mm in PAPERS[paper])
    page, board = Image.new("1", (width, height), 1), _draw_board(square)
    left, top = (width - board.width) // 2, (height - board.height) // 2
    page.paste(board, (left, top))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(3.5 * PX_PER_MM)

    def at(right_mm: float, down_mm: float) -> tuple[float, float]:
        return width // 2 + right_mm * PX_PER_MM, height // 2 + down_mm * PX_PER_MM

    side_mm, end_mm = board.width / PX_PER_MM / 2, board.height / PX_PER_MM / 2
    pen.polygon([at(0, -end_mm - 13), at(-4, -end_mm - 5), at(4, -end_mm - 5)], 0)
    for right_mm, anchor, text in (
        (7, "lm", "FORWARD: the way the robot drives"),
        (
            -side_mm,
            "lm",
            f"Measure {ROWS} squares, divide by {ROWS}: about {square // PX_PER_MM} mm",
        ),
    ):
        pen.text(at(right_mm, -end_mm - 8), text, 0, font, anchor)
    for sign in (-1, 1):
        pen.line([at(sign * (side_mm + 4), 0), at(sign * (side_mm + 10), 0)], 0, 5)
    for mm in range(_RULER_MM + 1):
        right_mm, length_mm = mm - _RULER_MM / 2, 2 + (mm % 5 == 0) + (mm % 10 == 0)
        pen.line([at(right_mm, end_mm + 5), at(right_mm, end_mm + 5 + length_mm)], 0, 2)
        if mm % 50 == 0:
            pen.text(at(right_mm, end_mm + 10), f"{mm} mm", 0, font, "mt")
    return page


def _draw_board(square: int) -> Image.Image:
    board = np.zeros((ROWS * square, COLUMNS * square), bool)
    cell = round(square * MARKER_SHARE) // 6
    for number, place in enumerate(MARKER_PLACES):
        # A dictionary's entry starts with the upright marker's 16 bits.
        bits = np.unpackbits(MARKERS.bytesList[number].ravel()[:2]).reshape(4, 4)
        marker = np.pad(bits, 1).repeat(cell, 0).repeat(cell, 1)
        x, y = ((place + np.array([COLUMNS - 1, ROWS - 1]) / 2) * square).astype(int)
        margin = (square - len(marker)) // 2
        board[y : y + square, x : x + square] = np.pad(marker, margin, constant_values=1)
    return Image.fromarray(board)
