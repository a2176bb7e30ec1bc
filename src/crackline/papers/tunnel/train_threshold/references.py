"""Reference thresholds: the best one for a mask, or people's readings in a CSV (the tunnel paper's section 2.2)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from statistics import median

import numpy as np

from crackline.errors import UsageError
from crackline.geometry import Floats, Mask, Pixels
from crackline.io.labels.sources import name_endings
from crackline.io.tables import Row, read_table
from crackline.papers.tunnel.features import histogram

MAX_SPREAD = 0.02
_NAME_COLUMNS = ("image", "source", "file", "filename", "photo", "picture")


def iou_by_level(grey: Pixels, mask: Mask, allowed: Mask) -> Floats:
    """The IoU with `mask` of the allowed pixels at or under each of the 256 levels."""
    hits, strays = (np.cumsum(histogram(grey, allowed & side)) for side in (mask, ~mask))
    return np.asarray(hits / np.maximum(np.count_nonzero(mask) + strays, 1))


def best_threshold(grey: Pixels, mask: Mask, allowed: Mask) -> float:
    """The threshold with the best IoU; of several that are equally good, the middle one.

    >>> grey = np.array([[20, 41, 62, 200]], np.uint8)
    >>> round(255 * best_threshold(grey, grey < 50, grey >= 0))
    51
    """
    iou = iou_by_level(grey, mask, allowed)
    best = np.flatnonzero(iou == iou.max())
    return int(best[len(best) // 2]) / 255


@dataclass(frozen=True)
class Reading:
    readings: tuple[float, ...]
    agreed: float | None

    @property
    def threshold(self) -> float:
        return median(self.readings) if self.agreed is None else self.agreed

    @property
    def disputed(self) -> bool:
        """The paper has such pictures looked at again, together."""
        return self.agreed is None and max(self.readings) - min(self.readings) > MAX_SPREAD + 1e-9


def read_thresholds(path: Path, names: Sequence[str]) -> dict[str, Reading]:
    """Readings by picture name.

    The CSV has a column `image`, and any number with "threshold" or "reading" in their heading. A picture may have
    several rows. A column `agreed` overrides the readings.
    """
    known: dict[str, set[str]] = defaultdict(set)
    for name in names:
        for form in name_endings(name) + name_endings(str(PureWindowsPath(name).with_suffix(""))):
            known[form].add(name)
    readings: dict[str, list[float]] = defaultdict(list)
    agreed: dict[str, float] = {}
    for row in read_table(path, _NAME_COLUMNS):
        final = [column for column in row.cells if "agreed" in column]
        columns = [
            column for column in row.cells if ("threshold" in column or "reading" in column) and column not in final
        ]
        if not columns + final:
            raise UsageError(f"{path}: no column has threshold or reading in its heading")
        values, verdicts = _thresholds(row, columns), _thresholds(row, final)
        if values or verdicts:
            name = _picture(row, known)
            readings[name] += values
            if any(agreed.setdefault(name, verdict) != verdict for verdict in verdicts):
                raise row.fault(f"{name} has two agreed thresholds")
    return {name: Reading(tuple(values), agreed.get(name)) for name, values in readings.items()}


def _picture(row: Row, known: dict[str, set[str]]) -> str:
    stated = next((row.text(column) for column in _NAME_COLUMNS if row.text(column)), "")
    matches = next((known[form] for form in name_endings(stated) if form in known), set())
    matches = {name for name in matches if name_endings(name)[0] in name_endings(stated)} or matches
    if len(matches) != 1:
        raise row.fault(
            f"{stated!r} could be {' or '.join(sorted(matches))}"
            if matches
            else f"no labelled picture is named {stated!r}"
        )
    return next(iter(matches))


def _thresholds(row: Row, columns: Sequence[str]) -> list[float]:
    values = [value for column in columns if (value := row.number(column)) is not None]
    for value in values:
        if not 0 < value < 1:
            raise row.fault(f"a threshold lies between 0 and 1, and {value:g} does not. Divide a grey level by 255")
    return values
