"""The tunnel paper's Figure 6: one picture under a run of thresholds, for a person to choose from."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError, UsageError
from crackline.geometry import Mask, Pixels
from crackline.io.folders import files_below
from crackline.io.masks import MaskSource, read_mask
from crackline.io.photos import Photo, read_photo, write_picture
from crackline.io.tables import write_table
from crackline.papers.tunnel.features import binarise, to_grey
from crackline.papers.tunnel.train_threshold.records import iou_by_level
from crackline.train.folder import refuse_used_folder

THRESHOLDS_FILE = "thresholds.csv"
_PANEL_PX, _COLUMNS, _CAPTION_PX, _FRAME_PX = 400, 7, 26, 4
_RED, _PAPER, _INK = (215, 30, 30), (235, 235, 235), (20, 20, 20)


def threshold_steps(first: float = 0.22, last: float = 0.60, step: float = 0.02) -> list[float]:
    """The paper's by default.

    >>> threshold_steps(0.4, 0.44)
    [0.4, 0.42, 0.44]
    """
    if not (0 <= first <= last <= 1 and step >= 1 / 255):
        raise UsageError("thresholds must rise within 0 to 1, in steps of at least 0.004")
    return [round(first + index * step, 4) for index in range(int((last - first) / step + 1e-9) + 1)]


def sweep_picture(photo: Photo, thresholds: Sequence[float], mask: Mask | None = None) -> Pixels:
    """The photo, then what each threshold selects. With a mask, each has its IoU and the best is framed in red."""
    grey = to_grey(photo.rgb)
    valid = np.ones(grey.shape, bool) if photo.surface is None else photo.surface
    scores = None if mask is None else iou_by_level(grey, mask, valid)[[int(255 * each + 1e-6) for each in thresholds]]
    panels = [_panel(photo.rgb, "photo", _PAPER)]
    for index, threshold in enumerate(thresholds):
        drawn = cv2.cvtColor((~(binarise(grey, threshold) & valid)).view(np.uint8) * 255, cv2.COLOR_GRAY2RGB)
        caption = f"T = {threshold:g}" + ("" if scores is None else f"   IoU {scores[index]:.2f}")
        panels.append(_panel(drawn, caption, _RED if scores is not None and index == scores.argmax() else _PAPER))
    panels += [np.full_like(panels[0], _PAPER[0])] * (-len(panels) % _COLUMNS)
    return np.vstack([np.hstack(panels[start : start + _COLUMNS]) for start in range(0, len(panels), _COLUMNS)])


def _panel(rgb: Pixels, caption: str, frame: tuple[int, int, int]) -> Pixels:
    size = [max(1, round(side * (_PANEL_PX / max(rgb.shape[:2])))) for side in rgb.shape[1::-1]]
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    right = _FRAME_PX + max(0, _PANEL_PX // 2 - small.shape[1])  # room for the caption
    panel = cv2.copyMakeBorder(small, _CAPTION_PX, _FRAME_PX, _FRAME_PX, right, cv2.BORDER_CONSTANT, value=frame)
    ink = _PAPER if frame == _RED else _INK
    return np.asarray(cv2.putText(panel, caption, (6, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA))


def write_sweeps(photos: Path, out: Path, thresholds: Sequence[float], masks: Path | None = None) -> list[InputError]:
    """A sweep of each photo, and a thresholds.csv to fill in. Returns the faults of the photos that have none."""
    refuse_used_folder(out)
    root, found = (photos.parent, [photos]) if photos.is_file() else (photos, files_below(photos))
    files = {file.relative_to(root).as_posix(): file for file in found}
    if not files:
        raise UsageError(f"{photos}: no pictures here")
    if out.resolve().is_relative_to(photos.resolve()):
        raise UsageError(f"{out} lies inside {photos}, where its pictures would be read as photos. Choose another")
    source, done, faults = MaskSource(masks, files) if masks else None, [], []
    for name, file in files.items():
        try:
            photo = read_photo(file)
            mask = read_mask(source.find(name), photo.size) if source else None
            write_picture(out / f"{name}.png", sweep_picture(photo, thresholds, mask))
            done.append({"image": name})
        except InputError as error:
            faults.append(error)
    write_table(out / THRESHOLDS_FILE, ["image", "reading 1", "reading 2", "reading 3", "agreed"], done)
    return faults
