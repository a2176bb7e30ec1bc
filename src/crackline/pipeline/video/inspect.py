"""A video, with two lenses or one, from its files to its cracks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crackline import notices
from crackline.errors import NoScaleError
from crackline.geometry import frame_grid
from crackline.io.lens import lens_for
from crackline.io.photos import Photo
from crackline.io.rigs import WIDEST_SINGLE_FRAME, Eye
from crackline.options import ScaleChoice, reference_points
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.video.chains import Chain, chains_of
from crackline.pipeline.video.footage import Footage
from crackline.pipeline.video.keyframes import Keyframe, read_keyframes
from crackline.pipeline.video.register import MOST_CARRIED_SD, Chart, register
from crackline.pipeline.video.unmerged import inspect_unmerged
from crackline.pipeline.video.views import FlatChart
from crackline.pipeline.video.wall import Means, inspect_wall
from crackline.results import Lens
from crackline.scale.choice import scale_for
from crackline.scale.marker import find_markers
from crackline.scale.stereo.depth import DepthModel

_STEADY_ZOOM = 1.08


def inspect_video(
    source: str,
    footage: Footage,
    means: Means,
    *,
    model: DepthModel = "surface",
    choice: ScaleChoice | None = None,
    lens: Lens | None = None,
    merged: bool = True,
) -> Inspected:
    """Without a rig in `footage`, the scale comes from `choice` and `lens`."""
    with TemporaryDirectory(prefix="crackline-") as folder:
        reading = read_keyframes(footage, Path(folder), model)
        if merged:
            chains = chains_of(reading.keyframes)
            reading.keyframes = sorted((key for chain in chains for key in chain.keys), key=lambda key: key.time_s)
        else:
            chains = [Chain([key]) for key in reading.keyframes]
        scales: _FromDepth | _FromChoice
        if footage.rig:
            scales = _FromDepth(footage.rig.left, reading.keyframes)
        else:
            scales = _FromChoice(choice or ScaleChoice(), lens, chains)
        if merged:
            stretches = register(chains, scales.charts, scales.eye)
            inspected = inspect_wall(source, footage, reading, stretches, scales.source, means)
        else:
            inspected = inspect_unmerged(
                source, reading, means, "plumb-line" if means.measures == "image" else means.measures
            )
    told: list[notices.Notice] = [notices.EyesSwapped()] if footage.swapped else []
    if not footage.rig and footage.eye_size[0] >= WIDEST_SINGLE_FRAME * footage.eye_size[1]:
        told.append(notices.MayBeSideBySide())
    if lag := max((lag.offset_s for lag in footage.lags or []), key=abs, default=0):
        told.append(notices.OutOfStep(frames=abs(lag) * footage.rate))
    if footage.right_longer_s > 0.5:
        told.append(notices.LeftVideoShorter(seconds=footage.right_longer_s))
    for why, count in scales.causes.most_common(3):
        if inspected.result.scale is None:
            told.append(why)
            break
        told.append(notices.UnscaledKeyframes(count=count, keyframes=len(reading.keyframes), **dict(why)))
    return replace(
        inspected, result=inspected.result.model_copy(update={"notices": (*told, *inspected.result.notices)})
    )


class _FromDepth:
    def __init__(self, eye: Eye, keyframes: Sequence[Keyframe]) -> None:
        self.eye: Eye | None = eye
        self.source = next((key.surface.source for key in keyframes if key.surface), "")
        # Causes that differ only in their figures are one cause.
        causes = [key.no_depth for key in keyframes if key.no_depth]
        kinds = [why.cause.translate(dict.fromkeys(map(ord, "0123456789"))) for why in causes]
        self.causes = Counter(causes[kinds.index(kind)] for kind in kinds)

    def charts(self, run: Sequence[Keyframe]) -> list[Chart | None]:
        return [key.surface for key in run]


class _FromChoice:
    """One keyframe of each stretch is given its scale as a photo would be, and tracking carries it to the rest."""

    def __init__(self, choice: ScaleChoice, lens: Lens | None, chains: Sequence[Chain]) -> None:
        self.choice, self.lens = choice, lens
        self.source, self.causes = "", Counter[notices.NoScale]()
        self.first_s = next((chain for chain in chains if len(chain.keys) > 1), chains[0]).keys[0].time_s
        self.keeps_distance = all(chain.zoom_range < _STEADY_ZOOM for chain in chains)
        suits = lens and lens.size_px == chains[0].keys[0].size
        self.eye = Eye(np.array(lens.matrix), np.array(lens.distortion)) if lens and suits else None

    def charts(self, run: Sequence[Keyframe]) -> list[Chart | None]:
        found, causes = {}, []
        for index, key in enumerate(run if self.choice.get("marker_mm") else run[:1]):
            try:
                found[index] = self._chart(key)
            except NoScaleError as error:
                causes.append(notices.NoScale.of(error))
        if not found:
            self.causes[causes[-1]] += len(run)
        best = min(found, key=lambda index: found[index].sd, default=None)
        return [found[index] if index == best else None for index in range(len(run))]

    def _chart(self, key: Keyframe) -> FlatChart:
        if reference_points(self.choice) and key.time_s > 0:
            raise NoScaleError("the scale's points belong to the video's first frame, and tracking from it was lost")
        if (
            (self.choice.get("mm_per_px") or self.choice.get("distance_mm"))
            and key.time_s > self.first_s
            and not self.keeps_distance
        ):
            raise NoScaleError("the camera's distance changes, and tracking from the first frame was lost")
        photo = Photo(key.rgb())
        scale = scale_for(self.choice, photo, find_markers(photo), self.lens and lens_for(photo, self.lens))
        sd = float(np.nan_to_num(scale.relative_sd(frame_grid(key.size, 3, 0.15)), nan=np.inf).max())
        if sd > max(MOST_CARRIED_SD, scale.record.relative_sd):
            raise NoScaleError("the target or rectangle is too small in the frame to scale all of it")
        self.source = scale.record.source
        return FlatChart(self.eye, key.size, np.array(scale.record.homography), sd)
