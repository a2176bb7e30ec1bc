"""Placing keyframes on the wall: each against the one before, and against those of earlier passes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import spsolve

from crackline.geometry import Floats, Points, frame_grid, project
from crackline.io.rigs import Eye
from crackline.register.motion import Motion, align, fit_motion, inside, similarity
from crackline.register.sheet import Stretch
from crackline.register.views import View
from crackline.scale.stereo.scale import SurfaceScale
from crackline.sources.stitched import FlatChart
from crackline.sources.video.chains import LINK_POINTS, Chain, Link
from crackline.sources.video.keyframes import Keyframe

MOST_CARRIED_SD = 0.12
_SD_PER_STEP = 0.003
_BORROWED_STEPS = 2  # a stereo keyframe with no depth takes its scale from this near
_MOST_SCALE_MISMATCH = 0.05
_MOST_STRETCH_PIXELS = 60_000_000
_LONGEST_SIDE_PX = 30_000

Chart = SurfaceScale | FlatChart


def place(chains: Sequence[Chain], charts: Mapping[Keyframe, Chart], eye: Eye | None) -> list[Stretch]:
    """`charts` are those of the keyframes that have millimetres of their own. Their neighbours take theirs."""
    stretches: list[Stretch] = []
    for number, chain in enumerate(chains):
        stretches += _Run(chain, charts, eye).stretches("tracking was lost, or the video cuts" if number else "")
    return sorted(stretches, key=lambda stretch: stretch.views[0].shot.time_s or 0)


class _Run:
    """One chain being placed."""

    def __init__(self, chain: Chain, charts: Mapping[Keyframe, Chart], eye: Eye | None) -> None:
        self.keys, self.charts = chain.keys, [charts.get(key) for key in chain.keys]
        self.eye, self.size = eye, chain.keys[0].size
        self.parents = {link.second: link.first for link in chain.links}
        self.steps = {link.second: link.motion for link in chain.links}
        self.views: dict[int, View] = {}
        self.links: list[Link] = []
        self.doubts: dict[int, float] = {}
        """Of each carried scale, the share that came from zooms which too few points bore out."""

    def stretches(self, why_new: str) -> Iterator[Stretch]:
        """One, unless a keyframe cannot be placed; those beyond it then make another."""
        parts = [(list(range(len(self.keys))), why_new)]
        while parts:
            members, why = parts.pop()
            anchor = next((index for index in members if self.charts[index]), members[0])
            chart = self.charts[anchor] or FlatChart(self.eye, self.size, np.eye(3), np.inf)
            self.views, self.links, self.doubts = {anchor: View(self.keys[anchor], chart, np.eye(3))}, [], {}
            faults, first = {members[0]: why}, anchor
            while first != members[0]:
                if fault := self._place(self.parents[first], first, self.steps[first].reversed(), anchor):
                    faults[first] = fault
                    break
                first = self.parents[first]
            rest: dict[int, list[int]] = {}
            for index in members:
                if index not in self.views and self.parents.get(index) in self.views:
                    faults[index] = self._place(index, self.parents[index], self.steps[index], anchor)
                if index not in self.views:
                    rest[index] = rest.get(self.parents.get(index, -1), [])
                    rest[index].append(index)
            parts += [(part, faults[index]) for index, part in rest.items() if index == part[0]]
            yield Stretch(self._adjusted(), self.charts[anchor] is not None, faults[first])

    def _place(self, index: int, parent: int, motion: Motion, anchor: int) -> str:
        """Adds the keyframe's view, or says why it cannot be added."""
        known, own = self.views[parent], self.charts[index]
        if own is None:
            self.doubts[index] = self.doubts.get(parent, 0) + (0 if motion.is_firm else abs(np.log(motion.zoom)))
        view = View(self.keys[index], own or self._carried(index, known, motion, anchor), np.eye(3))
        turn = _between(view.chart.to_surface(motion.after), known.to_wall(motion.before))
        grid = frame_grid(self.size, 3)
        pitches = view.pitches(grid) / self.views[anchor].pitch
        if turn is None or not 0.2 < pitches[4] < 5 or not (own or np.ptp(np.log(pitches)) < np.log(3)):
            return "the view changed too much to be laid flat with the rest"
        if isinstance(own, SurfaceScale):
            mismatch = abs(np.log(np.hypot(*turn[:2, 0])))
            if isinstance(known.chart, SurfaceScale) and mismatch > max(_MOST_SCALE_MISMATCH, 3 * own.depth_sd):
                return "the surface or its depth changed abruptly"
            turn = _without_zoom(turn, own.to_surface(motion.after))
        view = view.moved(turn)
        corners = np.vstack([view.bounds, *(other.bounds for other in self.views.values())])
        extent_px = np.ptp(corners, axis=0) / min(view.pitch, *(other.pitch for other in self.views.values()))
        if extent_px.prod() > _MOST_STRETCH_PIXELS or extent_px.max() > _LONGEST_SIDE_PX:
            return "the stitched picture grew too large"
        self.links.append(Link(parent, index, motion))
        self.views[index] = self._against_earlier_passes(index, view)
        return ""

    def _carried(self, index: int, known: View, motion: Motion, anchor: int) -> FlatChart:
        """A chart that carries on from a neighbour's, and is less sure of its scale for that."""
        plain = FlatChart(self.eye, self.size, np.eye(3), np.inf)
        step = fit_motion(plain.undistorted(motion.after), plain.undistorted(motion.before), self.size)
        grid = frame_grid(self.size, 7)
        grid = grid[np.isfinite(known.to_wall(grid)).all(axis=1)]
        homography = cv2.findHomography(plain.undistorted(grid), known.to_wall(grid))[0] @ step
        chart = replace(plain, homography=homography)
        measured = [other for other in self.views if self.charts[other]]
        if not measured:
            return chart
        source = min(measured, key=lambda other: abs(other - index))
        middle, steps = np.array([self.size]) / 2, abs(source - index)
        if isinstance(self.charts[anchor], SurfaceScale) and steps > _BORROWED_STEPS:
            return chart
        # Drift in the chain shows as a change of distance that may not have happened.
        zoom = np.log(View(self.keys[index], chart, np.eye(3)).pitch / self.views[source].pitch)
        drift = [_SD_PER_STEP * steps, zoom / 4, self.doubts[index]]
        sd = float(np.linalg.norm([self.views[source].chart.relative_sd(middle)[0], *drift]))
        return replace(chart, sd=sd if sd <= MOST_CARRIED_SD else np.inf)

    def _against_earlier_passes(self, index: int, view: View) -> View:
        """Links the view to wall that was seen before, so that a crack on the way back lands on itself."""
        overlaps = {other: _overlap(view, seen) for other, seen in self.views.items() if abs(other - index) > 2}
        earlier = [other for other in sorted(overlaps, key=lambda other: -overlaps[other]) if overlaps[other] > 0.2]
        grid = frame_grid(self.size, 9)
        for other in dict.fromkeys([*earlier[:1], *sorted(earlier, key=lambda other: -abs(other - index))[:1]]):
            seen = self.views[other]
            there = seen.to_pixels(view.to_wall(grid))
            shared = inside(there, self.size, -0.1 * min(self.size))
            guess = cv2.findHomography(there[shared], grid[shared])[0] if shared.sum() >= 12 else None
            thumbs = self.keys[other].thumb, self.keys[index].thumb
            motion = None if guess is None else align(*thumbs, guess, points_across=LINK_POINTS)
            if motion and (turn := _between(view.to_wall(motion.after), seen.to_wall(motion.before))) is not None:
                self.links.append(Link(other, index, motion))
                view = view.moved(_without_zoom(turn, view.to_wall(motion.after)) if self.keys[index].surface else turn)
        return view

    def _adjusted(self) -> list[View]:
        """Spreads what the loops fail to close by over all their links: first the turns, then the shifts."""
        order = sorted(self.views)
        views = [self.views[index] for index in order]
        if len(self.links) >= len(views):
            ends = np.array([(order.index(link.first), order.index(link.second)) for link in self.links])
            spots = [
                _finite(views[a].to_wall(link.motion.before), views[b].to_wall(link.motion.after))
                for (a, b), link in zip(ends, self.links, strict=True)
            ]
            turns = [similarity(second, first) for first, second in spots]
            angles = _levelled(ends, np.array([np.arctan2(turn[1, 0], turn[0, 0]) for turn in turns]))
            spins = [_spin(angle) for angle in angles]
            gaps = [
                (project(spins[a], first) - project(spins[b], second)).mean(axis=0)
                for (a, b), (first, second) in zip(ends, spots, strict=True)
            ]
            for spin, shift in zip(spins, _levelled(ends, np.array(gaps)), strict=True):
                spin[:2, 2] = shift
            views = [view.moved(spin) for view, spin in zip(views, spins, strict=True)]
        # Angles are read against the horizontal that the camera kept on average.
        across = sum(view.jacobians(np.array([self.size]) / 2)[0, :, 0] / view.pitch for view in views) + np.zeros(2)
        return [view.moved(_spin(-np.arctan2(across[1], across[0]))) for view in views]


def _finite(first: Points, second: Points) -> tuple[Points, Points]:
    known = np.isfinite(first + second).all(axis=1)
    return first[known], second[known]


def _between(sources: Points, targets: Points) -> Floats | None:
    sources, targets = _finite(sources, targets)
    return similarity(sources, targets) if len(sources) >= 4 else None


def _without_zoom(turn: Floats, points: Points) -> Floats:
    """Depth has measured the scale, so tracking may only turn and shift. The points' middle goes where it went."""
    middle = np.nanmean(points, axis=0, keepdims=True)
    rigid = _spin(np.arctan2(turn[1, 0], turn[0, 0]))
    rigid[:2, 2] = (project(turn, middle) - project(rigid, middle))[0]
    return rigid


def _spin(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def _overlap(view: View, other: View) -> float:
    sides = np.minimum(view.bounds[1], other.bounds[1]) - np.maximum(view.bounds[0], other.bounds[0])
    return float(sides.clip(0).prod() / np.ptp(view.bounds, axis=0).prod())


def _levelled(ends: Floats, gaps: Floats) -> Floats:
    """A value for each view, the first one's 0, whose differences along the links best match the gaps."""
    rows = np.repeat(np.arange(len(ends)), 2)
    differences = coo_array((np.tile([-1.0, 1.0], len(ends)), (rows, ends.ravel()))).tocsc()[:, 1:]
    values = spsolve((differences.T @ differences).tocsc(), differences.T @ gaps).reshape(-1, *gaps.shape[1:])
    return np.concatenate([np.zeros_like(values[:1]), values])
