"""The one place where a user's text file becomes text."""

import math
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

# Code pages cannot be told apart in a few words, so each one added here would garble files in the others.
_ENCODINGS = {"utf_8": "", "utf_16": "", "cp1252": "Windows-1252", "gb18030": "GB 18030"}


@dataclass(frozen=True)
class Text:
    content: str
    assumed_encoding: str
    """Empty for Unicode. Any other is a guess, which the user must be told of wherever the words matter."""


def read_text(path: Path, max_bytes: int) -> Text:
    """Raises OSError, or ValueError with the cause."""
    if path.stat().st_size > max_bytes:
        raise ValueError(f"it is over the limit of {max_bytes // 10**6} MB")
    readings = from_bytes(
        path.read_bytes(), cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    # They come best first, by how natural they look. What is valid UTF-8 is UTF-8, however odd its words.
    match = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if match is None:
        raise ValueError("it is not text, or is in an unknown encoding. Save it as UTF-8")
    return Text(str(match), _ENCODINGS[match.encoding])


def encoding_advice(path: Path, assumed_encoding: str) -> str:
    return f"{path.name} was read as {assumed_encoding}. If its letters look wrong, save it as UTF-8"
