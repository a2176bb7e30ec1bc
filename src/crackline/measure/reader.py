"""Running the width network on a strip."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from crackline.geometry import Floats
from crackline.io.photos import Photo
from crackline.measure.strips import Guide, blown_out, strip
from crackline.models.card import NETWORK_FILE, open_model
from crackline.models.runtime import OnnxNetwork, on_device
from crackline.models.width_card import (
    BUNDLED_WIDTHS,
    CENTRE,
    LOG_BLUR,
    LOG_WIDTH,
    SIGHTS,
    Calibration,
    WidthCard,
    unresolved_share,
)
from crackline.results import Sight

_FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))  # along and across
_GLARE_PX = 3.0  # of its width that a crack may lose in a wall that is blown out to white
_PALEST_INSIDE = np.log(2)  # of a hairline under a flash, beyond what the network allows for
_MARKS_RARER = 1.2  # log odds: pen strokes are rarer among the lines that a finder passes than in training
_ROWS_A_CALL, _CONTEXT_ROWS = 4096, 176


@dataclass(frozen=True)
class Readings:
    """What the network says at each row of a strip."""

    sights: Floats
    """(rows, sights): the probability of each `Sight`."""
    offsets_px: Floats
    """From the guide to the crack's centre."""
    log_widths: Floats
    """(3, rows): logarithms of the opening's width in pixels, and of the ends of its 90% interval."""
    blurs_px: Floats
    """Across the crack."""

    @property
    def presence(self) -> Floats:
        """The probability that a crack runs here, seen or hidden."""
        return np.asarray(1 - self.sights[:, Sight.MARK] - self.sights[:, Sight.NOTHING])


@dataclass(frozen=True)
class WidthReader:
    network: OnnxNetwork
    calibration: Calibration

    @property
    def name(self) -> str:
        """It changes whenever the readings could."""
        return "width network " + hashlib.sha256(f"{self.network.digest} {self.calibration}".encode()).hexdigest()[:12]

    def read(self, photo: Photo, guide: Guide, *, flips: int = len(_FLIPS)) -> Readings:
        """The mean over all four flips is the same whichever way the picture or the line is turned."""
        planes = strip(photo, guide)
        parts = []
        for start in range(0, len(planes), _ROWS_A_CALL):
            first = max(0, start - _CONTEXT_ROWS)
            said = self._said(planes[first : start + _ROWS_A_CALL + _CONTEXT_ROWS], flips)
            parts.append(said[(start - first) // 2 :][: _ROWS_A_CALL // 2])
        pairs = np.concatenate(parts)
        rows = np.pad(pairs.repeat(2, axis=0), ((1, 1), (0, 0)), "edge")
        rows = (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4
        log_widths = rows[:, LOG_WIDTH:LOG_BLUR].T + np.log(guide.units_px)
        blurs_px = np.exp(rows[:, LOG_BLUR]) * guide.units_px
        # The cracks that calibrate it were not lit inside, and cannot speak for one that is.
        calibration = Calibration() if photo.has_flashed else self.calibration
        log_widths = calibration.applied(log_widths, photo.tone, blurs_px)
        if photo.has_flashed:
            log_widths[2] += np.sqrt(unresolved_share(np.exp(log_widths[0]))) * _PALEST_INSIDE
        log_widths[2] = np.log(np.exp(log_widths[2]) + _GLARE_PX * blown_out(planes))
        return Readings(rows[:, :SIGHTS], rows[:, CENTRE] * guide.units_px, log_widths, blurs_px)

    def _said(self, planes: Floats, flips: int) -> Floats:
        # One at a time, so that a call can be long and spend little on context.
        views = np.concatenate([self.network(planes[None, ::along, ::across])[0] for along, across in _FLIPS[:flips]])
        views[..., Sight.MARK] -= _MARKS_RARER
        views[..., :SIGHTS] = softmax(views[..., :SIGHTS], axis=2)
        for view, (along, across) in zip(views, _FLIPS, strict=False):
            view[:] = view[::along]
            view[:, CENTRE] *= across
        return np.asarray(views.mean(axis=0))


@cache
def width_reader(folder: Path = BUNDLED_WIDTHS) -> WidthReader:
    _, card = open_model(folder, WidthCard)
    with on_device("cpu"):  # its calls are too small for a GPU to gain
        return WidthReader(OnnxNetwork(folder / NETWORK_FILE), card.calibration)
