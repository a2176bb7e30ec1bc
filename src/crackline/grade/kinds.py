"""The kinds of area, and the colour and hatching that each is drawn with everywhere."""

import re
import unicodedata
import zlib
from dataclasses import dataclass

LEAKAGE = "leakage"
# Each differs in its hatching too, for a plot in black and white.
_LOOKS = {
    LEAKAGE: ("#0891b2", (45,)),
    "spalling": ("#b4531a", (45, 135)),
    "efflorescence": ("#65a30d", (0,)),
    "exposed bars": ("#991b1b", (0, 90)),
    "honeycombing": ("#db2777", (30, 90, 150)),
    "delamination": ("#7e22ce", (135,)),
    "earlier repair": ("#475569", (90,)),
}
USUAL_KINDS = tuple(_LOOKS)
_OTHER_COLOURS, _OTHER_ANGLES = ("#a16207", "#047857", "#4338ca", "#86198f", "#1e293b"), (20, 70, 110, 160)


@dataclass(frozen=True)
class Look:
    kind: str
    colour: str
    angles_deg: tuple[int, ...]
    """Of its hatching, counter-clockwise from the horizontal."""
    layer: str
    """Its name in a drawing."""


def kind_named(text: str) -> str:
    """One spelling for what a model, a person and a table call it.

    >>> kind_named(" Exposed_Bars")
    'exposed bars'
    """
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").lower().split())


def look_of(kind: str) -> Look:
    """A user's own kind looks the same in every folder.

    >>> look_of("exposed bars").layer
    'AREA_EXPOSED_BARS'
    """
    number = zlib.crc32(kind.encode())
    own = _OTHER_COLOURS[number % len(_OTHER_COLOURS)], (_OTHER_ANGLES[number % len(_OTHER_ANGLES)],)
    return Look(kind, *_LOOKS.get(kind, own), "AREA_" + re.sub(r"\W", "_", kind.upper()))
