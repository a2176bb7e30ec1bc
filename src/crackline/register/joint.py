"""Photos of one surface, placed all at once and laid flat.

Overlaps alone fix a wall only up to a perspective. What fixes that is each photo being a pinhole camera's: one that is
tilted by t has a perspective of t / f, and is foreshortened by just as much as t implies. This is Triggs's
autocalibration from planar scenes (1998). It is weighed by how well it turns out to hold, so cropped or warped photos
fall back on being square-on on average, and get a wider uncertainty.

A gently curved wall, such as a tunnel's, is unrolled: each photo lies on its own tangent plane, and one curvature
accounts for the parallax between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import expm
from scipy.sparse import coo_array, csc_array, diags_array, vstack
from scipy.sparse.linalg import splu

from crackline.geometry import Floats, Ints
from crackline.register.placing import Frame, Placing, Ties, landed, straightened, through, unevenness

_BEND_SDS = np.array([0.05, 0.02])  # with one term, a dome under a very short lens would stand in for the second
_CURVATURE_SD, _TUNNEL_CURVATURE_SD = 0.01, 0.2  # the first is Cauchy's: most walls are flat, but not all
_PERSPECTIVE_SD, _INDEPENDENT_TILTS = 0.2, 3  # a person tilts most photos the same way
_SQUARE_ON_SDS = np.array([0.012, 0.012, 0.06, 0.06])
_SQUARE_ON_TANGENT = 0.21  # 12°
_LEAST_MISFIT_SD, _USUAL_MISFIT_SD = 0.003, 0.012
_INDEPENDENT_SPOTS = 12  # a lens, or a wall that is not quite flat, moves neighbouring spots together
_FIRST_STEPS, _STEPS, _SETTLED, _LONGEST_STEP, _NUDGE = 4, 25, 2e-3, 0.25, 1e-6
_SIZE, _SHAPE, _PERSPECTIVE, _FOCAL = 3, [4, 5], [6, 7], 8
# What moves a photo: two shifts, a turn, its size, two stretches and two perspectives.
_MOVES = np.zeros((8, 3, 3))
_MOVES[[0, 1, 6, 7], [0, 1, 2, 2], [2, 2, 0, 1]] = 1
_MOVES[2:6, :2, :2] = [[[0, -1], [1, 0]], [[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]]]


class JointFit:
    """By Gauss-Newton, reweighted at each step. The first photo keeps its place, turn and size."""

    def __init__(self, frames: Sequence[Frame], ties: Sequence[Ties]) -> None:
        self._frames, count = frames, len(frames)
        _, self._examples, self._cameras = np.unique([f.camera for f in frames], return_index=True, return_inverse=True)
        self._unknowns = 8 * count + 3 * len(self._examples) + 3
        lenses, curvature = 8 * count + 3 * self._cameras[:, None] + (0, 1, 2), np.arange(self._unknowns)[-3:]
        self._columns = np.column_stack([np.arange(8 * count).reshape(-1, 8), lenses, np.tile(curvature, (count, 1))])
        self._ends = np.array([(each.first, each.second) for each in ties])
        spread = [np.linspace(0, len(each.here) - 1, 40).round().astype(int) for each in ties]
        self._spots = np.array([(each.here[own], each.there[own]) for each, own in zip(ties, spread, strict=True)])
        self._sds = np.array([each.sd for each in ties])
        self._is_square_on = np.array([frame.is_square_on for frame in frames])
        self._with_rectangle = np.array([index for index, f in enumerate(frames) if f.rectangle is not None], int)

    def settled(self, placing: Placing) -> Placing:
        """By the overlaps and the cameras alone, which also shows how far those are to be trusted."""
        placing = replace(placing, lenses=placing.lenses[self._examples][self._cameras])
        freedom = max(0, 2 * len(self._frames) - 4 - len(self._examples))
        off = self._tie_misses(*map(placing.of, self._ends.T)).reshape(len(self._ends), -1, 2)
        is_off = np.median(np.median(np.linalg.norm(off, axis=2), axis=1) / self._sds) > 1.5
        for done in range(_STEPS):
            may_curve = is_off and done < _FIRST_STEPS
            placing, is_settled = self._stepped(placing, may_curve=may_curve, heeds_square_on=False)
            variance = (_USUAL_MISFIT_SD**2 + (placing.misfits() ** 2).sum() * bool(freedom)) / (1 + freedom)
            placing = replace(placing, misfit_sd=max(_LEAST_MISFIT_SD, float(np.sqrt(variance))))
            if is_settled and not may_curve:
                break
        return placing

    def finished(self, placing: Placing) -> Placing:
        """Where they leave it open, a photo whose scale was given as if it were square-on is taken to be so."""
        placing = self.settled(placing)
        # Holding a tilted photo square-on would bend its focal length to fit, and hide how unsure that is.
        self._is_square_on &= placing.tangents < _SQUARE_ON_TANGENT
        for _ in range(_STEPS * bool(self._is_square_on.any())):
            placing, is_settled = self._stepped(placing)
            if is_settled:
                break
        return placing

    def _stepped(self, placing: Placing, **priors: bool) -> tuple[Placing, bool]:
        normal, slope = self._equations(placing, **priors)
        step = -splu(normal).solve(slope)[self._columns]
        step *= min(1, _LONGEST_STEP / (longest := np.abs(step[:, 2:]).max() + 1e-12))
        # As an exponential, a change that is common to all of them leaves their overlaps exactly as they were.
        moved = placing.homographies @ expm(np.einsum("nk,kij->nij", step[:, :8], _MOVES))
        moved /= np.cbrt(np.linalg.det(moved))[:, None, None]
        lenses, curvature = placing.lenses + step[:, 8:11], placing.curvature + step[0, 11:]
        return Placing(moved, lenses, curvature, placing.misfit_sd), not longest > _SETTLED

    def uncertainty(self, placing: Placing) -> tuple[Floats, Floats]:
        """The covariance of the logarithms of the photos' sizes, and the variance of a length within each."""
        solve, count = splu(self._equations(placing)[0]).solve, len(self._frames)
        sizes, within = np.empty((count, count)), np.empty(count)
        # A length up the slope takes all of a doubt in the focal length: d ln(1 / cos t) = sin² t d ln f.
        slopes = placing.tangents**2 / (1 + placing.tangents**2)
        for index, own in enumerate(self._columns[:, [_SIZE, *_SHAPE, *_PERSPECTIVE, _FOCAL]]):
            asked = np.zeros((self._unknowns, len(own)))
            asked[own, np.arange(len(own))] = 1
            solved = solve(asked)
            _, *shapes, focal = solved[own].diagonal()
            sizes[index], within[index] = solved[self._columns[:, _SIZE], 0], sum(shapes) + slopes[index] ** 2 * focal
        return sizes, within

    def _equations(
        self, placing: Placing, *, may_curve: bool = False, heeds_square_on: bool = True
    ) -> tuple[csc_array, Floats]:
        everyone, weights = np.arange(len(self._frames)), partial(self._stance_weights, placing, heeds_square_on)
        blocks = [
            self._block(placing, self._ends, self._tie_misses, self._tie_weights),
            self._block(placing, everyone[:, None], self._stances, weights),
        ]
        if len(self._with_rectangle):
            blocks.append(self._block(placing, self._with_rectangle[:, None], self._skews, _robust))
        jacobian, residuals = vstack([each for each, _ in blocks]).tocsr(), np.concatenate([each for _, each in blocks])
        known = [self._frames[index] for index in self._examples]
        sds = np.array([(frame.focal_sd, *np.where(frame.is_calibrated, 1e-6, _BEND_SDS)) for frame in known])
        offsets = placing.lenses[self._examples] - [frame.lens for frame in known]
        curvature_sd = np.sqrt(_CURVATURE_SD**2 + placing.curvature @ placing.curvature / 2)
        sds = np.append(sds, [_TUNNEL_CURVATURE_SD if known[0].is_in_tunnel or may_curve else curvature_sd] * 3)
        offsets = np.append(offsets, placing.curvature)
        held, pulls = np.full(self._unknowns, 1e-6), np.zeros(self._unknowns)
        held[: _SIZE + 1], held[-sds.size :], pulls[-sds.size :] = 1e10, sds**-2, offsets / sds**2
        return csc_array(jacobian.T @ jacobian + diags_array(held)), jacobian.T @ residuals + pulls

    def _block(
        self, placing: Placing, photos: Ints, residuals: Callable[..., Floats], weights: Callable[[Floats], Floats]
    ) -> tuple[coo_array, Floats]:
        """Weighted residuals that have a row for each row of `photos`, and their derivatives by nudging."""
        sides = [placing.of(own) for own in photos.T]
        found, slopes = residuals(*sides), []
        for index, side in enumerate(sides):
            nudged = [replace(side, homographies=side.homographies @ (np.eye(3) + _NUDGE * move)) for move in _MOVES]
            nudged += [replace(side, lenses=side.lenses + _NUDGE * move) for move in np.eye(3)]
            nudged += [replace(side, curvature=side.curvature + _NUDGE * move) for move in np.eye(3)]
            slopes += [(residuals(*sides[:index], each, *sides[index + 1 :]) - found) / _NUDGE for each in nudged]
        weight = weights(found)
        # Its square root stands for all of a row's residuals, which keeps the sparse matrix small.
        weighted = np.nan_to_num(np.stack([*slopes, found], axis=2) * weight[..., None])
        root = np.asarray(np.linalg.qr(weighted, mode="r"))
        rows, columns = np.broadcast_arrays(
            np.arange(root[..., 0].size).reshape(len(root), -1, 1), self._columns[photos].reshape(len(root), 1, -1)
        )
        entries = root[..., :-1].ravel(), (rows.ravel(), columns.ravel())
        return coo_array(entries, shape=(root[..., 0].size, self._unknowns)), root[..., -1].ravel()

    def _tie_misses(self, first: Placing, second: Placing) -> Floats:
        return landed(first, second, self._spots[:, 0], self._spots[:, 1]).reshape(len(self._spots), -1)

    def _tie_weights(self, found: Floats) -> Floats:
        lengths = np.linalg.norm(found.reshape(len(found), -1, 2), axis=2)
        sds = np.maximum(self._sds, np.median(lengths, axis=1))[:, None]
        weights = np.sqrt(_INDEPENDENT_SPOTS / lengths.shape[1] / (1 + (lengths / (3 * sds)) ** 2)) / sds
        return np.asarray(weights.repeat(2, axis=1))

    @staticmethod
    def _stances(photos: Placing) -> Floats:
        return np.hstack([photos.misfits(), photos.perspectives, photos.foreshortenings, photos.perspectives])

    def _stance_weights(self, placing: Placing, heeds_square_on: bool, found: Floats) -> Floats:
        is_square_on = self._is_square_on[:, None] & heeds_square_on
        tilt_sd = _PERSPECTIVE_SD * np.sqrt(max(1, len(found) / _INDEPENDENT_TILTS))
        square_on = _robust(found[:, 4:] / _SQUARE_ON_SDS) / _SQUARE_ON_SDS / np.sqrt(max(1, is_square_on.sum()))
        pinhole = np.full((len(found), 2), 1 / placing.misfit_sd)
        return np.hstack([pinhole, np.full((len(found), 2), 1 / tilt_sd), square_on * is_square_on])

    def _skews(self, photos: Placing) -> Floats:
        """How far each rectangle is from its shape, in standard deviations."""
        frames = [self._frames[index] for index in self._with_rectangle]
        corners = straightened(np.array([frame.rectangle for frame in frames]), photos.lenses[:, 1:])
        a, b, c, d = through(photos.homographies, corners).transpose(1, 0, 2)
        aspects, sds = np.array([(frame.rectangle_aspect, frame.rectangle_sd) for frame in frames]).T
        sides = np.stack([(b - a + c - d) / aspects[:, None], d - a + c - b], axis=2) / 2
        tapers = np.linalg.solve(sides, (a - b + c - d)[..., None])[..., 0] / np.maximum(aspects, 1)[:, None]
        return np.asarray(np.hstack([unevenness(sides.transpose(0, 2, 1) @ sides), tapers / 2]) / sds[:, None])


def _robust(deviations: Floats) -> Floats:
    """Cauchy's weight for each row, so that a card that was not flat, or a photo that was not square-on, gives way."""
    weights = 1 / np.sqrt(1 + (deviations**2).sum(axis=1, keepdims=True) / 9)
    return np.broadcast_to(weights, deviations.shape)
