"""From any Scene to its result: find, trace, measure. Nothing else builds one.

`inspect_scene` takes a picture whole. `survey/windows` takes the same steps window by window.
`inspect_wall` starts from the results of overlapping photos.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Protocol, Self

import numpy as np

from crackline.branches import shifted
from crackline.errors import InputError, NoScaleError, TooComplexError
from crackline.find.given import GivenMask
from crackline.find.protocol import AreaFinder, Finder, Found
from crackline.geometry import Ints, Mask, Pixels
from crackline.io.photos import Photo
from crackline.measure import assemble
from crackline.measure.areas.outlines import joined, moved
from crackline.measure.areas.walls import merged_areas
from crackline.measure.capture import check_capture
from crackline.measure.marks import without_marks
from crackline.measure.networks import measure_branches
from crackline.measure.originals import read_in_originals
from crackline.measure.reader import width_reader
from crackline.measure.walls.merging import OFF_PLANE, as_line, merge
from crackline.measure.walls.tracings import Tracing, own_areas_px
from crackline.notices import NoBox, NoSurface, Notices, NotInAllPhotos, ScreenedOut, WidthsDisagree, some
from crackline.register.views import View, sights_of
from crackline.results import Area, Box, Branch, Candidate, Capture, Crack, Frozen, InputResult, Pyramid
from crackline.scale.lining import placed
from crackline.scale.marker import covered, find_markers
from crackline.scale.protocol import Scale
from crackline.scale.stored import scale_of
from crackline.sources import Source, all_sources
from crackline.sources.scene import Scene, without
from crackline.tiling import Tile, Window, corner_of, in_parallel, whole
from crackline.trace import Network
from crackline.trace.between import Surroundings
from crackline.trace.found import trace_found
from crackline.trace.networks import Skeleton, check_traceable

Outline = tuple[tuple[int, int], ...]


class Screen(Protocol):
    @property
    def digest(self) -> str: ...

    def find(self, finder: Finder, photo: Photo, views: Sequence[View]) -> Found:
        """Let the finder see only what may hold a crack."""


class MaskMeasures(Protocol):
    """Figures that are read off the mask, in place of the image."""

    @property
    def name(self) -> str: ...

    def __call__(self, mask: Mask, networks: Sequence[Network], scales: Sequence[Scale | None]) -> Sequence[Crack]: ...


@dataclass(frozen=True)
class Means:
    """What inputs are opened with, and their cracks found and measured with."""

    finder: Finder
    screen: Screen | None = None
    measures: MaskMeasures | None = None
    sources: Sequence[Source] = all_sources()
    model: str = ""
    """The finder's weights and their terms, for reports."""
    area_finder: AreaFinder | None = None

    @property
    def widths_name(self) -> str:
        return (self.measures or width_reader()).name


class Search(Frozen):
    """What the search of one window showed, besides its mask."""

    surface_px: int = 0
    skipped_px: int = 0
    capture: Capture | None = None
    threshold: float | None = None
    boxes: tuple[Box, ...] = ()
    notices: Notices = ()
    targets_px: tuple[Outline, ...] = ()
    """Round what printed targets cover, in the whole picture, for a pass that reads too little to find them again."""

    def shifted(self, by_px: Ints) -> Self:
        x, y = by_px.tolist()
        moves = {"left_px": x, "top_px": y, "right_px": x, "bottom_px": y}
        boxes = [Box(**dict(box) | {side: getattr(box, side) + moves[side] for side in moves}) for box in self.boxes]
        return self.model_copy(update={"boxes": tuple(boxes)})


@dataclass(frozen=True)
class Inspected:
    result: InputResult
    picture: Pixels
    mask: Mask


def inspect_scene(scene: Scene, means: Means) -> Inspected:
    """Raises InputError for a picture that holds more than can be traced."""
    photo = _read_whole(scene)
    if not scene.parts:
        mask, searched, cracks, candidates, areas = _inspect(scene, means, photo)
        return Inspected(result_of(scene, means, [searched], cracks, candidates, areas), photo.rgb, mask)
    mask, searches, cracks, candidates, areas = np.zeros(photo.rgb.shape[:2], bool), [], [], [], []
    for window, part in scene.parts:
        mask[window], searched, own, doubtful, patches = _inspect(part, means, _read_whole(part))
        for patch in (moved(patch, corner_of(window).__add__) for patch in patches):
            areas.append(patch.model_copy(update={"area_id": len(areas) + 1}))
        searches.append(searched.shifted(corner_of(window)))
        cracks += [_moved(crack, corner_of(window), len(cracks) + crack.crack_id) for crack in own]
        for each in doubtful:
            branches = tuple(shifted(branch, corner_of(window)) for branch in each.branches)
            candidates.append(each.model_copy(update={"candidate_id": len(candidates) + 1, "branches": branches}))
    return Inspected(result_of(scene, means, searches, cracks, candidates, areas), photo.rgb, mask)


def inspect_wall(scene: Scene, means: Means, pyramid: Pyramid, read: Callable[[Window], Photo]) -> InputResult:
    """From what its photos showed. Each answers for the part of the wall that no finer one shows.

    `read` gives parts of its blended picture, which says only whether something covers a crack.
    """
    tracings = [Tracing(seen) for seen in scene.seen]
    doubtful = np.vstack([tracing.candidates.points for tracing in tracings])
    around = Surroundings(scene.picture.size_px, read, doubtful, is_given=bool(scene.given.options["masks"]))
    merged, candidates = merge(tracings, None if means.measures else around)
    cracks, disputed = [], []
    for number, each in enumerate(merged, 1):
        network = tuple(map(as_line, each.branches))
        scale, cause = (None, OFF_PLANE) if each.is_off_plane else _scale_along(scene, network)
        crack = assemble(number, each.branches, scale, confidence=each.confidence)
        cracks.append(_in_scene(scene, crack, network, scale, cause))
        disputed += [str(number)] * (crack.max_width_at_px in each.disputed_px)
    searches = [
        Search(
            surface_px=round(area_px),
            capture=tracing.capture(scene.scale.mm_per_px if scene.scale else None),
            notices=[notice for notice in tracing.result.notices if isinstance(notice, NoBox | ScreenedOut)],
        )
        for tracing, area_px in own_areas_px(tracings)
    ]
    notices = [*scene.notices, *[WidthsDisagree(crack_ids=some(disputed))] * bool(disputed)]
    if lone := {str(number): each.only_in for number, each in enumerate(merged, 1) if each.only_in}:
        notices.append(NotInAllPhotos(crack_ids=some([*lone]), photos=some(sorted(set().union(*lone.values())))))
    scene = replace(scene, notices=tuple(notices))
    return result_of(scene, means, searches, cracks, candidates, merged_areas(tracings), pyramid=pyramid)


def _read_whole(scene: Scene) -> Photo:
    with scene.picture.reader() as read:
        return read(whole(scene.picture.size_px))


def _inspect(scene: Scene, means: Means, photo: Photo) -> tuple[Mask, Search, list[Crack], list[Candidate], list[Area]]:
    # A paper's own figures know nothing of what is hidden.
    around = None if means.measures else Surroundings(photo.size, photo.cropped, is_given=bool(scene.marks))
    photo = without(photo, target_area(scene, photo))
    found, searched = search(scene, means, photo, Tile(whole(photo.size), whole(photo.size)))
    marked = Skeleton.of(found.mask, found.probability)
    try:
        check_traceable(marked.pixels, found.mask.size)
    except TooComplexError as error:
        raise InputError(scene.given.source, str(error)) from error
    traced = trace_found(marked, Skeleton.of(found.candidates, found.probability), around)
    mask = found.mask
    del found  # its other planes would add to the peak of memory
    networks, cracks = traced.networks, []
    if means.measures is None:
        read = in_parallel(partial(measure_branches, photo), networks)
        for number, crack_parts in enumerate(zip(networks, read, traced.confidences, strict=True), 1):
            cracks.append(crack_of(scene, number, *crack_parts))
    else:
        scales = [_scale_along(scene, network) for network in networks]
        measured = means.measures(mask, networks, [scale for scale, _ in scales])
        for crack, network, (scale, cause) in zip(measured, networks, scales, strict=True):
            cracks.append(_in_scene(scene, crack, network, scale, cause))
    return mask, searched, cracks, traced.candidates, _areas(scene, means, photo)


def _areas(scene: Scene, means: Means, photo: Photo) -> list[Area]:
    if (finder := means.area_finder) is None:
        return []
    glances = scene.glances
    pieces = [piece for view in glances.views for piece in glances.pieces(finder, photo.cropped, view)]
    return [*joined(pieces, glances.least_px)]


def target_area(scene: Scene, photo: Photo) -> Mask | None:
    """A printed target is not surface, whether or not it gives the scale."""
    is_whole = photo.size == scene.picture.size_px
    targets = scene.targets if is_whole and scene.targets is not None else find_markers(photo)
    return covered(photo, targets) if targets else None


def search(scene: Scene, means: Means, photo: Photo, tile: Tile) -> tuple[Found, Search]:
    """Find the cracks in `photo`, which is the tile's window. The Search speaks for the tile's core."""
    core = photo.cropped(tile.core_in_window)
    if not (surface_px := _surface_px(core)):
        return Found(np.zeros(photo.rgb.shape[:2], bool)), Search()
    finder = GivenMask(scene.marks(tile.window)) if scene.marks else means.finder
    if means.screen:
        into_window = np.eye(3) - np.outer([*corner_of(tile.window), 0], [0, 0, 1])
        found = means.screen.find(finder, photo, [view.moved(into_window) for view in scene.views])
    else:
        found = finder.find(photo)
    rows, columns = tile.core_in_window
    skipped = None if found.skipped is None else found.skipped[rows, columns]
    searched = Search(
        surface_px=surface_px,
        skipped_px=surface_px - _surface_px(without(core, skipped)),
        capture=_capture(scene, core),
        threshold=found.threshold,
        boxes=[
            box
            for box in found.boxes
            if columns.start <= (box.left_px + box.right_px) / 2 < columns.stop
            and rows.start <= (box.top_px + box.bottom_px) / 2 < rows.stop
        ],
        notices=found.notices,
    )
    return found, searched.shifted(corner_of(tile.window))


def _surface_px(photo: Photo) -> int:
    return prod(photo.size) if photo.surface is None else int(np.count_nonzero(photo.surface))


def _capture(scene: Scene, photo: Photo) -> Capture:
    """Stitching blurs, so a stitched picture is judged by its view of middling sharpness."""
    if not scene.views:
        return check_capture(photo, scene.scale)
    view = sorted(scene.views, key=lambda view: view.shot.sharpness)[len(scene.views) // 2]
    in_shot = scene.scale and scene.scale.model_copy(update={"mm_per_px": scene.scale.mm_per_px * view.pitch})
    shot = view.shot.read()
    return check_capture(without(shot, target_area(scene, shot)), in_shot)


def crack_of(
    scene: Scene, number: int, network: Network, branches: Sequence[Branch], confidence: float | None
) -> Crack:
    """From a branch for each of the network's lines, as measured on the scene's picture."""
    branches = without_marks(branches)
    if scene.views:
        branches = read_in_originals(scene.views, branches)
    scale, cause = _scale_along(scene, network)
    return _in_scene(scene, assemble(number, branches, scale, confidence=confidence), network, scale, cause)


def _scale_along(scene: Scene, network: Network) -> tuple[Scale | None, str]:
    """The crack's scale, or why it has none."""
    if scene.scale_along is None:
        return scale_of(scene.scale) if scene.scale else None, ""
    try:
        return scene.scale_along(network), ""
    except NoScaleError as error:
        return None, error.cause


def _in_scene(scene: Scene, crack: Crack, network: Network, scale: Scale | None, cause: str) -> Crack:
    """The crack with its own scale, if it has one, and the time of the view that best shows its widest place."""
    time_s, points = None, np.vstack([line.points[::8] for line in network])
    if sights := sights_of(scene.views, points):
        widest = np.linalg.norm(points - (crack.max_width_at_px or points.mean(axis=0)), axis=1).argmin()
        time_s = max(sights, key=lambda sight: sight[2][widest])[0].shot.time_s
    own = scale.record if scale and scene.scale_along else None
    return crack.model_copy(update={"time_s": time_s and round(time_s, 2), "scale": own, "no_scale_cause": cause})


def _moved(crack: Crack, by_px: Ints, number: int) -> Crack:
    branches = tuple(shifted(branch, by_px) for branch in crack.branches)
    widest = crack.max_width_at_px and tuple((crack.max_width_at_px + by_px).tolist())
    return crack.model_copy(update={"crack_id": number, "branches": branches, "max_width_at_px": widest})


def result_of(
    scene: Scene,
    means: Means,
    searches: Sequence[Search],
    cracks: Sequence[Crack],
    candidates: Sequence[Candidate],
    areas: Sequence[Area],
    *,
    broke_off: str = "",
    pyramid: Pyramid | None = None,
) -> InputResult:
    given, size_px, broke_off = scene.given, scene.picture.size_px, broke_off or scene.broke_off
    searches = [each for each in searches if each.surface_px]
    surface_px = sum(each.surface_px for each in searches)
    thresholds = [each.threshold for each in searches if each.threshold is not None]
    result = InputResult(
        source=given.source,
        kind=scene.kind,
        status="partial" if broke_off else "ok",
        message=broke_off,
        notices=(*_search_notices(searches), *scene.notices),
        taken=scene.taken,
        method=means.widths_name,
        size_px=size_px,
        surface_px=None if surface_px == prod(size_px) else surface_px,
        scale=scene.scale,
        capture=_typical_capture(searches),
        element=given.facts.element,
        chainage_m=given.facts.chainage_m,
        framing=scene.framing,
        photos=[seen.photo for seen in scene.seen],
        clock=given.facts.clock,
        georeference=scene.georeference,
        pyramid=pyramid,
        threshold=float(np.median(thresholds)) if thresholds else None,
        boxes=[box for each in searches for box in each.boxes],
        cracks=cracks,
        candidates=candidates,
        area_kinds=means.area_finder.kinds if means.area_finder else (),
        areas=areas,
    )
    return placed(result, given.options)


def _search_notices(searches: Sequence[Search]) -> Notices:
    if not searches:
        return (NoSurface(),)
    skipped = sum(each.skipped_px for each in searches) / sum(each.surface_px for each in searches)
    everywhere = tuple(notice for notice in searches[0].notices if all(notice in each.notices for each in searches))
    return everywhere + (ScreenedOut(percent=max(1, int(100 * skipped))),) * bool(skipped)


def _typical_capture(searches: Sequence[Search]) -> Capture | None:
    """That of the median pixel's window, with the clipping of all of them."""
    seen = [(each.capture, each.surface_px) for each in searches if each.capture]
    if not seen:
        return None
    seen.sort(key=lambda pair: pair[0].finest_visible_px)
    areas = np.array([area for _, area in seen])
    shares = {
        name: round(float(np.average([getattr(capture, name) for capture, _ in seen], weights=areas)), 3)
        for name in ("clipped_dark_share", "clipped_bright_share")
    }
    return seen[int(np.searchsorted(areas.cumsum(), areas.sum() / 2))][0].model_copy(update=shares)
