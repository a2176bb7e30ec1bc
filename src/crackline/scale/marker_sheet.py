"""The page to print: a target, and a ruler that shows whether the printer changed its size."""

import io
from pathlib import Path

import cv2
from PIL import Image, ImageDraw, ImageFont

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.scale.marker import CARD, DICTIONARY

RULER_MM = 100
PX_PER_MM = 24
SIDES_MM = (30, 120)
_PAGE_MM = (210, 279)  # fits both A4 and Letter


def marker_sheet(side_mm: float) -> Image.Image:
    if not SIDES_MM[0] <= side_mm <= SIDES_MM[1]:
        raise UsageError("the target's side must be from {} to {} mm".format(*SIDES_MM))
    page = Image.new("L", (_PAGE_MM[0] * PX_PER_MM, _PAGE_MM[1] * PX_PER_MM), 255)
    draw = ImageDraw.Draw(page)

    def px(*millimetres: float) -> list[int]:
        return [round(value * PX_PER_MM) for value in millimetres]

    def write(y_mm: float, text: str, size_mm: float = 3.6) -> None:
        draw.text((page.width / 2, y_mm * PX_PER_MM), text, 0, ImageFont.load_default(size_mm * PX_PER_MM), "mm")

    left, top = (_PAGE_MM[0] - side_mm) / 2, 15 - CARD[1] * side_mm
    square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, px(side_mm)[0])
    x, y = px(left, top)
    page.paste(Image.fromarray(square), (x, y))
    card = (origin + edge * side_mm for origin, edge in zip((left, top) * 2, CARD, strict=True))
    draw.rectangle(px(*card), None, 190, 3)
    write(top + 1.33 * side_mm, f"Crackline target, {side_mm:g} mm", 0.07 * side_mm)

    start = (_PAGE_MM[0] - RULER_MM) / 2
    for mark in range(RULER_MM + 1):
        length_mm = 6 if mark % 10 == 0 else 4 if mark % 5 == 0 else 2.5
        draw.line(px(start + mark, 236, start + mark, 236 + length_mm), 0, 4)
    write(247, f"Print at 100%, then measure this ruler. If it is not {RULER_MM} mm long, give Crackline its length.")
    write(253, "Cut along the grey line, and fix the card flat on the surface, beside the crack.")
    return page


def write_marker_sheet(path: Path, side_mm: float = 60) -> None:
    """A PDF or a PNG, by the suffix."""
    if path.suffix.lower() not in (".pdf", ".png"):
        raise UsageError(f"{path}: the sheet is written as .pdf or .png")
    if path.exists():
        raise UsageError(f"{path} already exists. Choose another --out")
    stream = io.BytesIO()
    marker_sheet(side_mm).save(stream, path.suffix[1:].upper(), dpi=(PX_PER_MM * 25.4,) * 2, quality=90)
    write_atomic(path, stream.getvalue())
