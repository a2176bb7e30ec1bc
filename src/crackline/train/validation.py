"""Scoring a segmenter as it trains, on held-out photos and rendered scenes, with a verdict that is fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch

from crackline.evaluate.scores import Counts, count
from crackline.find.decide import Level, weighed_stretches
from crackline.find.marks import Judge
from crackline.find.protocol import Maps
from crackline.find.pyramid import close_gaps, cracks_in, pyramid
from crackline.geometry import Mask, Pixels
from crackline.models.card import SetScore, Thresholds, stride_px
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.surfaces import concrete
from crackline.train import targets as planes
from crackline.train.crops import rephotograph
from crackline.train.drawn import draw_crack, draw_look_alike
from crackline.train.examples import Example, SplitSet
from crackline.train.recipe import LabelKind, Recipe
from crackline.train.unet import UNet
from crackline.train.verdict import fitted_verdict, judged_stretches

_MAX_IMAGES = 60  # of each set
_RENDERED_SCENES = 150  # most labelled cracks are bold, and a verdict fitted on them alone drops hairlines
_WINDOW_PX = 1024  # of a larger photo, the part round a crack
_FALSE_PX_PER_MP_THAT_HALVES = 2000


@dataclass(frozen=True)
class HeldOut:
    set_name: str
    labels: LabelKind
    rgb: Pixels
    mask: Mask
    counted: Mask


@dataclass(frozen=True)
class Validated:
    thresholds: Thresholds
    loss: float
    miou: float
    score: float
    """The mean over the sets of: centre-line F1 (averaged with pixel F1 where labels are tight), or, for a set with no
    crack, a figure that falls from 1 as false cracks grow."""
    sets: dict[str, SetScore]


def held_out_pictures(sets: Sequence[SplitSet], recipe: Recipe) -> list[HeldOut]:
    """A site's few photos hold few kinds of look-alike, so rendered ones show what training on them has undone."""
    pictures = [
        _window(split, example)
        for split in sets
        for example in split.validation[:: len(split.validation) // (_MAX_IMAGES + 1) + 1]
    ]
    rng = np.random.default_rng(0)
    scenes = min(_RENDERED_SCENES, recipe.steps or _RENDERED_SCENES) * bool(recipe.rendered_share)
    return pictures + [_rendered(rng, recipe.crop_px, is_cracked) for is_cracked in (True, False) * scenes]


def _window(split: SplitSet, example: Example) -> HeldOut:
    spots = example.crack_spots if len(example.crack_spots) else example.busy_spots
    farthest = np.maximum(np.array(example.mask.shape) - _WINDOW_PX, 0)
    corner = np.clip(spots[len(spots) // 2, ::-1] - _WINDOW_PX // 2, 0, farthest)
    window = tuple(slice(start, start + _WINDOW_PX) for start in corner)
    rgb, mask = (np.ascontiguousarray(plane[window]) for plane in (example.rgb, example.mask))
    counted = np.ones_like(mask) if example.doubtful is None else ~example.doubtful[window]
    return HeldOut(split.entry.name, split.entry.labels, rgb, mask, counted)


def _rendered(rng: Rng, side_px: int, is_cracked: bool) -> HeldOut:
    light = concrete(rng, (side_px, side_px), mottle=rng.uniform(0, 0.25), grit=log_uniform(rng, 0.01, 0.12))
    targets = planes.blank_targets(light.shape)
    for draw in (draw_crack, draw_look_alike) if is_cracked else (draw_look_alike,) * 3:
        draw(rng, light, targets)
    mask, name = targets[planes.BODY] > 0.4, "rendered cracks" if is_cracked else "rendered look-alikes"
    return HeldOut(name, "loose", rephotograph(rng, light), mask, np.ones_like(mask))


@torch.no_grad()
def validate(
    network: UNet, judge: Judge | None, pictures: Sequence[HeldOut], thresholds: Thresholds, *, refit: bool
) -> Validated:
    network.eval()
    losses, pyramids = zip(*(_seen(network, picture) for picture in pictures), strict=True)
    if refit:
        judged = [
            judged_stretches(
                *weighed_stretches(levels[0], levels[1].near, thresholds.follow, judge),
                picture.mask,
                planes.TRUST_IN_BLANKS.get(picture.labels, 1),
            )
            for picture, levels in zip(pictures, pyramids, strict=True)
        ]
        thresholds = thresholds.model_copy(update={"verdict": fitted_verdict(np.vstack(judged), thresholds.verdict)})
    pooled: dict[tuple[str, bool], Counts] = {}
    for picture, levels in zip(pictures, pyramids, strict=True):
        key, found = (picture.set_name, picture.labels == "tight"), cracks_in(levels, thresholds, judge).mask
        pooled[key] = pooled.get(key, Counts()) + count(found & picture.counted, picture.mask)
    by_set = {
        name: SetScore(
            f1=round(counts.f1, 4) if is_tight and counts.has_crack else None,
            line_f1=round(counts.line_f1, 4) if counts.has_crack else None,
            false_line_px_per_mp=round(counts.false_line_px_per_mp),
        )
        for (name, is_tight), counts in pooled.items()
    }
    miou, score = sum(pooled.values(), Counts()).miou, fmean(map(_selection_score, by_set.values()))
    return Validated(thresholds, round(fmean(losses), 4), round(miou, 4), round(score, 4), by_set)


def _selection_score(scores: SetScore) -> float:
    if scores.line_f1 is None:
        return 1 / (1 + scores.false_line_px_per_mp / _FALSE_PX_PER_MP_THAT_HALVES)
    return scores.line_f1 if scores.f1 is None else (scores.line_f1 + scores.f1) / 2


def _logits(network: UNet, rgb: Pixels) -> torch.Tensor:
    (height, width), stride = rgb.shape[:2], stride_px(network.preset)
    padded = np.pad(rgb, ((0, -height % stride), (0, -width % stride), (0, 0)), "symmetric")
    batch = torch.from_numpy(padded)[None].to(next(network.parameters()).device).permute(0, 3, 1, 2).float()
    return network.near_and_body(network(batch))[..., :height, :width].cpu()


@torch.no_grad()
def maps_of(network: UNet, rgb: Pixels) -> Maps:
    return _as_maps(_logits(network.eval(), rgb))


def _as_maps(logits: torch.Tensor) -> Maps:
    near, body = (255 * logits[0].sigmoid()).byte().contiguous().numpy()
    return near, body


def _seen(network: UNet, picture: HeldOut) -> tuple[float, list[Level]]:
    """The loss at full size, and the maps at each size."""
    seen: list[torch.Tensor] = []

    def segment(rgb: Pixels) -> Maps:
        seen.append(_logits(network, rgb))
        return _as_maps(seen[-1])

    levels, targets = pyramid(picture.rgb, segment), planes.blank_targets(picture.mask.shape)
    close_gaps(levels[0].near, levels[1])
    levels[0].near[~picture.counted] = 0
    if picture.labels == "tight":
        planes.add_tight(targets, picture.mask.astype(np.float32))
    else:
        planes.add_loose(targets, picture.mask)
    return float(network.loss(seen[0], torch.from_numpy(targets)[None])), levels
