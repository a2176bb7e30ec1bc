"""How each photo of a wall lies on it. A photo's points are in its frame: from its middle, in half-diagonals."""

from dataclasses import dataclass, field, replace

import numpy as np

from crackline.geometry import Floats, Ints, Points, bow

USUAL_FOCAL = 1.4  # 30 mm on full frame


@dataclass(frozen=True)
class Frame:
    """What is known of a photo beforehand."""

    camera: str = ""
    """Photos that share it share a focal length and a distortion."""
    focal: float = USUAL_FOCAL
    focal_sd: float = 0.4
    """Of its logarithm."""
    is_calibrated: bool = False
    """Its points are free of distortion."""
    is_square_on: bool = False
    """Its scale was given as if it were."""
    is_in_tunnel: bool = False
    rectangle: Points | None = None
    """The corners of one, in order."""
    rectangle_aspect: float = 1
    rectangle_sd: float = 1
    """Of a corner, as a share of a side."""

    @property
    def lens(self) -> Floats:
        """As a row of `Placing.lenses`."""
        return np.array([np.log(self.focal), 0, 0])


@dataclass(frozen=True)
class Ties:
    """The same spots in two photos."""

    first: int
    second: int
    here: Points
    there: Points
    sd: float
    """Of a spot in the second."""
    area: float = 1
    apart: tuple[Points, Points] = field(default_factory=lambda: (np.empty((0, 2)),) * 2)
    """Spots that both show on another surface."""
    folded_area: float = 0


@dataclass(frozen=True)
class Placing:
    """A row for each photo."""

    homographies: Floats
    """From its frame, once `straightened`, to the wall's tangent plane at its middle."""
    lenses: Floats
    """The logarithm of its focal length, and the two terms of its radial distortion."""
    curvature: Floats = field(default_factory=lambda: np.zeros(3))
    """The wall's, as the terms in xx, xy and yy. Positive where it bulges towards the camera."""
    misfit_sd: float = 0.04
    """How far the photos are from being a pinhole camera's."""

    def misfits(self) -> Floats:
        """(n, 2): each one's foreshortening, less what its perspective accounts for."""
        tilts = np.exp(self.lenses[:, :1]) * self.perspectives
        return np.asarray(self.foreshortenings - unevenness(np.eye(2) + tilts[:, :, None] * tilts[:, None]))

    def of(self, photos: Ints) -> "Placing":
        return replace(self, homographies=self.homographies[photos], lenses=self.lenses[photos])

    def stances(self) -> tuple[Points, Points, Floats]:
        """On the wall: the middle of each photo, the foot of its camera, and the camera's height above that."""
        focals, perspectives = np.exp(self.lenses[:, :1]), self.perspectives
        points = through(self.homographies, np.stack([0 * perspectives, focals**2 * perspectives], axis=1))
        cosines = 1 / np.sqrt(1 + ((focals * perspectives) ** 2).sum(axis=1))
        return points[:, 0], points[:, 1], focals[:, 0] * np.sqrt(np.abs(np.linalg.det(self.steps)) * cosines**3)

    def bows(self, flat: Floats) -> Floats:
        """How much farther on each photo's rays meet the curved wall than its tangent plane, at (n, m, 2) points."""
        middles, feet, heights = self.stances()
        return bow(flat, middles[:, None], feet[:, None], heights[:, None, None], self.curvature)

    @property
    def perspectives(self) -> Floats:
        return np.asarray(self.homographies[:, 2, :2] / self.homographies[:, 2, 2:])

    @property
    def tangents(self) -> Floats:
        """Of each one's tilt, by its perspective and its focal length."""
        return np.asarray(np.exp(self.lenses[:, 0]) * np.linalg.norm(self.perspectives, axis=1))

    @property
    def steps(self) -> Floats:
        """(n, 2, 2): from a small step at its middle to that on the wall."""
        scaled = self.homographies / self.homographies[:, 2:, 2:]
        return np.asarray(scaled[:, :2, :2] - scaled[:, :2, 2:] * scaled[:, 2:, :2])

    @property
    def foreshortenings(self) -> Floats:
        return unevenness((steps := self.steps).transpose(0, 2, 1) @ steps)

    @property
    def tilts_deg(self) -> Floats:
        unevenness = np.linalg.norm(self.foreshortenings, axis=1)
        return np.asarray(np.degrees(np.arccos(np.sqrt((1 - unevenness).clip(0) / (1 + unevenness)))))


def straightened(points: Points, bends: Floats) -> Points:
    """Undoes OpenCV's k1 and k2: one pair for (m, 2) points, or n pairs for (n, m, 2)."""
    radii, factors = np.einsum("...i,...i->...", points, points), np.ones(points.shape[:-1])
    for _ in range(6):
        squares = radii * factors**2
        factors = 1 / np.maximum(1 + (bends[..., :1] + bends[..., 1:] * squares) * squares, 0.5)
    return points * factors[..., None]


def landed(first: Placing, second: Placing, here: Floats, there: Floats) -> Floats:
    """From (n, m, 2) spots `there` in the second photos to where those `here` in the first land, by way of the wall."""
    here, there = straightened(here, first.lenses[:, 1:]), straightened(there, second.lenses[:, 1:])
    flat = through(first.homographies, here)
    flat += first.bows(flat) - second.bows(through(second.homographies, there))
    return np.asarray(through(np.linalg.inv(second.homographies), flat) - there)


def misses(placing: Placing, ties: Ties, *, apart: bool = False) -> Floats:
    here, there = ties.apart if apart else (ties.here, ties.there)
    first, second = (placing.of(np.array([index])) for index in (ties.first, ties.second))
    return np.asarray(np.linalg.norm(landed(first, second, here[None], there[None])[0], axis=1))


def unevenness(metrics: Floats) -> Floats:
    """Two numbers for each 2x2 metric. Their length is about how much more it stretches one way than the other."""
    (xx, xy), (_, yy) = metrics.transpose(1, 2, 0)
    return np.asarray(np.column_stack([xx - yy, 2 * xy]) / (xx + yy)[:, None])


def through(homographies: Floats, points: Floats) -> Floats:
    mapped = points @ homographies[:, :, :2].transpose(0, 2, 1) + homographies[:, None, :, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])
