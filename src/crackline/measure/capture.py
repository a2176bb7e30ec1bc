"""Whether a photo could have shown a crack: its blur, its exposure and its tilt."""

from math import ceil

import cv2
import numpy as np

from crackline.geometry import Floats, median
from crackline.io.colour import LUMINANCE, to_linear
from crackline.io.photos import Photo
from crackline.measure.widths import RESOLVED_BLURS
from crackline.results import Capture, ScaleRecord

_PATCH_PX, _PATCHES_A_SIDE = 192, 4
_FINE_PX, _COARSE_PX = 1.0, 2.2
_SHARPEST_PX, _BLURRIEST_PX = 0.5, 8.0
_PLAINLY_BLURRED_PX = 3.0  # under this, a half-size reading may be of a smooth surface in focus
_FAINTEST_CONTRAST, _TYPICAL_DARKNESS = 0.2, 0.85


def check_capture(photo: Photo, scale: ScaleRecord | None) -> Capture:
    patches = _patches(photo)
    blur_px = _photo_blur_px(patches)
    texture = float(np.median([_texture(patch) for patch in patches]))
    # A slot under the blur reaches darkness x width / (sqrt(2 pi) x blur) of the surface's light.
    sampled_blur_px = np.hypot(blur_px, 0.4)  # reading between pixels adds this much
    visible_px = max(_FAINTEST_CONTRAST, 2 * texture) * np.sqrt(2 * np.pi) * sampled_blur_px / _TYPICAL_DARKNESS
    resolved_px = max(visible_px, RESOLVED_BLURS * sampled_blur_px)
    step = max(1, round(np.sqrt(np.prod(photo.size)) / 400))
    sampled = photo.rgb[::step, ::step].reshape(-1, 3)
    if photo.surface is not None and photo.surface[::step, ::step].any():
        sampled = sampled[photo.surface[::step, ::step].ravel()]
    red, green, blue = sampled.T
    return Capture(
        blur_px=round(blur_px, 2),
        clipped_dark_share=round(float(np.mean((red <= 8) & (green <= 8) & (blue <= 8))), 3),
        clipped_bright_share=round(float(np.mean((red >= 250) & (green >= 250) & (blue >= 250))), 3),
        finest_visible_px=round(visible_px, 2),
        finest_visible_mm=round(visible_px * scale.mm_per_px, 4) if scale else None,
        finest_resolved_px=round(resolved_px, 2),
        finest_resolved_mm=round(resolved_px * scale.mm_per_px, 4) if scale else None,
    )


def _patches(photo: Photo) -> list[Floats]:
    """Luminance of patches spread over the photo, those wholly on the surface if there are any."""
    xs, ys = (
        np.unique(np.linspace(0, max(0, side - _PATCH_PX), min(_PATCHES_A_SIDE, 1 + side // _PATCH_PX)).astype(int))
        for side in photo.size
    )
    windows = [(slice(y, y + _PATCH_PX), slice(x, x + _PATCH_PX)) for y in ys for x in xs]
    whole = [window for window in windows if photo.surface is None or photo.surface[window].all()]
    return [to_linear(photo.rgb[window]) @ LUMINANCE for window in whole or windows]


def _photo_blur_px(patches: list[Floats]) -> float:
    """In a badly blurred photo the sensor's noise is the sharpest thing. At half size, the surface outweighs it."""
    halves = [cv2.blur(patch, (2, 2))[::2, ::2] for patch in patches]
    whole_px, halved_px = (float(np.percentile(list(map(_blur_px, each)), 25)) for each in (patches, halves))
    return max(whole_px, 2 * halved_px) if 2 * halved_px > _PLAINLY_BLURRED_PX else whole_px


def _blur_px(patch: Floats) -> float:
    """From how much the strongest slopes drop under more blur: a sharp one drops a lot, a blurred one hardly."""
    fine, coarse = (cv2.GaussianBlur(patch, (0, 0), sigma) for sigma in (_FINE_PX, _COARSE_PX))
    slopes = [
        cv2.magnitude(cv2.Sobel(light, -1, 1, 0, ksize=1), cv2.Sobel(light, -1, 0, 1, ksize=1))
        for light in (fine, coarse)
    ]
    peaks = [cv2.dilate(slope, np.ones((5, 5), np.uint8)) for slope in slopes]
    rank = ceil(0.99 * (patch.size - 1))
    strongest = slopes[1] >= np.partition(slopes[1], rank, axis=None)[rank]
    # Slopes fall as 1 / blur at an edge and as its square at a thin line; concrete has both.
    ratio = (median(peaks[0][strongest] / np.maximum(peaks[1][strongest], 1e-6)) + 1e-6) ** (2 / 1.5)
    variance = (_COARSE_PX**2 - ratio * _FINE_PX**2) / max(ratio - 1, 1e-3) - 1 / 3  # the last is the difference's own
    return float(np.sqrt(np.clip(variance, _SHARPEST_PX**2, _BLURRIEST_PX**2)))


def _texture(patch: Floats) -> float:
    return 1.48 * float(median(np.abs(patch / (cv2.blur(patch, (9, 9)) + 1e-3) - 1)))
