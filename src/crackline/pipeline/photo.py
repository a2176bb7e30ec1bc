"""One picture: find, trace, measure."""

from dataclasses import replace
from typing import Literal

import numpy as np

from crackline.errors import NoScaleError
from crackline.find.protocol import Finder
from crackline.io.lens import lens_for
from crackline.io.photos import Photo
from crackline.measure import measure
from crackline.measure.capture import check_capture
from crackline.notices import NoScale, NoSurface
from crackline.options import ScaleChoice
from crackline.papers.stereo.measures import PaperWidth, measure_as_paper
from crackline.pipeline.inspected import Inspected
from crackline.results import InputResult, Lens
from crackline.scale.choice import scale_for
from crackline.scale.marker import covered, find_markers
from crackline.scale.protocol import Scale
from crackline.trace import trace

Measures = Literal["image"] | PaperWidth


def scale_photo(photo: Photo, choice: ScaleChoice, lens: Lens | None) -> tuple[Photo, Scale | None]:
    """The photo with any target taken off its surface, and its scale. Without one, it carries a notice."""
    if photo.surface is not None and not photo.surface.any():
        photo = replace(photo, notices=(*photo.notices, NoSurface()))
    if markers := find_markers(photo):
        uncovered = ~covered(photo, markers)
        on_wall = replace(photo, surface=uncovered if photo.surface is None else uncovered & photo.surface)
    else:
        on_wall = photo
    try:
        return on_wall, scale_for(choice, photo, markers, lens and lens_for(photo, lens))
    except NoScaleError as error:
        return replace(on_wall, notices=(*photo.notices, NoScale.of(error))), None


def inspect_photo(
    photo: Photo, source: str, finder: Finder, scale: Scale | None, measures: Measures = "image"
) -> Inspected:
    found = finder.find(photo)
    networks = trace(found.mask)
    if measures == "image":
        cracks = measure(photo, networks, scale, found.probability)
    else:
        cracks = measure_as_paper(found.mask, networks, scale, measures)
    record = scale.record if scale else None
    capture = check_capture(photo, record)
    result = InputResult(
        source=source,
        notices=photo.notices,
        size_px=photo.size,
        surface_px=None if photo.surface is None else int(np.count_nonzero(photo.surface)),
        scale=record,
        capture=capture,
        threshold=found.threshold,
        boxes=found.boxes,
        cracks=cracks,
    )
    return Inspected(result, photo.rgb, found.mask)
