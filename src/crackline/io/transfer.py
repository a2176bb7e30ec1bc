"""The curves that a video or a still can declare, by their numbers in ITU-T H.273."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from crackline.errors import InputError
from crackline.geometry import Floats, Pixels
from crackline.io.colour import to_srgb
from crackline.options import Curve

UNSPECIFIED, LINEAR, PQ, HLG = 2, 8, 16, 18
UNDECLARED = frozenset({0, UNSPECIFIED, 3})  # encoders write the reserved 0 and 3 too
AS_STORED = UNDECLARED | {13}  # sRGB
# Reference white, by ITU-R BT.2408.
_PQ_WHITE_NITS = 203
_HLG_WHITE_SIGNAL = 0.75
_HEADER_BYTES = 16 << 20
_REFUSAL = (
    "it is recorded in {}, which Crackline cannot undo, so widths would be wrong. "
    "Convert it to BT.709 in a video editor, or film with a standard picture profile"
)
_MAKERS_LOGS = {
    "Apple Log": re.compile(rb"logscom\.apple\.[\w.-]{1,40}\.apple-log"),
    "S-Log": re.compile(rb'CaptureGammaEquation" value="[sS]-[lL]og'),
}


def _bt709(signal: Floats) -> Floats:
    return np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45))


def _smpte240(signal: Floats) -> Floats:
    return np.where(signal < 0.0912, signal / 4, ((signal + 0.1115) / 1.1115) ** (1 / 0.45))


def _pq_nits(signal: Floats) -> Floats:
    root = signal ** (32 / 2523)
    return np.asarray(10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305))


def _hlg(signal: Floats | float) -> Floats:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


# A crack and its wall mix in the scene's light, so these undo the camera's curve, not a display's, where both exist.
_LIGHT: dict[int, Callable[[Floats], Floats]] = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), _bt709),  # BT.601, xvYCC, BT.1361 and BT.2020 share it from black to white
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    7: _smpte240,
    LINEAR: lambda signal: signal,
    PQ: lambda signal: _pq_nits(signal) / _PQ_WHITE_NITS,
    17: lambda signal: signal**2.6 * 52.37 / 48,
    HLG: lambda signal: _hlg(signal) / _hlg(_HLG_WHITE_SIGNAL),
}


def white_light(transfer: int, signal: Floats) -> float:
    """The light to show as white, where 1 is reference white. A wall that clipped would make its cracks look thin."""
    bright = float(_LIGHT[transfer](np.asarray(np.quantile(signal, 0.9))))
    return 1.25 * bright if bright > 1 else 1.0


@lru_cache(16)
def srgb_table(transfer: int, white_code: int, white: float) -> Pixels:
    """A column with the sRGB level of every 8- or 16-bit code. `white_code` is the full signal."""
    signal = np.minimum(np.arange(256 if white_code < 256 else 65536) / white_code, 1)
    return to_srgb(_LIGHT[transfer](signal) / white)[:, None]


def check_transfer(path: Path, transfer: int) -> None:
    if transfer not in AS_STORED and transfer not in _LIGHT:
        curve = "a log curve" if transfer in (9, 10) else f"an unknown curve (transfer {transfer})"
        raise InputError(path, _REFUSAL.format(curve))


def assumed_transfer(path: Path, curve: Curve | None, bits: int) -> int:
    """For a video that declares none. Cameras name every curve but log, which is what most deep video is for."""
    if curve is None and bits > 8:
        cause = f"it has {bits} bits and declares no tone curve, as log video does, whose widths would be wrong"
        raise InputError(path, f"{cause}. Convert log to BT.709, or give --curve gamma if it is an ordinary picture")
    return LINEAR if curve == "linear" else UNSPECIFIED


def check_makers_log(path: Path) -> None:
    """Cameras leave the transfer of log video unspecified. Some name it in an MP4 box that FFmpeg does not read."""
    with path.open("rb") as file:  # the boxes lie before or after the frames
        ends = file.read(_HEADER_BYTES)
        file.seek(max(len(ends), path.stat().st_size - _HEADER_BYTES))
        ends += file.read()
    for name, mark in _MAKERS_LOGS.items():
        if mark.search(ends):
            raise InputError(path, _REFUSAL.format(name))
