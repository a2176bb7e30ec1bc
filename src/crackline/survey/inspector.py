"""Options made ready for a set of inputs: the models loaded, the masks and table rows matched."""

import hashlib
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import cast

from crackline.errors import UsageError
from crackline.find.given import GivenMask
from crackline.io.inputs import Input, content_digest
from crackline.io.lens import read_lens
from crackline.io.masks import MaskSource
from crackline.io.rig_formats import read_rigs
from crackline.models.runtime import on_device
from crackline.notices import NoChainage
from crackline.options import InspectOptions, ReportOptions, RunOptions, changed, files_in, reference_points, scales_in
from crackline.pipeline import Means
from crackline.scale.table import PhotoFacts, read_photo_table
from crackline.sources import Source
from crackline.sources.scene import Given, Scene
from crackline.store.folder import Entry

MeansFor = Callable[[InspectOptions], Means]
"""A module's own function, so that a worker can be sent it by name."""


class Inspector:
    """Raises UsageError at once for options that no input could be inspected under."""

    def __init__(self, options: InspectOptions, sources: Sequence[str], means_for: MeansFor) -> None:
        self.options, self.sources, self.means_for = options, tuple(sources), means_for
        files = files_in(options)
        self.masks = MaskSource(files["masks"], sources) if "masks" in files else None
        self.ignored = MaskSource(files["ignore"], sources) if "ignore" in files else None
        self.lens = read_lens(files["lens"]) if "lens" in files else None
        self.rigs = read_rigs(files["stereo"]) if "stereo" in files else ()
        self.facts, self.notices = read_photo_table(files["scales"], sources) if "scales" in files else ({}, [])
        scales = ["stereo"] if self.rigs else scales_in(options)
        if scales and any(scales_in(facts.scale) for facts in self.facts.values()):
            raise UsageError(f"the scale is given twice, as {scales[0]} and in {files['scales']}")
        if len(sources) > 1:
            self._check_for_several()
        with on_device(options["device"]):
            self.means = means_for(options)
        self.finder_name = GivenMask.name if self.masks else self.means.finder.name
        self.area_finder_name = self.means.area_finder.name if self.means.area_finder else ""

    def _check_for_several(self) -> None:
        options, each_its_own = self.options, "For several, give each its own in a --scales table"
        if reference_points(options):
            raise UsageError(f"{scales_in(options)[0]} belongs to one photo. {each_its_own}")
        if options["start_chainage_m"] is not None:
            raise UsageError(f"start_chainage_m belongs to one picture. {each_its_own}")
        if self.masks and self.masks.path.is_file():
            raise UsageError(f"{self.masks.path} is one mask for {len(self.sources)} photos. Give a folder of masks")

    def unplaced(self, entries: Sequence[Entry]) -> list[NoChainage]:
        """In a tunnel, of the pictures that have no chainage. A wall has one if any of its photos has."""
        placed = {source for source, facts in self.facts.items() if facts.chainage_m is not None}
        lacking = [e.source for e in entries if not e.wall and placed.isdisjoint(e.photos or [e.source])]
        is_needed = self.options["tunnel_radius_m"] and len(self.sources) > 1 and lacking
        return [NoChainage(count=len(lacking), example=lacking[0])] if is_needed else []

    def given(self, item: Input, scratch: Path = Path()) -> Given:
        """Raises InputError for an input that has no mask, or two."""
        source, facts = item.source, self.facts.get(item.source, PhotoFacts())
        row = {name: value for name, value in facts.scale.items() if value is not None}
        options = cast(InspectOptions, {**self.options, **row})
        masks = self.masks.find(source) if self.masks else None
        ignored = self.ignored.find(source) if self.ignored and source in self.ignored else None
        return Given(source, item.files, options, facts, self.lens, self.rigs, masks, ignored, scratch)

    def source_of(self, item: Input) -> Source:
        return next(source for source in self.means.sources if source.takes(item, self.options))

    def open(self, item: Input, scratch: Path) -> Scene:
        return self.source_of(item).open(self.given(item, scratch))

    def recipe(self, item: Input) -> str:
        """A digest of everything but the input itself that its result depends on."""
        given, screen = self.given(item), self.means.screen
        apart = {"seconds", "merge", *files_in(self.options)}  # what a file holds matters, not where it lies
        parts = (
            version("crackline"),
            self.finder_name,
            self.means.widths_name,
            screen and screen.digest,
            [pair for pair in changed(self.options, ReportOptions, RunOptions).items() if pair[0] not in apart],
            self.lens,
            [rig.numbers for rig in self.rigs],
            given.facts,
            [path and content_digest(path) for path in (given.masks, given.ignored)],
            *filter(None, [self.area_finder_name]),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()
