"""What a camera does to the light that reaches it."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels
from crackline.io.colour import encode, quantise
from crackline.options import Tone
from crackline.synth.noise import Rng, blobs


def smeared(light: Floats, travel_px: Floats) -> Floats:
    """Motion blur: the mean of the picture as it moves by (x, y)."""
    reach = int(np.abs(travel_px).max() / 2) + 2
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    x, y = (reach + np.linspace(-travel_px / 2, travel_px / 2, 8 * reach)).round().astype(int).T
    np.add.at(kernel, (y, x), 1 / len(x))
    return cv2.filter2D(light, -1, kernel)


@dataclass(frozen=True)
class Camera:
    blur_px: float = 0.7
    """Standard deviation of the lens blur."""
    noise: float = 0.008
    """Standard deviation of the sensor noise, as a share of the full range."""
    uneven_light: float = 0.0
    """Relative strength of broad changes in the lighting."""
    sharpening: float = 0.0
    """Amount of unsharp masking; phones apply about 0.5 to 1."""
    tone_curve: float = 0.0
    """0 is plain sRGB, 1 a strong S-curve."""
    jpeg_quality: int | None = None
    skirt: float = 0.0
    """The share of the light that the lens spreads three times as far."""
    smear_px: tuple[float, float] = (0.0, 0.0)
    """How far the camera moves during the exposure."""
    contrast: float = 1.0
    """The slope of the camera's curve in the mid-tones, over that of sRGB."""
    softening_px: float = 0.0
    """A blur of the finished grey levels, as by noise reduction or resizing."""
    sharpening_px: float = 1.2
    overshoot: float = 1.0
    """How much of sharpening's bright halo is kept. Cameras hold it back."""

    @property
    def tone(self) -> Tone:
        return "srgb" if self.contrast == 1 and not self.tone_curve else "camera"

    def photograph(self, rng: Rng, light: Floats) -> Pixels:
        """The 8-bit RGB picture of a scene given in linear light."""
        height, width = light.shape[:2]
        if self.uneven_light:
            light = light * np.exp(self.uneven_light * blobs(rng, (width, height), max(width, height) / 1.5))[..., None]
        if self.blur_px:
            light = cv2.GaussianBlur(light, (0, 0), self.blur_px)
        if self.skirt:
            light = light + self.skirt * (cv2.GaussianBlur(light, (0, 0), 3 * max(self.blur_px, 0.6)) - light)
        if any(self.smear_px):
            light = smeared(light, np.array(self.smear_px))
        picture = encode(light)
        if self.contrast != 1:
            raised = picture**self.contrast
            picture = raised / (raised + np.maximum(1 - picture, 0) ** self.contrast)
        if self.noise:
            picture += self.noise * rng.standard_normal((height, width, 1), np.float32)
        if self.tone_curve:
            picture += self.tone_curve * picture * (1 - picture) * (2 * picture - 1)
        if self.softening_px:
            picture = cv2.GaussianBlur(picture, (0, 0), self.softening_px)
        if self.sharpening:
            detail = picture - cv2.GaussianBlur(picture, (0, 0), self.sharpening_px)
            picture += self.sharpening * np.minimum(detail, self.overshoot * detail)
        pixels = quantise(picture)
        if self.jpeg_quality:
            _, stream = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
            pixels = np.asarray(cv2.imdecode(stream, cv2.IMREAD_COLOR_RGB))
        return pixels
