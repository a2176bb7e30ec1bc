"""Between a wall's pixels and those of its photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from crackline.geometry import Floats, Ints, Points, bow, project
from crackline.io.rigs import Eye
from crackline.notices import Notices
from crackline.results import Crack, InputResult, Region, ScaleRecord, WallPhoto
from crackline.scale.plane import undistort, uniform
from crackline.scale.stereo.optics import pixels
from crackline.scale.stored import polygons_of, sd_levels, shape_of

MOST_SD = 0.12
"""A scale is carried no farther than this."""
_EDGE_PX, _UNBOWING_STEPS = 4, 12
_LEAST_STRIDE = 0.125  # of a frame's diagonal. A step of a tenth of the distance then just shows
_TURN_AS_STRIDE = 0.5  # of how far a turn moves the view: a focal length that is a fifth short makes that a stride


@dataclass(frozen=True)
class Doubts:
    """Where a wall may step forward or back."""

    sds: Floats
    """What that adds in each photo, as a share. Infinite where it leaves no millimetres."""
    zones: dict[int, shapely.Geometry]
    """By photo: the part that is in doubt, whichever other photo shows it too."""
    cut_off: shapely.Geometry
    """What lies beyond an edge, and has no millimetres."""
    notices: Notices


def to_wall(photo: WallPhoto, points_px: Points) -> Points:
    flat = project(np.array(photo.homography), undistort(points_px, photo.lens))
    return flat + _bow(photo, flat)


def _bow(photo: WallPhoto, flat: Points) -> Points:
    if (own := photo.bow) is None:
        return np.zeros_like(flat)
    return bow(flat, np.array(own.middle_px), np.array(own.foot_px), own.height_px, np.array(own.curvature))


def to_photo(photo: WallPhoto, wall_px: Points) -> Points:
    """May be NaN for points that lie well outside it."""
    flat = wall_px
    for _ in range(_UNBOWING_STEPS if photo.bow else 0):
        flat = wall_px - np.clip(_bow(photo, flat), -1e5, 1e5)
    ideal = project(np.linalg.inv(photo.homography), flat)
    if photo.lens is None:
        return ideal
    eye = Eye(np.array(photo.lens.matrix), np.array(photo.lens.distortion))
    return pixels(eye, photo.size_px, np.column_stack([ideal, np.ones(len(ideal))]) @ np.linalg.inv(eye.matrix).T)


def given_at(photo: WallPhoto) -> Floats:
    """The place on the wall that its own scale is for. Older folders do not say."""
    return np.asarray(photo.given_at_px or np.mean(photo.outline_px, axis=0))


def are_from_one_spot(first: WallPhoto, second: WallPhoto) -> bool:
    """As when a shot is taken twice, or the camera only turns. Near and far things then agree as one plane does."""
    if first.camera_px is None or second.camera_px is None:
        return False
    middles = [(each, np.array([each.size_px]) / 2) for each in (first, second)]
    diagonal = min(np.hypot(*each.size_px) * pitches(each, middle)[0] for each, middle in middles)
    stride = np.subtract(first.camera_px, second.camera_px)
    turn = np.subtract(*(to_wall(each, middle)[0] for each, middle in middles)) - stride[:2]
    return bool(np.linalg.norm(stride) < _LEAST_STRIDE * diagonal + _TURN_AS_STRIDE * np.linalg.norm(turn))


def steps_on_wall(photo: WallPhoto, points_px: Points) -> Floats:
    """(n, 2, 2) matrices that take a small step in the photo to the step on the wall."""
    here = to_wall(photo, points_px)
    return np.stack([to_wall(photo, points_px + step) - here for step in np.eye(2)], axis=2)


def pitches(photo: WallPhoto, points_px: Points) -> Floats:
    """The wall's pixels to one of the photo's."""
    (a, b), (c, d) = steps_on_wall(photo, points_px).transpose(1, 2, 0)
    return np.asarray(np.sqrt(np.abs(a * d - b * c)))


def merits(photo: WallPhoto, wall_px: Points) -> Floats:
    """How well it shows each point of the wall: finely, and not at its very edge. 0 where it does not."""
    found = np.zeros(len(wall_px))
    inside = shapely.intersects_xy(shapely.Polygon(photo.outline_px), wall_px)
    if inside.any():
        there = to_photo(photo, wall_px[inside])
        offsets = 2 * (there + 0.5) / photo.size_px - 1
        central = np.clip(1 - offsets**2, 1e-4, 1).prod(axis=1) ** 0.15
        found[inside] = np.nan_to_num(central / pitches(photo, there))
    return found


def best_photos(photos: Sequence[WallPhoto], wall_px: Points) -> Ints:
    """The index of the one that shows each point best, or -1 where none does."""
    return np.asarray(np.argmax([np.zeros(len(wall_px)), *(merits(photo, wall_px) for photo in photos)], axis=0) - 1)


def widest_in(result: InputResult, crack: Crack) -> WallPhoto | None:
    """The photo that a wall's crack has its maximum width from, or else the best at its `place_px`."""
    for branch in crack.branches:
        for point, index in zip(branch.points_px, branch.photos or (), strict=False):
            if point == crack.place_px and index >= 0:
                return result.photos[index]
    index = int(best_photos(result.photos, np.array([crack.place_px]))[0])
    return result.photos[index] if index >= 0 else None


def wall_scale(photos: Sequence[WallPhoto], mm_per_px: float, source: str, sds: Floats, doubts: Doubts) -> ScaleRecord:
    """One size for all of the wall's pixels, known in each photo to its share in `sds`, but for the `doubts`."""
    sds = np.hypot(sds, doubts.sds)
    record = uniform((float(f"{mm_per_px:.7g}"),) * 2, source, round(float(np.median(sds[np.isfinite(sds)])), 5)).record
    planes = np.array([shapely.Polygon(photo.outline_px).buffer(_EDGE_PX, join_style="mitre") for photo in photos])
    planes = shapely.difference(planes, [shapely.make_valid(shape_of(photo.elsewhere_px)) for photo in photos])
    most = max(MOST_SD, 1.5 * sds.min())

    def known_to(level: float) -> shapely.Geometry:
        doubted = shapely.union_all([zone for photo, zone in doubts.zones.items() if sds[photo] > level])
        return shapely.union_all(planes[sds <= level]) - doubted - doubts.cut_off

    regions = [
        Region(
            polygons_px=polygons_of(known_to(level).simplify(1)),
            scale=record.model_copy(update={"relative_sd": round(level, 5)}),
        )
        for level in sd_levels(sds[sds <= most])
    ]
    is_partial = bool(sds.max() > most or doubts.cut_off.area) or any(photo.elsewhere_px for photo in photos)
    return record.model_copy(update={"regions": tuple(regions), "only_in_regions": is_partial})


def rescaled(photos: Sequence[WallPhoto], record: ScaleRecord, points_px: Points, doubts: Doubts) -> ScaleRecord:
    """A scale that was measured at these points of a wall, and is less sure in its other photos."""
    drifts, here = np.array([photo.shape_sd for photo in photos]), best_photos(photos, points_px)
    sds = np.sqrt(record.relative_sd**2 + drifts**2 + (drifts[here].max() ** 2) * ~np.isin(range(len(photos)), here))
    return wall_scale(photos, record.mm_per_px, record.source, sds, doubts)


def scale_in(photo: WallPhoto, wall: ScaleRecord, sd: float) -> ScaleRecord:
    """The wall's scale as the photo's own."""
    pitch = float(pitches(photo, (np.array([photo.size_px]) - 1) / 2)[0])
    return ScaleRecord(
        source=f"its wall's: {wall.source}",
        mm_per_px=float(f"{pitch * wall.mm_per_px:.7g}"),
        relative_sd=sd,
        tilt_deg=photo.tilt_deg,
        homography=(np.array(wall.homography) @ photo.homography).tolist(),
        lens=photo.lens,
    )
