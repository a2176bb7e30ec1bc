"""A GeoTIFF's own scale, and its pixels' places on the globe."""

from dataclasses import dataclass

import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Points
from crackline.io.mosaic import gdal
from crackline.notices import Notices, ProjectionStretches
from crackline.results import Georeference, ScaleRecord
from crackline.scale.plane import SQUARE_ON_SD, PlaneScale

_GRID_TOLERANCE = 0.005  # UTM and national grids stay within this of the ground. Web Mercator does not
_SMALLEST_PX_MM, _LARGEST_PX_MM = 1e-3, 250.0
_STEP_PX = 100
_LONGITUDE_LATITUDE, _EARTH_CENTRED = "EPSG:4326", "EPSG:4978"


@dataclass(frozen=True)
class FileScale:
    scale: PlaneScale
    georeference: Georeference | None
    """None for a local grid, such as a facade's."""
    notices: Notices = ()


def to_wgs84(georeference: Georeference, points_px: Points) -> Points:
    """(n, 2) longitude and latitude in degrees."""
    return _transformed(georeference, points_px, _LONGITUDE_LATITUDE)[:, :2]


def file_scale(placement: Georeference, size_px: tuple[int, int]) -> FileScale:
    """Raises NoScaleError, with the cause, if the file's coordinates do not say how large a pixel is."""
    with gdal() as rasterio:
        crs = rasterio.CRS.from_wkt(placement.crs) if placement.crs else None
        unit, metres = crs.units_factor if crs else ("unknown", 1.0)
    if crs is None or unit.lower() == "unknown":
        raise NoScaleError("the file has coordinates, but does not say in what unit")
    steps_mm = _levelled(np.reshape(placement.transform, (2, 3))[:, :2] * metres * 1000)
    source, notices = f"GeoTIFF in {unit}", []
    is_on_globe = crs.is_geographic or crs.is_projected
    if is_on_globe:
        ground_mm = _ground_steps_mm(placement, size_px)
        if crs.is_geographic:
            steps_mm, source = ground_mm, "GeoTIFF in degrees, projected"
        elif _differ(steps_mm, ground_mm):
            notices.append(ProjectionStretches(factor=steps_mm[0, 0] / ground_mm[0, 0]))
            steps_mm = ground_mm
    mm_per_px = float(np.sqrt(steps_mm[0, 0] * steps_mm[1, 1]))
    if not _SMALLEST_PX_MM <= mm_per_px <= _LARGEST_PX_MM:
        raise NoScaleError(f"the file's coordinates ({unit}) make a pixel {mm_per_px:.3g} mm, which cannot be right")
    homography = np.eye(3)
    homography[:2, :2] = steps_mm
    record = ScaleRecord(source=source, mm_per_px=mm_per_px, relative_sd=SQUARE_ON_SD, homography=homography.tolist())
    return FileScale(PlaneScale(record), placement if is_on_globe else None, tuple(notices))


def _levelled(steps: Floats) -> Floats:
    """A pixel's two sides, given as columns, turned in their plane so that the first runs along x."""
    upper = np.linalg.qr(steps, mode="r")
    return np.asarray(upper * np.sign(np.diag(upper))[:, None])


def _differ(steps_mm: Floats, others_mm: Floats) -> bool:
    return not np.abs(steps_mm - others_mm).max() <= _GRID_TOLERANCE * np.abs(others_mm).max()


def _ground_steps_mm(placement: Georeference, size_px: tuple[int, int]) -> Floats:
    """Measured between points in space, so that neither the unit nor the projection matters."""
    spots = np.array([[0.5, 0.5], [0, 0], [1, 0], [0, 1], [1, 1]]) * size_px
    points = (spots[:, None] + _STEP_PX * np.array([[0, 0], [1, 0], [0, 1]])).reshape(-1, 2)
    try:
        in_space = _transformed(placement, points, _EARTH_CENTRED).reshape(-1, 3, 3)
    except Exception as error:  # GDAL's errors share no public base
        raise NoScaleError("the file's coordinates lie outside the range of their own system") from error
    middle, *corners = (_levelled((three[1:] - three[0]).T * 1000 / _STEP_PX) for three in in_space)
    if any(_differ(corner, middle) for corner in corners):
        raise NoScaleError("the file's coordinates give its pixels no single size on the ground", "Reproject it")
    return middle


def _transformed(georeference: Georeference, points_px: Points, target: str) -> Floats:
    matrix = np.reshape(georeference.transform, (2, 3))
    x, y = ((np.asarray(points_px) + 0.5) @ matrix[:, :2].T + matrix[:, 2]).T
    with gdal() as rasterio:
        return np.column_stack(rasterio.warp.transform(georeference.crs, target, x, y, np.zeros(len(x))))
