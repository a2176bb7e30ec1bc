"""Settings made ready for a set of inputs: the finder loaded, the masks and table rows matched."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from crackline.errors import InputError, TooComplexError, UsageError
from crackline.find.given import GivenMask
from crackline.find.protocol import Finder
from crackline.find.unet import UNetFinder
from crackline.geometry import Mask
from crackline.io.inputs import Input, content_digest
from crackline.io.lens import read_lens
from crackline.io.masks import MaskSource, read_ignored, read_mask
from crackline.io.photos import Photo, read_photo
from crackline.io.video import is_video
from crackline.measure.reader import width_reader
from crackline.models.runtime import on_device
from crackline.notices import NoChainage
from crackline.options import (
    InspectOptions,
    ReportOptions,
    RunOptions,
    ScaleChoice,
    changed,
    checked,
    declarations,
    files_in,
    reference_points,
    scales_in,
)
from crackline.papers.tunnel.finder import ThresholdFinder, with_no_box_warning
from crackline.pipeline.binocular import Binocular
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.photo import inspect_photo, scale_photo
from crackline.scale.lining import placed
from crackline.scale.table import PhotoFacts, read_photo_table


def make_finder(settings: InspectOptions) -> Finder:
    if settings["method"] == "threshold":
        return ThresholdFinder(settings["detector"], settings["threshold_model"], settings["threshold_region"])
    return UNetFinder(settings["model"])


class Inspector:
    """Raises UsageError at once for settings that no input could be inspected under."""

    def __init__(self, settings: InspectOptions, sources: Sequence[str]) -> None:
        self.settings = settings
        files = files_in(settings)
        self.masks = MaskSource(files["masks"], sources) if "masks" in files else None
        self.ignored = MaskSource(files["ignore"], sources) if "ignore" in files else None
        self.lens = read_lens(files["lens"]) if "lens" in files else None
        self.facts, self.notices = read_photo_table(files["scales"], sources) if "scales" in files else ({}, [])
        given = ["stereo"] if files_in(settings).get("stereo") else scales_in(settings)
        if given and any(scales_in(facts.scale) for facts in self.facts.values()):
            raise UsageError(f"the scale is given twice, as {given[0]} and in {files['scales']}")
        if len(sources) > 1 and len(reference_points(settings)):
            raise UsageError(
                f"{scales_in(settings)[0]} belongs to one photo. For several, give each its own in a --scales table"
            )
        if len(sources) > 1 and "masks" in files and files["masks"].is_file():
            raise UsageError(f"{files['masks']} is one mask for {len(sources)} photos. Give a folder of masks")
        if len(sources) > 1 and settings["start_chainage_m"] is not None:
            raise UsageError(
                "start_chainage_m belongs to one picture. For several, give each its own in a --scales table"
            )
        unplaced = [source for source in sources if self.facts.get(source, PhotoFacts()).chainage_m is None]
        if settings["tunnel_radius_m"] and len(sources) > 1 and unplaced:
            self.notices.append(NoChainage(count=len(unplaced), example=unplaced[0]))
        with on_device(settings["device"]):
            self.finder = make_finder(settings)
            self.binocular = Binocular(settings, self.finder)
        self.finder_name = GivenMask.name if self.masks else self.finder.name

    def recipe(self, source: str) -> str:
        """A digest of everything but the input itself that its result depends on."""
        masks = [self.masks.find(source)] if self.masks else []
        masks += [self.ignored.find(source)] if self.ignored and source in self.ignored else []
        # What a file holds matters to a result, not where it lies.
        apart = {"seconds", *files_in(self.settings)}
        chosen = [pair for pair in changed(self.settings, ReportOptions, RunOptions).items() if pair[0] not in apart]
        parts = (
            version("crackline"),
            self.finder_name,
            width_reader().name,
            chosen,
            self.lens,
            self.binocular.recipe,
            self.facts.get(source),
            content_digest(*masks),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def inspect(self, item: Input) -> Inspected:
        """Raises InputError if this input cannot be inspected."""
        source = item.source
        if not (files_in(self.settings).get("stereo") or is_video(item.files[0])):
            return self.inspect_photo(read_photo(item.files[0]), source)
        facts = self.facts.get(source, PhotoFacts())
        masks = self.masks.find(source) if self.masks else None
        ignored = self.ignored.find(source) if self.ignored and source in self.ignored else None
        return _located(
            self.binocular.inspect(item, self.scale_choice(facts), self.lens, masks, ignored), facts, self.settings
        )

    def inspect_photo(self, photo: Photo, source: str, mask: Mask | None = None) -> Inspected:
        if self.masks:
            mask = read_mask(self.masks.find(source), photo.size)
        if self.ignored and source in self.ignored:
            surface = ~read_ignored(self.ignored.find(source), photo.size)
            photo = replace(photo, surface=surface if photo.surface is None else surface & photo.surface)
        facts = self.facts.get(source, PhotoFacts())
        photo, scale = scale_photo(replace(photo, tone=self.settings["tone"]), self.scale_choice(facts), self.lens)
        finder = self.finder if mask is None else GivenMask(mask)
        try:
            inspected = inspect_photo(photo, source, finder, scale, self.settings["measures"])
        except TooComplexError as error:
            raise InputError(source, str(error)) from error
        return _located(inspected, facts, self.settings)

    def scale_choice(self, facts: PhotoFacts) -> ScaleChoice:
        row = {name: value for name, value in facts.scale.items() if value is not None}
        return checked(ScaleChoice, {name: self.settings.get(name) for name in declarations(ScaleChoice)} | row)


def _located(inspected: Inspected, facts: PhotoFacts, settings: InspectOptions) -> Inspected:
    located = inspected.result.model_copy(update={"element": facts.element, "chainage_m": facts.chainage_m})
    if settings["method"] == "threshold" and not files_in(settings).get("masks"):
        located = with_no_box_warning(located)
    return replace(inspected, result=placed(located, settings))
