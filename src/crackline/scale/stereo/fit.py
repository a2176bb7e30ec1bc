"""Fitting a surface to disparities, whatever else is in view.

Errors are taken in disparity, where matching noise is even, and not in depth, where it grows with the distance squared.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, unit
from crackline.scale.stereo.surface import Surface

_MOST_SAMPLES = 1200
_TRIALS = 96
_SAMPLES_PER_INDEPENDENT_ONE = 10  # matching windows overlap
_TIGHTEST_RADIUS_MM = 60
_GROWTH, _LEAST_SAMPLES = 1.1, 30


@dataclass(frozen=True)
class Fit:
    surface: Surface
    noise_px: float
    tilt_sd: float
    """In radians, about the axis that the samples pin down least."""


def tolerance_px(disparities: Floats) -> Floats:
    """How far a disparity may be from a surface's and still lie on it: 2% of the depth, or the matcher's own error."""
    return np.maximum(0.7, 0.02 * disparities)


def fit_surface(rays: Floats, disparities: Floats, focal_baseline: float, pull: Mask | None = None) -> Fit:
    """The surface that most samples lie on: a cylinder if they clearly curve, and otherwise a plane.

    A sample is the point `ray * focal_baseline / disparity` (Eq 1). If `pull` is given, those samples alone choose
    which surface it is, and the others only steady it.
    """
    step = max(1, len(rays) // _MOST_SAMPLES)
    chosen = (rays, disparities) if pull is None else (rays[pull], disparities[pull])
    start = _consensus(*(values[:: max(1, len(values) // _MOST_SAMPLES)] for values in chosen))
    rays, disparities = rays[::step], disparities[::step]
    # A plane's disparity is linear in the ray.
    plane, weights = _reweighted(rays, disparities, np.abs(rays @ start - disparities) < tolerance_px(disparities) / 2)
    centre = np.average(rays, axis=0, weights=weights)
    surface = Surface.plane(centre * focal_baseline / (centre @ plane), -plane)
    noise = _spread(rays @ plane - disparities, weights)

    x, y = (rays - centre).T[:2]
    terms = np.column_stack([rays, x * x, x * y, y * y])
    bowl, bowl_weights = _reweighted(terms, disparities, weights)
    plane_miss = _spread(rays @ plane - disparities, bowl_weights)
    if _spread(terms @ bowl - disparities, bowl_weights) < 0.85 * plane_miss:
        on = bowl_weights > 0.2
        cylinder = _cylinder(surface, rays[on], disparities[on], focal_baseline)
        miss = _spread(np.nan_to_num(focal_baseline / cylinder.reach(rays)) - disparities, on)
        if miss < 0.9 * plane_miss and abs(cylinder.curvature) < 1 / _TIGHTEST_RADIUS_MM:
            surface, noise, weights = cylinder, miss, bowl_weights

    if pull is None and (grown := _grown(surface, rays, disparities, focal_baseline)) and grown[1] < noise:
        surface, noise, weights = grown

    narrowest = np.sqrt(max(np.linalg.eigvalsh(np.cov(x, y, aweights=weights, ddof=0))[0], 1e-12))
    independent = weights.sum() * min(1, step / _SAMPLES_PER_INDEPENDENT_ONE)
    return Fit(surface, noise, float(noise / np.sqrt(independent) / narrowest / np.median(disparities)))


def _grown(
    start: Surface, rays: Floats, disparities: Floats, focal_baseline: float
) -> tuple[Surface, float, Mask] | None:
    """A cylinder that takes in clearly more samples, its noise, and those samples.

    On a slender column, the first fit is to one facet. Each refit to all that lies near it reaches farther round.
    """

    def misses(surface: Surface) -> Floats:
        return np.nan_to_num(focal_baseline / surface.reach(rays)) - disparities

    surface, on = start, np.abs(misses(start)) < tolerance_px(disparities)
    wanted = _GROWTH * on.sum()
    if wanted > len(rays) or on.sum() < _LEAST_SAMPLES:
        return None
    for _ in range(5):
        middle = np.mean(rays[on] * (focal_baseline / disparities[on])[:, None], axis=0)
        tangent = Surface.plane(middle, surface.normals(middle[None])[0])
        surface = _cylinder(tangent, rays[on], disparities[on], focal_baseline)
        on = np.abs(misses(surface)) < tolerance_px(disparities)
        if on.sum() < _LEAST_SAMPLES or abs(surface.curvature) > 1 / _TIGHTEST_RADIUS_MM:
            return None
    return (surface, _spread(misses(surface), on), on) if on.sum() > wanted else None


def _spread(errors: Floats, weights: Floats) -> float:
    return float(np.sqrt(np.average(errors**2, weights=weights)))


def _consensus(rays: Floats, disparities: Floats) -> Floats:
    """RANSAC's plane. The seed is fixed, so that a picture always gives the same millimetres."""
    triples = np.random.default_rng(0).integers(len(rays), size=(_TRIALS, 3))
    planes = (np.linalg.pinv(rays[triples]) @ disparities[triples][..., None])[..., 0]
    misses = np.minimum(1, np.abs(planes @ rays.T - disparities) / (tolerance_px(disparities) / 2))
    return np.asarray(planes[misses.sum(axis=1).argmin()])


def _reweighted(terms: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Least squares under Tukey's biweight, from the given weights."""
    weights = weights + 1e-9
    for _ in range(6):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(terms * root[:, None], values * root)[0]
        errors = terms @ solution - values
        cutoff = np.clip(5 * _spread(errors, weights), 0.5, 1.5 * tolerance_px(values))
        weights = np.maximum(0, 1 - (errors / cutoff) ** 2) ** 2 + 1e-9
    return solution, weights


def _cylinder(plane: Surface, rays: Floats, disparities: Floats, focal_baseline: float) -> Surface:
    """Started from a paraboloid over the plane, whose sharper bend goes round the curve, then Gauss-Newton."""
    u, v, w = plane.axes @ (rays * (focal_baseline / disparities)[:, None] - plane.origin).T
    height, _, _, uu, uv, vv = np.linalg.lstsq(np.column_stack([u**0, u, v, u * u, u * v, v * v]), w)[0]
    bends, directions = np.linalg.eigh([[2 * uu, uv], [uv, 2 * vv]])
    sharper = np.abs(bends).argmax()
    around, normal = unit(directions[:, sharper] @ plane.axes[:2]), plane.axes[2]
    axes = np.array([around, np.cross(around, normal), normal])
    surface = Surface(plane.origin + height * normal, axes, float(bends[sharper]))
    distance = float(np.linalg.norm(plane.origin))

    def moved(change: Floats) -> Surface:
        origin = surface.origin + change[3] * distance * surface.axes[2]
        return Surface(origin, surface.axes @ cv2.Rodrigues(change[:3])[0], surface.curvature + change[4] / distance)

    def errors(change: Floats) -> Floats:
        return np.nan_to_num(focal_baseline / moved(change).reach(rays) - disparities)

    for _ in range(4):
        now = errors(np.zeros(5))
        slopes = np.column_stack([(errors(1e-5 * nudge) - now) / 1e-5 for nudge in np.eye(5)])
        surface = moved(-np.linalg.lstsq(slopes, now, rcond=1e-4)[0])
    return surface
