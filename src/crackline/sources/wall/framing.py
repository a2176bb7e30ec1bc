"""What a photo's result keeps of its camera and its surface, in case it turns out to be part of a wall."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Points
from crackline.io.lens import lens_for
from crackline.io.photos import Photo
from crackline.options import reference_points
from crackline.results import Framing, ScaleRecord
from crackline.scale.dji import designed_focal_px, stated_lens
from crackline.scale.exif import Exif, focal_px
from crackline.scale.marker import covered
from crackline.scale.plane import undistort
from crackline.scale.stored import outline_of
from crackline.sources.scene import Given, without

_CELLS_A_SIDE = 96


def framing_of(given: Given, photo: Photo, targets: Sequence[Points], scale: ScaleRecord | None) -> Framing:
    exif, lens, focal = Exif.of(photo), None, None
    with suppress(NoScaleError):  # the overlaps will have to show it
        lens = lens_for(photo, given.lens) if given.lens else stated_lens(photo)
    with suppress(NoScaleError):
        focal = round(designed_focal_px(photo) or focal_px(exif, photo.size), 1)
    reference = np.empty((0, 2))
    if scale and given.options["two_points"]:
        reference = undistort(np.array(reference_points(given.options)), lens)
    elif scale and (given.options["rectangle"] or given.options["marker_mm"]):
        reference = np.array([*scale.corners_px, scale.corners_px[0]])
    surface = without(photo, covered(photo, targets) if targets else None).surface
    is_off = np.zeros((1, 1), bool)
    if surface is not None:
        is_off = cv2.resize(surface.view(np.uint8), (_CELLS_A_SIDE,) * 2, interpolation=cv2.INTER_AREA) == 0
    return Framing(
        camera=f"{exif.camera} {exif.focal_mm or ''}".strip(),
        focal_px=focal,
        lens=lens,
        reference_px=reference.tolist(),
        off_surface_px=outline_of(is_off, photo.size),
        targets_px=[corners.round(1).tolist() for corners in targets],
    )
