"""A wall's name: its element or its folder, and a number."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from crackline.io.masks import name_key

_LONGEST = 60


def wall_name(elements: Sequence[str], files: Sequence[Path], taken: set[str]) -> str:
    """From those of its photos. `taken` holds the `name_key` of every name in use, and gains this one's.

    >>> files, taken = [Path("site/north/a.jpg"), Path("site/north/b.jpg")], set()
    >>> wall_name(["", ""], files, taken), wall_name(["", ""], files, taken), wall_name(["", "P3/east"], files, taken)
    ('north wall 1', 'north wall 2', 'P3-east wall 1')
    """
    named = [*filter(None, elements)] or [file.absolute().parent.name for file in files]
    base = Counter(named).most_common(1)[0][0].replace("/", "-").replace("\\", "-")
    base = " ".join(base.encode(errors="replace").decode().split())[:_LONGEST].lstrip(". ")
    names = (f"{base} wall {number}".strip() for number in count(1))
    name = next(name for name in names if name_key(name) not in taken)
    taken.add(name_key(name))
    return name
