"""Contact sheets: pictures in a grid, with their boxes and captions."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct
from PIL import Image, ImageDraw, ImageFont, ImageOps

from gesturedata.media.images import Pixels
from gesturedata.records import Box

TILE_SIDE = 320
_GAP = 6
_TEXT_SIZE = 13
_LINE = 18
_PAPER, _INK, _BOX = (32, 32, 36), (235, 235, 235), (60, 230, 110)
_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
# Fonts of wide coverage on Linux, macOS and Windows, which Pillow finds by name.
_SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "NotoSansCJK-Regular.ttc",
    "Arial Unicode.ttf",
    "arial.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttf",
)


class Tile(Struct, frozen=True):
    pixels: Pixels
    """RGB, of any size."""
    boxes: Sequence[Box] = ()
    caption: str = ""


def contact_sheet(tiles: Sequence[Tile], columns: int) -> Pixels:
    """One or more tiles, row by row, each scaled to fit a square of `TILE_SIDE` pixels."""
    drawn = [_with_boxes(tile) for tile in tiles]
    width = max(picture.width for picture in drawn)
    height = max(picture.height for picture in drawn)
    step_x, step_y = width + _GAP, height + _LINE + _GAP
    columns = min(columns, len(tiles))
    rows = -(-len(tiles) // columns)
    sheet = Image.new("RGB", (columns * step_x + _GAP, rows * step_y + _GAP), _PAPER)
    for number, (tile, picture) in enumerate(zip(tiles, drawn, strict=True)):
        x, y = _GAP + number % columns * step_x, _GAP + number // columns * step_y
        sheet.paste(picture, (x, y))
        sheet.paste(lettered(tile.caption, width, _INK, _PAPER), (x, y + picture.height))
    return np.array(sheet)


def _with_boxes(tile: Tile) -> Image.Image:
    picture = ImageOps.contain(Image.fromarray(tile.pixels), (TILE_SIDE, TILE_SIDE))
    for box in tile.boxes:
        left, top, right, bottom = map(round, np.multiply(box.xyxy, picture.size * 2))
        ImageDraw.Draw(picture).rectangle((left, top, right, bottom), outline=_BOX, width=2)
        text = box.label if box.score is None else f"{box.label} {box.score:.2f}"
        tag = lettered(text, picture.width, _PAPER, _BOX)
        picture.paste(tag, (min(left, picture.width - tag.width), max(top - _LINE, 0)))
    return picture


def lettered(text: str, widest: int, ink: tuple[int, ...], paper: tuple[int, ...]) -> Image.Image:
    """One line of text, cut off at `widest` pixels."""
    text = " ".join(unicodedata.normalize("NFC", text[:200]).split())
    font = _font_for(text)
    strip = Image.new("RGB", (min(int(font.getlength(text)) + 6, widest), _LINE), paper)
    ImageDraw.Draw(strip).text((3, 1), text, ink, font)
    return strip


def _font_for(text: str) -> _Font:
    """The first font that lacks the fewest of the text's characters."""
    if text.isascii():
        return ImageFont.load_default(_TEXT_SIZE)

    def lacking(font: _Font) -> int:
        blank = bytes(font.getmask("\U0010ffff"))
        return sum(bytes(font.getmask(character)) == blank for character in set(text))

    return min(_fonts(), key=lacking)


@lru_cache(maxsize=1)
def _fonts() -> list[_Font]:
    from importlib.util import find_spec

    # matplotlib, which comes with ultralytics, carries DejaVu for machines that have no fonts.
    spec = find_spec("matplotlib")
    folders = (spec and spec.submodule_search_locations) or []
    carried = [f"{folder}/mpl-data/fonts/ttf/DejaVuSans.ttf" for folder in folders]
    fonts: list[_Font] = []
    for name in (*carried, *_SYSTEM_FONTS):
        try:
            fonts.append(ImageFont.truetype(name, _TEXT_SIZE))
        except OSError:
            continue
    return [*fonts, ImageFont.load_default(_TEXT_SIZE)]
