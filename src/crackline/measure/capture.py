"""Whether a photo could have shown a crack: its blur, its exposure and its tilt."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackline.geometry import Floats, median
from crackline.io.colour import LUMINANCE, to_linear
from crackline.io.photos import Photo
from crackline.measure.widths import RESOLVED_BLURS
from crackline.results import Capture, Crack, ScaleRecord

_PATCH_PX, _PATCHES_A_SIDE = 192, 4
_FINE_PX, _COARSE_PX = 1.0, 2.2
_SHARPEST_PX, _BLURRIEST_PX = 0.5, 8.0
_FAINTEST_CONTRAST, _TYPICAL_DARKNESS = 0.2, 0.85
_BLURRED_PX, _CLIPPED_SHARE, _STEEP_DEG, _FINEST_GRADED_MM = 2.0, 0.1, 45.0, 0.1


def check_capture(photo: Photo, scale: ScaleRecord | None) -> Capture:
    patches = _patches(photo)
    blur_px = float(np.percentile([_blur_px(patch) for patch in patches], 25))
    texture = float(np.median([_texture(patch) for patch in patches]))
    # A slot under the blur reaches darkness x width / (sqrt(2 pi) x blur) of the surface's light.
    sampled_blur_px = np.hypot(blur_px, 0.4)  # reading between pixels adds this much
    visible_px = max(_FAINTEST_CONTRAST, 2 * texture) * np.sqrt(2 * np.pi) * sampled_blur_px / _TYPICAL_DARKNESS
    resolved_px = max(visible_px, RESOLVED_BLURS * sampled_blur_px)
    step = max(1, round(np.sqrt(np.prod(photo.size)) / 400))
    sampled = photo.rgb[::step, ::step].reshape(-1, 3)
    if photo.surface is not None and photo.surface[::step, ::step].any():
        sampled = sampled[photo.surface[::step, ::step].ravel()]
    return Capture(
        blur_px=round(blur_px, 2),
        clipped_dark_share=round(float(np.mean(sampled.max(axis=1) <= 8)), 3),
        clipped_bright_share=round(float(np.mean(sampled.min(axis=1) >= 250)), 3),
        finest_visible_px=round(visible_px, 2),
        finest_visible_mm=round(visible_px * scale.mm_per_px, 4) if scale else None,
        finest_resolved_px=round(resolved_px, 2),
        finest_resolved_mm=round(resolved_px * scale.mm_per_px, 4) if scale else None,
    )


def capture_warnings(capture: Capture, scale: ScaleRecord | None) -> list[str]:
    warnings = []
    if capture.blur_px > _BLURRED_PX:
        warnings.append(f"Blurred by about {capture.blur_px:.1f} px. Fine cracks may be missed.")
    for share, shade in ((capture.clipped_dark_share, "black"), (capture.clipped_bright_share, "white")):
        if share > _CLIPPED_SHARE:
            warnings.append(f"{share:.0%} of the picture is clipped to {shade}. Cracks there are missed or misread.")
    if scale and (scale.tilt_deg or 0) > _STEEP_DEG:
        warnings.append(
            f"The surface is tilted by {scale.tilt_deg:.0f}°. A crack's near edge may hide part of its width."
        )
    if (capture.finest_visible_mm or 0) > _FINEST_GRADED_MM:
        warnings.append(f"Cracks under about {capture.finest_visible_mm:.2g} mm may have been too fine to see.")
    return warnings


def width_warnings(cracks: Sequence[Crack], capture: Capture) -> list[str]:
    """Which cracks the picture could not measure, and how much closer one would have to go."""
    unread = [crack for crack in cracks if crack.max_width_px is None]
    bounded = [crack for crack in unread if crack.max_width_high_px]
    warnings = []
    if len(unread) > len(bounded):
        warnings.append(f"No width for {len(unread) - len(bounded)} of the cracks: no plain opening is seen.")
    if bounded:
        warnings.append(f"Only an upper bound on the width of {len(bounded)} of the cracks: no stretch is clear.")
    if unresolved := [*bounded, *(crack for crack in cracks if crack.width_quality == "below resolution")]:
        longest = max(unresolved, key=lambda crack: crack.length_px)
        likely_px = longest.max_width_px or median(np.concatenate([b.widths_px or () for b in longest.branches]))
        times = max(2, round(capture.finest_resolved_px / likely_px))
        warnings.append(f"To see both edges of crack {longest.crack_id}, hold still and go about {times} times closer.")
    return warnings


def _patches(photo: Photo) -> list[Floats]:
    """Luminance of patches spread over the photo, those wholly on the surface if there are any."""
    xs, ys = (
        np.unique(np.linspace(0, max(0, side - _PATCH_PX), min(_PATCHES_A_SIDE, 1 + side // _PATCH_PX)).astype(int))
        for side in photo.size
    )
    windows = [(slice(y, y + _PATCH_PX), slice(x, x + _PATCH_PX)) for y in ys for x in xs]
    whole = [window for window in windows if photo.surface is None or photo.surface[window].all()]
    return [to_linear(photo.rgb[window]) @ LUMINANCE for window in whole or windows]


def _blur_px(patch: Floats) -> float:
    """From how much the strongest slopes drop under more blur: a sharp one drops a lot, a blurred one hardly."""
    fine, coarse = (cv2.GaussianBlur(patch, (0, 0), sigma) for sigma in (_FINE_PX, _COARSE_PX))
    slopes = [
        np.hypot(cv2.Sobel(light, -1, 1, 0, ksize=1), cv2.Sobel(light, -1, 0, 1, ksize=1)) for light in (fine, coarse)
    ]
    peaks = [cv2.dilate(slope, np.ones((5, 5), np.uint8)) for slope in slopes]
    strongest = slopes[1] >= np.percentile(slopes[1], 99)
    # Slopes fall as 1 / blur at an edge and as its square at a thin line; concrete has both.
    ratio = (median(peaks[0][strongest] / np.maximum(peaks[1][strongest], 1e-6)) + 1e-6) ** (2 / 1.5)
    variance = (_COARSE_PX**2 - ratio * _FINE_PX**2) / max(ratio - 1, 1e-3) - 1 / 3  # the last is the difference's own
    return float(np.sqrt(np.clip(variance, _SHARPEST_PX**2, _BLURRIEST_PX**2)))


def _texture(patch: Floats) -> float:
    return 1.48 * float(median(np.abs(patch / (cv2.blur(patch, (9, 9)) + 1e-3) - 1)))
