"""One result from what a mosaic's windows found."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from crackline.errors import InputError
from crackline.io.pyramid import TILE_PX, level_within
from crackline.papers.tunnel.finder import with_no_box_warning
from crackline.pipeline.inspector import Inspector
from crackline.pipeline.mosaic.finding import WindowFacts
from crackline.pipeline.mosaic.plan import Cell, MosaicPlan
from crackline.results import Capture, Crack, InputResult, Pyramid
from crackline.scale.lining import placed
from crackline.scale.table import PhotoFacts


def mosaic_result(
    inspector: Inspector,
    plan: MosaicPlan,
    windows: Sequence[WindowFacts],
    cracks: tuple[Crack, ...],
    faults: Mapping[Cell, InputError],
) -> InputResult:
    """Raises InputError if no window showed any surface, which must not read as "no cracks"."""
    surface_px = sum(window.surface_px for window in windows)
    if not surface_px:
        raise faults[min(faults)] if faults else InputError(plan.source, "all of it is no-data, or is ignored")
    record, capture = plan.record, _capture(windows)
    thresholds = [window.threshold for window in windows if window.threshold is not None]
    facts = inspector.facts.get(plan.source, PhotoFacts())
    result = InputResult(
        source=plan.source,
        kind="mosaic",
        status="partial" if faults else "ok",
        message=_fault_message(plan, faults) if faults else "",
        notices=plan.notices,
        size_px=plan.size_px,
        surface_px=None if surface_px == np.prod(plan.size_px) else surface_px,
        scale=record,
        capture=capture,
        element=facts.element,
        chainage_m=facts.chainage_m,
        georeference=plan.georeference,
        pyramid=Pyramid(tile_px=TILE_PX, levels=level_within(plan.size_px, TILE_PX) + 1),
        threshold=float(np.median(thresholds)) if thresholds else None,
        boxes=tuple(box for window in windows for box in window.boxes),
        cracks=cracks,
    )
    if inspector.settings["method"] == "threshold" and not inspector.masks:
        result = with_no_box_warning(result)
    return placed(result, inspector.settings)


def _capture(windows: Sequence[WindowFacts]) -> Capture:
    """That of the median pixel's window, with the clipping of all of them."""
    seen = sorted(
        ((window.capture, window.surface_px) for window in windows if window.capture),
        key=lambda pair: pair[0].finest_visible_px,
    )
    areas = np.array([area for _, area in seen])
    shares = {
        name: round(float(np.average([getattr(capture, name) for capture, _ in seen], weights=areas)), 3)
        for name in ("clipped_dark_share", "clipped_bright_share")
    }
    return seen[int(np.searchsorted(areas.cumsum(), areas.sum() / 2))][0].model_copy(update=shares)


def _fault_message(plan: MosaicPlan, faults: Mapping[Cell, InputError]) -> str:
    first = min(faults, key=lambda cell: cell[::-1])
    error, (x, y) = faults[first], np.array(first) * plan.window_px
    is_mask = error.file in [str(raster.path) for raster in (plan.masks, plan.ignored) if raster]
    cause = f"{Path(error.file).name}: {error.cause}" if is_mask else error.cause
    message = f"{len(faults)} of its {len(plan.windows())} windows were left out. The first, at x {x}, y {y}: {cause}"
    return message.encode(errors="replace").decode()
