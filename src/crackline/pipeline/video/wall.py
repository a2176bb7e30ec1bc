"""A video's cracks, each counted once: found on the stitched wall, and measured in the frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import cv2
import numpy as np

from crackline.find.protocol import Finder, Found
from crackline.geometry import Mask, Pixels
from crackline.io.photos import Photo
from crackline.measure import assemble, measure
from crackline.measure.capture import check_capture
from crackline.notices import NewStretch, SoftSpells
from crackline.options import Tone
from crackline.papers.stereo.measures import measure_as_paper
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.photo import Measures
from crackline.pipeline.stereo import without_targets
from crackline.pipeline.video.annotate import annotate
from crackline.pipeline.video.footage import Footage
from crackline.pipeline.video.fuse import fuse_widths
from crackline.pipeline.video.keyframes import Reading
from crackline.pipeline.video.register import Stretch
from crackline.pipeline.video.stitch import Sheet, Sight, stitch
from crackline.results import Crack, InputResult, ScaleRecord
from crackline.scale.plane import PlaneScale, uniform
from crackline.trace import Network, trace

_MOST_OFF_SURFACE = 0.2
_UNSCALED = "they lie off the main surface, or too far from any frame that has a scale"
_SOFT = 0.6  # of the sharpest keyframes' detail


@dataclass(frozen=True)
class Means:
    """What a video's cracks are found and measured with."""

    finder: Finder
    measures: Measures = "image"
    has_crack: Callable[[Photo], bool] | None = None
    surface: Mask | None = None
    """False where every frame is to be ignored, as under burnt-in text."""
    tone: Tone = "camera"


def inspect_wall(
    source: str, footage: Footage, reading: Reading, stretches: Sequence[Stretch], scale_source: str, means: Means
) -> Inspected:
    sheet = stitch(stretches, means.surface)
    photo = without_targets(Photo(sheet.rgb, sheet.seen, tone=means.tone))
    found = _find_screened(photo, sheet, means.finder, means.has_crack) if means.has_crack else means.finder.find(photo)
    cracks = tuple(
        _crack(number, network, photo, found, sheet, means.measures)
        for number, network in enumerate(trace(found.mask), 1)
    )
    record = _record(sheet, scale_source)
    typical = sorted(sheet.views, key=lambda view: view.keyframe.sharpness)[len(sheet.views) // 2]
    in_frame = record and record.model_copy(update={"mm_per_px": record.mm_per_px * typical.pitch})
    capture = check_capture(Photo(typical.keyframe.rgb(), means.surface), in_frame)
    stopped = reading.stopped
    if sheet.left_out_from_s is not None:
        stopped = f"only the first {sheet.left_out_from_s:.0f} s fit in one stitched picture: split the video"
    result = InputResult(
        source=source,
        kind="video",
        status="partial" if stopped else "ok",
        message=stopped,
        notices=(*_breaks(stretches), *_soft_spells(reading)),
        size_px=photo.size,
        scale=record,
        capture=capture,
        threshold=found.threshold,
        cracks=cracks,
    )
    return Inspected(result, sheet.rgb, found.mask, partial(annotate, footage, reading.steps, sheet.views, cracks))


def _find_screened(photo: Photo, sheet: Sheet, finder: Finder, has_crack: Callable[[Photo], bool]) -> Found:
    """The finder sees only the parts of the wall whose keyframes pass the screen."""
    wanted = np.zeros(sheet.seen.shape, np.uint8)
    for view in sheet.views:
        if has_crack(Photo(view.keyframe.rgb())):
            (left, top), (right, bottom) = view.bounds.clip(0).astype(int)
            wanted[top : bottom + 1, left : right + 1] = 1
    mask: Mask = np.zeros(wanted.shape, bool)
    probability: Pixels = np.zeros_like(wanted)
    for outline in cv2.findContours(wanted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        window = slice(y, y + height), slice(x, x + width)
        part = finder.find(
            Photo(photo.rgb[window].copy(), None if photo.surface is None else photo.surface[window].copy())
        )
        mask[window] |= part.mask
        probability[window] = 255 * part.mask if part.probability is None else part.probability
    return Found(mask, probability)


def _crack(number: int, network: Network, photo: Photo, found: Found, sheet: Sheet, measures: Measures) -> Crack:
    points = np.vstack([line.points[::8] for line in network])
    sights = sheet.views_of(points)
    merits = np.array([merit for _, _, merit in sights] + [np.full(len(points), 1e-12)])
    best = merits.argmax(axis=0)
    scale = _scale(sheet, sights, best)
    if measures == "image":
        (crack,) = measure(photo, [network], None, found.probability)
        crack = assemble(number, fuse_widths(sheet, crack.branches, photo.tone), scale, confidence=crack.confidence)
    else:
        (crack,) = measure_as_paper(found.mask, [network], scale, measures)
    widest = np.linalg.norm(points - (crack.max_width_at_px or points.mean(axis=0)), axis=1).argmin()
    time_s = round(sights[merits[:-1, widest].argmax()][0].keyframe.time_s, 2) if sights else None
    cause = _UNSCALED if sheet.mm_per_px and crack.length_mm is None else ""
    return crack.model_copy(update={"crack_id": number, "time_s": time_s, "no_scale_cause": cause})


def _scale(sheet: Sheet, sights: Sequence[Sight], best: np.ndarray) -> PlaneScale | None:
    """The sheet's, as uncertain as the worst of the views that show the crack best."""
    shown = [(view, there[best == index]) for index, (view, there, _) in enumerate(sights) if (best == index).any()]
    if not (sheet.mm_per_px and shown):
        return None
    sd = max(float(view.chart.relative_sd(there).max()) for view, there in shown)
    off_surface = np.concatenate([view.off_surface(there) for view, there in shown])
    if not np.isfinite(sd) or off_surface.mean() > _MOST_OFF_SURFACE:
        return None
    return uniform((sheet.mm_per_px, sheet.mm_per_px), "stitched", sd)


def _record(sheet: Sheet, source: str) -> ScaleRecord | None:
    """It carries a homography, by which any later line is measured, only if the scale holds all over the sheet."""
    if sheet.mm_per_px is None:
        return None
    sds = np.array([view.chart.relative_sd(np.array([view.keyframe.size]) / 2)[0] for view in sheet.views])
    record = uniform(
        (sheet.mm_per_px, sheet.mm_per_px), source, round(float(np.median(sds[np.isfinite(sds)])), 5)
    ).record
    elsewhere = max((v.keyframe.elsewhere.mean() for v in sheet.views if v.keyframe.elsewhere is not None), default=0)
    return record if np.isfinite(sds).all() and elsewhere < 0.05 else record.model_copy(update={"homography": None})


def _soft_spells(reading: Reading) -> list[SoftSpells]:
    """Where even the sharpest frames are blurred, "no crack" says little."""
    least = _SOFT * np.percentile([key.sharpness for key in reading.keyframes], 90)
    runs = [list(keys) for is_soft, keys in groupby(reading.keyframes, lambda key: key.sharpness < least) if is_soft]
    spells_s = [(run[0].time_s, run[-1].time_s) for run in runs if len(run) > 1]
    return [SoftSpells(spells_s=spells_s)] if spells_s else []


def _breaks(stretches: Sequence[Stretch]) -> list[NewStretch]:
    return [
        NewStretch(times_s=[each.views[0].keyframe.time_s for each in stretches if each.why_new == cause], cause=cause)
        for cause in dict.fromkeys(stretch.why_new for stretch in stretches if stretch.why_new)
    ]
