"""Training crops: real photos, varied, with rendered cracks and look-alikes drawn onto them."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, heading
from crackline.io.colour import to_linear
from crackline.synth.camera import Camera, smeared
from crackline.synth.lookalikes.drawing import blurred, size_of
from crackline.synth.noise import Rng, Size, log_uniform
from crackline.synth.surfaces import add_lichen, add_relief, clutter, concrete
from crackline.train import targets as planes
from crackline.train.drawn import draw_crack, draw_look_alike
from crackline.train.examples import Example, SplitSet
from crackline.train.recipe import Recipe, TrainingSet
from crackline.train.transplant import transplant_crack, transplant_ruled_line

_SMALLEST_SPLIT_PX = 256
_ODDS_OF_RULED_LINE = 0.08


class Batches:
    """Batch number n depends on the seed and n alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, sets: Sequence[SplitSet], recipe: Recipe) -> None:
        self.sets = sets
        self.recipe = recipe
        self.shares = np.array([split.entry.share for split in sets])
        self.cracked = [[example for example in split.training if len(example.crack_spots)] for split in sets]
        self.sound = [split for split in sets if split.entry.labels == "none" and not split.entry.lines]

    def __getitem__(self, step: int) -> tuple[Pixels, Pixels]:
        """A step's fresh crops: (n, side, side, 3) pictures and their (n, 4, side, side) targets, both 0 to 255."""
        rng = np.random.default_rng([self.recipe.seed, step])
        count = -(-self.recipe.batch // self.recipe.reuse)
        pictures, targets = zip(*(self.crop(rng) for _ in range(count)), strict=True)
        return np.stack(pictures), (255 * np.stack(targets) + 0.5).astype(np.uint8)

    def crop(self, rng: Rng) -> tuple[Pixels, Floats]:
        side = self.recipe.crop_px
        if rng.random() < self.recipe.rendered_share:
            targets = planes.blank_targets((side, side))
            if rng.random() < 0.3:
                light, crack_odds, look_alike_odds = clutter(rng, (side, side)), 0.0, 0.2
            else:
                light = concrete(rng, (side, side), mottle=rng.uniform(0, 0.25), grit=log_uniform(rng, 0.005, 0.15))
                crack_odds, look_alike_odds = 0.75, 0.7
        else:
            light, targets = self._real(rng, (side, side))
            crack_odds, look_alike_odds = (0.14, 0.3) if targets[planes.NEAR].any() else (0.5, 0.55)
        if self.recipe.rendered_share:
            if not targets[planes.NEAR].any():  # or a faint crack might be drowned
                self._roughen(rng, light)
            if rng.random() < crack_odds:
                if any(self.cracked) and rng.random() < 0.4:
                    transplant_crack(rng, light, targets, self._donor(rng))
                else:
                    draw_crack(rng, light, targets)
            if any(self.cracked) and rng.random() < _ODDS_OF_RULED_LINE:
                transplant_ruled_line(rng, light, self._donor(rng))
            while rng.random() < look_alike_odds:
                draw_look_alike(rng, light, targets)
                look_alike_odds *= 0.6
        if rng.random() < _odds_of_defocus(targets):
            light = blurred(light, log_uniform(rng, 1.3, 3.5))
        return rephotograph(rng, light), targets

    def _donor(self, rng: Rng) -> Example:
        return _one_of(rng, self.cracked[_index(rng, self.shares * [bool(cracked) for cracked in self.cracked])])

    def _roughen(self, rng: Rng, light: Floats) -> None:
        """Most of the labelled walls are clean and smooth, and old bridges are neither."""
        if self.sound and rng.random() < 0.15:
            split = self.sound[int(rng.integers(len(self.sound)))]
            grain = cut(rng, _one_of(rng, split.training), split.entry, size_of(light), log_uniform(rng, 0.6, 1.5))[0]
            light *= cv2.pow(grain / grain.mean(axis=(0, 1)).clip(min=1e-3), rng.uniform(1, 3)).clip(max=2.5)
        if rng.random() < 0.12:
            add_relief(rng, light)
        if rng.random() < 0.08:
            add_lichen(rng, light)

    def _real(self, rng: Rng, size: Size) -> tuple[Floats, Floats]:
        """Where a photo is much smaller than the crop, several are set side by side."""
        index = _index(rng, self.shares)
        # Where few pictures of a set hold a crack, those few would hardly ever be seen.
        is_cracked = bool(self.cracked[index]) and rng.random() < 0.2
        example = _one_of(rng, self.cracked[index] if is_cracked else self.sets[index].training)
        entry = self.sets[index].entry
        # Resampling softens hairlines, so many crops keep the photo's own pixels.
        zoom = log_uniform(rng, *entry.zoom) if rng.random() < 0.6 else 1.0
        axis = int(size[1] > size[0])
        if size[axis] < max(1.7 * zoom * min(example.mask.shape), _SMALLEST_SPLIT_PX):
            return cut(rng, example, entry, size, zoom)
        first, second = list(size), list(size)
        first[axis] = int(rng.uniform(0.35, 0.65) * size[axis])
        second[axis] -= first[axis]
        lights, targets = zip(
            cut(rng, example, entry, (first[0], first[1]), zoom), self._real(rng, (second[0], second[1])), strict=True
        )
        return np.concatenate(lights, axis=1 - axis), np.concatenate(targets, axis=2 - axis)


def _odds_of_defocus(targets: Floats) -> float:
    """Only a wide crack can still be seen in a photo that is out of focus."""
    near = targets[planes.NEAR]
    if not near.any():
        return 0.05
    return 0.25 * float(cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((8, 8), np.uint8)).sum() > 0.85 * near.sum())


def _index(rng: Rng, shares: Floats) -> int:
    return int(rng.choice(len(shares), p=shares / shares.sum()))


def _one_of(rng: Rng, examples: Sequence[Example]) -> Example:
    return examples[int(rng.integers(len(examples)))]


def cut(rng: Rng, example: Example, entry: TrainingSet, crop_size: Size, zoom: float) -> tuple[Floats, Floats]:
    """A turned, mirrored and zoomed part of a photo in linear light, with its targets."""
    resampled, side = zoom != 1, max(crop_size)
    angle = rng.uniform(0, 360) if resampled and rng.random() < 0.5 else 90 * int(rng.integers(4))
    rgb = example.rgb
    labels = np.dstack([example.mask, example.mask & False if example.doubtful is None else example.doubtful])
    labels = labels.view(np.uint8) * 255
    spots = example.crack_spots if len(example.crack_spots) and rng.random() < 0.75 else example.busy_spots
    centre = spots[rng.integers(len(spots))].astype(float)
    shrink = min(zoom, 1.0)
    if shrink < 1:
        rgb, labels = (
            cv2.resize(plane, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA) for plane in (rgb, labels)
        )
    size = np.array(rgb.shape[1::-1])
    reach = np.minimum(side / 2 / (zoom / shrink), size / 2)
    centre = np.clip(centre * shrink + rng.uniform(-0.85, 0.85, 2) * reach, reach, size - reach).round()
    turn = np.array([heading(angle), heading(angle - 90) * rng.choice([-1, 1])]) * zoom / shrink
    warp = np.column_stack([turn, np.array(crop_size) // 2 - turn @ centre])
    rgb = cv2.warpAffine(
        rgb,
        warp,
        crop_size,
        flags=cv2.INTER_CUBIC if resampled else cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REFLECT,
    )
    labels = cv2.warpAffine(labels, warp, crop_size, borderMode=cv2.BORDER_REFLECT).astype(np.float32) / 255
    targets = planes.blank_targets(rgb.shape, planes.TRUST_IN_BLANKS.get(entry.labels, 1))
    if entry.labels == "tight":
        planes.add_tight(targets, labels[..., 0])
    else:
        planes.add_loose(targets, labels[..., 0] > 0.25)
    targets[planes.NEAR_WEIGHT :, labels[..., 1] > 0.25] = 0
    light = to_linear(rgb)
    # A loose label's crack may be so faint that a moving camera would wipe it out.
    if (entry.labels == "tight" or not labels.any()) and rng.random() < 0.08:
        light = smeared(light, rng.uniform(3, 13) * heading(rng.uniform(0, 180)))
    return light, targets


def rephotograph(rng: Rng, light: Floats) -> Pixels:
    """Another exposure, white balance and camera."""
    mean = float(light.mean()) + 1e-4
    brightest = 1 / (np.percentile(light[::8, ::8], 85) + 1e-3)  # burning the wall out would wipe its hairlines
    contrast = np.exp(rng.normal(0, 0.18))
    exposure = np.clip(np.exp(rng.normal(-0.1, 0.45)), 0, brightest) * np.exp(
        rng.normal(0, rng.choice([0.04, 0.04, 0.2]), 3)
    )
    light = cv2.pow(np.maximum(light, 0) / mean, contrast) * (mean * exposure).astype(np.float32)
    if rng.random() < 0.12:
        light = cv2.cvtColor(cv2.cvtColor(light, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    camera = Camera(
        blur_px=log_uniform(rng, 0.4, 1.6) * (rng.random() < 0.22),
        noise=rng.uniform(0, 0.018) * (rng.random() < 0.3),
        uneven_light=rng.uniform(0, 0.3) * (rng.random() < 0.3),
        softening_px=rng.uniform(0.5, 1.1) * (rng.random() < 0.12),
        sharpening=rng.uniform(0, 1.2) * (rng.random() < 0.2),
        jpeg_quality=int(rng.integers(55, 96)) if rng.random() < 0.5 else None,
    )
    return camera.photograph(rng, light)
