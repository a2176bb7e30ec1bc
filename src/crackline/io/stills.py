"""The curves that pictures declare by a number or a table, beside or in place of an ICC profile."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from crackline.geometry import Pixels
from crackline.io import transfer as curves
from crackline.io.colour import to_srgb
from crackline.io.samples import Stored

_CICP = b"\0\0\0\4cICP"  # a PNG chunk that Pillow drops: primaries, transfer, matrix and range, a byte each
_PNG_HEAD_BYTES = 1 << 20


def with_declared_curve(path: Path, image: Image.Image, stored: Stored) -> Stored:
    transfer = _transfer(path, image)
    is_finished = image.format in ("AVIF", "HEIF")  # such pictures are sRGB unless they say otherwise
    return replace(
        stored,
        curve=_curve(path, image, transfer, stored.samples),
        declares_curve=transfer not in curves.UNDECLARED or is_finished or bool({"gamma", "srgb"} & set(image.info)),
        is_absolute=transfer == curves.PQ,
    )


def tagged_curve(tags: Mapping[int, Any]) -> Pixels | None:
    """By TIFF 6.0's TransferFunction, which has the light of each code, or by the Gamma of Exif 2.3."""
    signal, table = np.linspace(0, 1, 65536), np.asarray(tags.get(Tag.TransferFunction, ()))
    if table.dtype.kind in "iu" and table.size > 1 and table.max() > 0:
        light = np.array_split(table.ravel(), 1 if table.size % 3 else 3)[0] / table.max()
        return to_srgb(np.interp(signal, np.linspace(0, 1, len(light)), light))[:, None]
    gamma = tags.get(Tag.Gamma)
    if isinstance(gamma, Real) and 0.2 < float(gamma) < 5:
        exponent = max(float(gamma), 1 / float(gamma))  # writers differ on which way round it goes
        return to_srgb(signal**exponent)[:, None] if abs(exponent - 2.2) > 0.1 else None
    return None


def _curve(path: Path, image: Image.Image, transfer: int, samples: np.ndarray) -> Pixels | None:
    """As `icc.curve_of` gives one. None where the picture is sRGB, or its profile is to be used."""
    has_profile = bool(image.info.get("icc_profile"))
    is_hdr = transfer in (curves.PQ, curves.HLG)  # a profile beside these is for programs that cannot read them
    if has_profile and not is_hdr:
        return None
    if transfer not in curves.AS_STORED:
        curves.check_transfer(path, transfer)
        signal = np.atleast_3d(samples)[::4, ::4, :3] / np.iinfo(samples.dtype).max
        return curves.srgb_table(transfer, 65535, curves.white_light(transfer, signal) if is_hdr else 1.0)
    gamma = image.info.get("gamma") if transfer == curves.UNSPECIFIED and "srgb" not in image.info else None
    if gamma and abs(gamma - 1 / 2.2) > 0.02:  # writers put 1 / 2.2 for sRGB
        return to_srgb(np.linspace(0, 1, 65536) ** (1 / gamma))[:, None]
    return None


def _transfer(path: Path, image: Image.Image) -> int:
    if image.format == "AVIF":  # Pillow does not pass it on
        import av

        try:
            with av.open(f"file:{path}", format="mov", metadata_errors="replace") as container:
                return container.streams.video[0].codec_context.color_trc
        except (av.FFmpegError, IndexError) as error:
            raise ValueError("its header does not give its tone curve. Export it again as a JPEG or PNG") from error
    if image.format == "PNG":
        with path.open("rb") as file:
            numbers = file.read(_PNG_HEAD_BYTES).partition(b"IDAT")[0].partition(_CICP)[2]
        return numbers[1] if len(numbers) >= 4 else curves.UNSPECIFIED
    return int((image.info.get("nclx_profile") or {}).get("transfer_characteristics", curves.UNSPECIFIED))
