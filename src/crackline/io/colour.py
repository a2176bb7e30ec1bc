"""sRGB to linear light and back. Areas mix linearly only in linear light."""

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)

_CODES = np.arange(256) / 255
_DECODED = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4).astype(np.float32)


def to_linear(pixels: Pixels) -> Floats:
    """8-bit sRGB as float32 light, 0 to 1."""
    return np.asarray(cv2.LUT(pixels, _DECODED))


def encode(light: Floats) -> Floats:
    """Linear light as unrounded sRGB, 0 to 1."""
    light = np.clip(light, 0, 1).astype(np.float32, copy=False)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def quantise(encoded: Floats) -> Pixels:
    return np.asarray(np.clip(encoded * 255 + 0.5, 0, 255), np.uint8)


def to_srgb(light: Floats) -> Pixels:
    return quantise(encode(light))


def regrade(samples: np.ndarray, table: Pixels) -> Pixels:
    """Look up 8- or 16-bit samples in a table with a row for each value, and one column or one for each channel."""
    return np.asarray(cv2.LUT(samples, table[:, None])).reshape(samples.shape)
