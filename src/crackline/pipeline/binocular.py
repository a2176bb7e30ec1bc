"""Handing each stereo pair and each video to its pipeline."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crackline.errors import InputError, TooComplexError
from crackline.find.given import GivenMask
from crackline.find.protocol import Finder
from crackline.geometry import Mask
from crackline.io.inputs import Input
from crackline.io.masks import read_ignored, read_mask
from crackline.io.pairs import read_eyes
from crackline.io.photos import Photo, read_photo
from crackline.io.rig_formats import read_rigs
from crackline.io.rigs import Size, rig_for
from crackline.io.video import is_video
from crackline.options import (
    InspectOptions,
    ScaleChoice,
)
from crackline.papers.stereo.screen import Screen
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.photo import Measures
from crackline.pipeline.stereo import inspect_pair
from crackline.pipeline.video.footage import Footage
from crackline.pipeline.video.inspect import inspect_video
from crackline.pipeline.video.wall import Means
from crackline.results import Lens
from crackline.scale.stereo.depth import DepthModel


class Binocular:
    """Raises UsageError at once for a rig or a classifier that cannot be read."""

    def __init__(self, settings: InspectOptions, finder: Finder) -> None:
        self.settings, self.finder = settings, finder
        self.rigs = read_rigs(Path(stereo)) if (stereo := settings["stereo"]) else ()
        paper = settings["paper_chain"]
        self.screen = Screen(settings["screen"] or "bundled") if settings["screen"] or paper else None
        self.model: DepthModel = "mean" if paper else settings["depth"]
        self.measures: Measures = "plumb-line" if paper and settings["measures"] == "image" else settings["measures"]

    @property
    def recipe(self) -> str:
        """What its files hold, for telling whether a stored result still stands."""
        return repr(([rig.numbers for rig in self.rigs], self.screen and self.screen.digest))

    def inspect(
        self, item: Input, choice: ScaleChoice, lens: Lens | None, masks: Path | None, ignored: Path | None
    ) -> Inspected:
        """`masks` and `ignored` are this input's own files, the size of one eye or of a side-by-side frame."""
        try:
            if not is_video(item.files[0]):
                return self._pair(item, masks, ignored)
            if masks:
                raise InputError(item.source, "a video's cracks are found on its stitched wall, so it takes no mask")
            footage = Footage.open(item.files, self.rigs)
            surface = ~_one_eye(read_ignored, ignored, footage.eye_size) if ignored else None
            means = Means(
                self.finder, self.measures, self._has_crack if self.screen else None, surface, self.settings["tone"]
            )
            merged = not self.settings["paper_chain"]
            inspected = inspect_video(
                item.source, footage, means, model=self.model, choice=choice, lens=lens, merged=merged
            )
        except TooComplexError as error:
            raise InputError(item.source, str(error)) from error
        return inspected if self.settings["annotate"] else replace(inspected, write_video=None)

    def _pair(self, item: Input, masks: Path | None, ignored: Path | None) -> Inspected:
        (left, right), frame = read_eyes(item.files)
        eyes = replace(left, tone=self.settings["tone"]), replace(right, tone=self.settings["tone"])
        rig, size = rig_for(self.rigs, item.files[0], frame, side_by_side=len(item.files) == 1)
        if ignored:
            kept = ~_one_eye(read_ignored, ignored, size)
            left, right = (replace(eye, surface=kept if eye.surface is None else kept & eye.surface) for eye in eyes)
            eyes = left, right
        finder = GivenMask(_one_eye(read_mask, masks, size)) if masks else self.finder
        return inspect_pair(
            eyes,
            item.source,
            rig,
            finder,
            model=self.model,
            measures=self.measures,
            has_crack=self._has_crack,
            labelled=bool(masks),
        )

    def _has_crack(self, photo: Photo) -> bool:
        return self.screen is None or self.screen.has_crack(photo.rgb)


def _one_eye(read: Callable[[Path, Size], Mask], path: Path, size: Size) -> Mask:
    is_whole_frame = read_photo(path).size == (2 * size[0], size[1])
    return read(path, (2 * size[0], size[1]) if is_whole_frame else size)[:, : size[0]].copy()
