"""changes.pdf. It is set from changes.typ."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from crackline.changes.model import Comparison
from crackline.changes.show.content import content
from crackline.report.export.typeset import typeset

_MOST_ROWS, _MOST_CARDS, _MOST_DRAWINGS = 2000, 60, 40
_LEAST_CARDS = 4


def changes_pdf(folder: Path, comparison: Comparison, notes: list[str]) -> bytes:
    changed = sum(each.change not in ("unchanged", "not comparable") for each in comparison.changes)
    data = content(comparison, _MOST_ROWS, min(max(changed, _LEAST_CARDS), _MOST_CARDS), _MOST_DRAWINGS)
    pictures = [each["picture"] for each in data["drawings"]]
    pictures += [shown[side] for card in data["cards"] for shown in card["close_ups"] for side in ("before", "after")]
    with TemporaryDirectory() as name:
        for picture in pictures:
            (copy := Path(name, picture)).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / picture, copy)
        data |= {"paper": "us-letter" if comparison.inches else "a4", "author": ""}
        return typeset(Path(__file__).with_name("changes.typ"), data, Path(name), notes)
