"""The area network's training pictures: real photos, varied, with patches moved between them or rendered."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.errors import UsageError
from crackline.geometry import Floats, Pixels, heading
from crackline.io.colour import to_linear
from crackline.io.folders import files_below
from crackline.io.labels.areas import read_area_labels
from crackline.io.photos import read_photo
from crackline.synth.lookalikes.built import border, cable, cast_shadow, fin, fitting, formwork, joint, pits
from crackline.synth.lookalikes.drawing import blurred, crossing_line, one_side
from crackline.synth.lookalikes.gauges import ruler
from crackline.synth.lookalikes.marks import chalk, flaking, graffiti, paintwork
from crackline.synth.lookalikes.plants import twig, twig_shadow
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.patches import PATCHES
from crackline.synth.surfaces import add_lichen, add_relief, clutter, paint
from crackline.train.areas.recipe import AreaRecipe, AreaSet
from crackline.train.crops import rephotograph
from crackline.train.labelled_sets import OnWarning, source_groups, split_by_source

_LOOK_ALIKES = (
    *(paintwork, flaking) * 5,
    *(cast_shadow, add_relief) * 3,
    *(border, cable, chalk, fin, fitting, formwork, graffiti, joint, pits, ruler, twig, twig_shadow, add_lichen),
)
_KEPT_SIDES = 2  # a photo is held at no more than this many times what the network sees

_EDGE_PX, _EDGE_WEIGHT = 9, 8  # people's polygons are generous, so only rendered patches can teach where an edge lies

Example = tuple[Pixels, Pixels]
"""A picture and its labels."""


@dataclass(frozen=True)
class AreaSplit:
    entry: AreaSet
    training: list[Example]
    validation: list[Example]


def load_areas(entry: AreaSet, recipe: AreaRecipe, on_warning: OnWarning = lambda _: None) -> AreaSplit:
    def shrunk(rgb: Pixels, labels: Pixels) -> Example:
        zoom = min(1, _KEPT_SIDES * recipe.side_px / min(labels.shape))
        rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        return rgb, cv2.resize(labels, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    if entry.labels == "none":
        if not (files := list(files_below(entry.folder))):
            raise UsageError(f"{entry.folder}: no pictures here")
        examples = [shrunk(photo.rgb, np.zeros(photo.size[::-1], np.uint8)) for photo in map(read_photo, files)]
        sources = [file.name for file in files]
    else:
        labelled = read_area_labels(entry.folder, recipe.kinds)
        for warning in labelled.warnings:
            on_warning(warning)
        examples = [shrunk(photo.rgb, labels) for photo, labels in map(labelled.load, labelled.pictures)]
        sources = source_groups(labelled.pictures)
    return AreaSplit(entry, *split_by_source(examples, sources, recipe.validation_share))


class AreaBatches:
    """Batch number n depends on the seed and n alone."""

    def __init__(self, sets: Sequence[AreaSplit], recipe: AreaRecipe) -> None:
        self.sets, self.recipe = sets, recipe
        self.shares = np.array([split.entry.share for split in sets]) / sum(split.entry.share for split in sets)
        examples = [example for split in sets for example in split.training]
        self.showing = {
            label: [example for example in examples if (example[1] == label).any()]
            for label in range(1, len(recipe.kinds) + 1)
        }
        if unseen := [recipe.kinds[label - 1] for label, found in self.showing.items() if not found]:
            raise UsageError(f"no training picture shows {', '.join(unseen)}. Name the kinds that do with --class")
        self.rendered = {label: PATCHES[kind] for label, kind in enumerate(recipe.kinds, 1) if kind in PATCHES}

    def __getitem__(self, step: int) -> tuple[Pixels, Pixels, Pixels]:
        """(n, side, side, 3) pictures, their (n, side, side) labels, and how much each label counts."""
        rng = np.random.default_rng([self.recipe.seed, step])
        pictures, labels, weights = zip(*(self._crop(rng) for _ in range(self.recipe.batch)), strict=True)
        return np.stack(pictures), np.stack(labels), np.stack(weights)

    def _crop(self, rng: Rng) -> tuple[Pixels, Pixels, Pixels]:
        side = self.recipe.side_px
        weights = np.ones((side, side), np.uint8)
        if rng.random() < 0.02:
            return rephotograph(rng, clutter(rng, (side, side))), np.zeros_like(weights), weights
        if rng.random() < 0.2:  # or a rare kind would hardly be seen
            light, labels = self._view(rng, self.showing[int(rng.choice(list(self.showing)))])
        else:
            light, labels = self._view(rng, self.sets[rng.choice(len(self.sets), p=self.shares)].training)
        if rng.random() < 0.18:
            self._abut(rng, light, labels)
        if rng.random() < 0.15:
            self._transplant(rng, light, labels)
        elif self.rendered and rng.random() < 0.25:
            label = int(rng.choice(list(self.rendered)))
            is_patch = self.rendered[label](rng, light) > 0.5
            edge = cv2.morphologyEx(is_patch.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((_EDGE_PX,) * 2, np.uint8))
            weights[(edge > 0) & (labels == 0)] = _EDGE_WEIGHT
            labels[is_patch] = label
        while rng.random() < (0.25 if labels.any() else 0.5):
            if (hidden := _LOOK_ALIKES[rng.integers(len(_LOOK_ALIKES))](rng, light)) is not None:
                labels[hidden > 0.5] = 0
        return rephotograph(rng, light), labels, weights

    def _view(self, rng: Rng, examples: Sequence[Example]) -> tuple[Floats, Pixels]:
        """Most or all of a photo, turned, mirrored and squeezed, in linear light."""
        (rgb, labels), side = examples[int(rng.integers(len(examples)))], self.recipe.side_px
        zoom = log_uniform(rng, 0.75, 2) if rng.random() < 0.75 else 1
        size = (side * zoom * np.exp(rng.normal(0, 0.12) * np.array([1, -1]))).round().astype(int)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if size.max() < max(labels.shape) else cv2.INTER_CUBIC)
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        angle = 90 * rng.choice([0, 0, 0, 0, 0, 1, 2, 3]) + rng.choice([0, rng.normal(0, 15)])
        turn = np.array([heading(angle) * rng.choice([-1, 1]), heading(angle - 90)])
        middle = (size / 2 + rng.uniform(-1, 1, 2) * (np.abs(size - side) / 2 + side / 20)).round()
        warp = np.column_stack([turn, side // 2 - turn @ middle])
        rgb, labels = (
            cv2.warpAffine(plane, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
            for plane, flags in ((rgb, cv2.INTER_LINEAR), (labels, cv2.INTER_NEAREST))
        )
        return to_linear(rgb), labels

    def _abut(self, rng: Rng, light: Floats, labels: Pixels) -> None:
        """Another member, often darker or browner. In a tunnel's photos, nearly all that is both is leakage."""
        other, its_labels = self._view(rng, self.sets[int(rng.integers(len(self.sets)))].training)
        size, brown = (self.recipe.side_px,) * 2, rng.uniform(0, 0.4)
        if rng.random() < 0.2:  # what lies past the wall's end
            other, its_labels = clutter(rng, size), np.zeros_like(labels)
        elif rng.random() < 0.4 and not its_labels.any():
            add_relief(rng, other)
        share = blurred(one_side(crossing_line(rng, size), size), rng.uniform(0.5, 2))
        paint(light, share, other * log_uniform(rng, 0.1, 1) * np.array([1 + brown, 1, 1 - brown]))
        labels[share > 0.5] = its_labels[share > 0.5]

    def _transplant(self, rng: Rng, light: Floats, labels: Pixels) -> None:
        """A real patch from another photo with some of its surroundings, in this wall's colour."""
        label = int(rng.choice(list(self.showing)))
        donor, donors_labels = self._view(rng, self.showing[label])
        is_patch, is_wall = donors_labels == label, donors_labels == 0
        if is_patch.any() and is_wall.mean() > 0.5:
            share = np.clip(2.5 * blurred(is_patch.astype(np.float32), rng.uniform(1.5, 8)), 0, 1)
            levels = [np.median(each[::4, ::4], axis=(0, 1)) + 0.004 for each in (light, donor)]
            paint(light, share, donor * levels[0] / levels[1])
            labels[share > 0.5] = donors_labels[share > 0.5]
