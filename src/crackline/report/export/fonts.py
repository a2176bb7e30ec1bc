"""Characters that none of this computer's fonts can show."""

import unicodedata
from pathlib import Path

import typst
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

_IN_NO_FONT = "\u0378"  # unassigned in Unicode
_ALWAYS_THERE_BELOW = "\u0180"  # Typst's own fonts cover the Latin alphabets
_VISIBLE = "LNPS"  # letters, numbers, punctuation and symbols
_PROBE = b"""
#set page(width: 30pt, height: 30pt, margin: 0pt)
#for (index, character) in sys.inputs.characters.codepoints().enumerate() { if index > 0 { pagebreak() }; character }
"""


def missing_characters(text: str) -> str:
    """Typst does not say, so each is set on a page of its own and compared with one that is surely missing."""
    doubtful = sorted({c for c in text if c >= _ALWAYS_THERE_BELOW and unicodedata.category(c)[0] in _VISIBLE})
    if not doubtful:
        return ""
    pages = typst.Compiler(_PROBE, sys_inputs={"characters": _IN_NO_FONT + "".join(doubtful)}).compile(format="svg")
    assert isinstance(pages, list)
    return "".join(character for character, page in zip(doubtful, pages[1:], strict=True) if page == pages[0])


def write_stand_in_font(characters: str, file: Path) -> None:
    """A box for each. Typst's own box is one glyph for all, so its text could not be searched or copied."""
    pen = TTGlyphPen(None)
    for outline in (((100, 0), (100, 750), (800, 750), (800, 0)), ((160, 60), (740, 60), (740, 690), (160, 690))):
        pen.moveTo(outline[0])
        for corner in outline[1:]:
            pen.lineTo(corner)
        pen.closePath()
    named = {ord(character): f"u{ord(character):05X}" for character in characters}
    names, font = [".notdef", *named.values()], FontBuilder(1000)
    font.setupGlyphOrder(names)
    font.setupCharacterMap(named)
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (900, 100)))
    font.setupHorizontalHeader(ascent=750, descent=-250)
    font.setupNameTable({"familyName": "Stand-in", "styleName": "Regular", "psName": "Stand-in"})
    font.setupOS2(sCapHeight=700, fsType=0)
    font.setupPost()
    font.save(file)
