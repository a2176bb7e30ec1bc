"""One stereo pair: cracks are found in the left view, and each is measured through the surface round it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crackline.errors import NoScaleError
from crackline.find.protocol import Finder
from crackline.io.photos import Photo
from crackline.io.rigs import Rig
from crackline.measure import measure
from crackline.measure.capture import check_capture
from crackline.notices import EyesSwapped, NoScale, ScreenedOut
from crackline.papers.stereo.measures import measure_as_paper
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.photo import Measures
from crackline.results import InputResult, ScaleRecord
from crackline.scale.marker import covered, find_markers
from crackline.scale.stereo.depth import Depth, DepthModel, find_depth
from crackline.scale.stereo.scale import SurfaceScale
from crackline.trace import Network, trace

_ONE_PLANE_SHARE = 0.95


def inspect_pair(
    eyes: tuple[Photo, Photo],
    source: str,
    rig: Rig,
    finder: Finder,
    *,
    model: DepthModel = "surface",
    measures: Measures = "image",
    has_crack: Callable[[Photo], bool] = lambda _: True,
    labelled: bool = False,
) -> Inspected:
    """`has_crack` may spare the finder a picture. `labelled` says that a mask was made for the first of the eyes."""
    photo, notices, depth, record = eyes[0], list(eyes[0].notices), None, None
    try:
        found_depth = find_depth(rig, eyes[0].rgb, eyes[1].rgb)
        if found_depth.swapped and labelled:
            raise NoScaleError("the left and the right view are swapped, and the mask was made for the wrong one")
        if found_depth.swapped:
            photo = eyes[1]
            notices.append(EyesSwapped())
        record, depth = _record(found_depth, model), found_depth
    except NoScaleError as error:
        notices.append(NoScale.of(error))
    capture = check_capture(photo, record)
    result = InputResult(source=source, kind="stereo", size_px=photo.size, scale=record, capture=capture)
    if not has_crack(photo):
        skipped = result.model_copy(update={"notices": (*notices, ScreenedOut())})
        return Inspected(skipped, photo.rgb, np.zeros(photo.rgb.shape[:2], bool))

    photo = without_targets(photo)
    found = finder.find(photo)
    cracks = []
    for number, network in enumerate(trace(found.mask), 1):
        scale, cause = None, ""
        try:
            scale = _scale_around(depth, network, model) if depth else None
        except NoScaleError as error:
            cause = error.cause
        if measures == "image":
            (crack,) = measure(photo, [network], scale, found.probability)
        else:
            (crack,) = measure_as_paper(found.mask, [network], scale, measures)
        if scale and crack.length_mm is None:
            cause = "the surface there is seen almost edge-on"
        cracks.append(crack.model_copy(update={"crack_id": number, "no_scale_cause": cause}))
    changes = {"notices": tuple(notices), "cracks": tuple(cracks), "threshold": found.threshold, "boxes": found.boxes}
    return Inspected(result.model_copy(update=changes), photo.rgb, found.mask)


def without_targets(photo: Photo) -> Photo:
    """A printed target is not surface, whether or not it gives the scale."""
    if not (markers := find_markers(photo)):
        return photo
    uncovered = ~covered(photo, markers)
    return replace(photo, surface=uncovered if photo.surface is None else uncovered & photo.surface)


def _scale_around(depth: Depth, network: Network, model: DepthModel) -> SurfaceScale:
    return depth.around(np.vstack([line.points[::6] for line in network]), model)


def _record(depth: Depth, model: DepthModel) -> ScaleRecord:
    """It carries a homography, by which any later line is measured, only if the whole view is that one plane."""
    record = (depth.mean_depth() if model == "mean" else depth.main_surface).record
    is_one_plane = depth.main_share > _ONE_PLANE_SHARE
    return record if is_one_plane else record.model_copy(update={"homography": None})
