"""Telling parallel faces apart, as at a pilaster, a step or a recess.

To one overlap, a nearer face is only a longer stride of the camera. But an overlap that holds two faces shows that they
differ, as do three overlaps that do not add up. Every overlap that shares ground with either is of that face too.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import combinations, permutations

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import Delaunay, cKDTree

from crackline.geometry import Mask, Points, project
from crackline.register.placing import Ties

Key = tuple[int, int, bool]
"""Two photos, and whether it is their spots that lie apart."""
_LEAST_SPOTS, _LEAST_SHARED, _LONGEST_SIDE, _BEYOND = 10, 3, 2, 0.8
_LEAST_OFF = 0.024  # of a half-diagonal
_EVENLY, _NEIGHBOURS, _STRAY = 0.65, 4, 1.8


class Patch:
    """Spots of one surface in one photo. They may lie on both sides of something else, so their hull will not do."""

    def __init__(self, spots: Points) -> None:
        self.spots = spots

    @cached_property
    def without_strays(self) -> Points:
        """A few cells of another surface agree by chance."""
        reaches = cKDTree(self.spots).query(self.spots, [_NEIGHBOURS + 1])[0][:, 0]
        return np.asarray(self.spots[reaches <= _STRAY * np.median(reaches)])

    @cached_property
    def _mesh(self) -> tuple[Delaunay, Mask]:
        mesh = Delaunay(self.without_strays, qhull_options="QJ")
        corners = mesh.points[mesh.simplices]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        return mesh, longest < _LONGEST_SIDE * np.median(longest)

    def covers(self, points: Points) -> Mask:
        mesh, is_small = self._mesh
        return np.asarray(np.append(is_small, False)[mesh.find_simplex(points)])


def _has_step(ties: Ties) -> bool:
    """Past a step all spots are about equally far off. Round a corner or a curve, they are ever farther."""
    here, there = ties.apart
    if len(here) < _LEAST_SPOTS or not ties.folded_area:
        return len(here) >= _LEAST_SPOTS
    least, most = np.quantile(np.linalg.norm(_carried(here, ties.here, ties.there) - there, axis=1), (0.1, 0.9))
    return bool(least > max(_LEAST_OFF, _EVENLY * most))


def _carried(points: Points, sources: Points, targets: Points) -> Points:
    homography, _ = cv2.findHomography(sources, targets)
    return points * np.nan if homography is None else project(homography, points)


class Faces:
    """Each face is named by one of its keys. Unless there is a step somewhere, each key is left a face of its own."""

    def __init__(self, ties: Sequence[Ties], held: Container[tuple[int, int]]) -> None:
        """`held` are the pairs that a fit has borne out."""
        self._patches: dict[int, dict[Key, Patch]] = defaultdict(dict)
        for each in ties:
            for is_apart, spots in enumerate([(each.here, each.there), each.apart][: 1 + _has_step(each)]):
                for photo, own in zip((each.first, each.second), spots, strict=True):
                    self._patches[photo][each.first, each.second, bool(is_apart)] = Patch(own)
        self._steps = [((e.first, e.second, False), (e.first, e.second, True)) for e in ties if _has_step(e)]
        self._steps += self._open_loops({(e.first, e.second) for e in ties if not e.folded_area}, held)
        self._same = DisjointSet(key for own in self._patches.values() for key in own)
        for _, *keys in sorted(self._sharing_ground() if self._steps else (), reverse=True):
            # The surest come first, since a few spots may stray over an edge.
            if (faces := {self._same[key] for key in keys}) not in map(self._faces_of, self._steps) and len(faces) > 1:
                self._same.merge(*keys)
        self._rivals: dict[Key, set[Key]] = defaultdict(set)
        for pair in (*map(self._faces_of, self._steps), *self._beyond_steps()):
            for face, other in permutations(pair):
                self._rivals[face].add(other)

    def of(self, first: int, second: int) -> Key:
        return self._same[key] if (key := (first, second, False)) in self._same else key

    def rivals(self, faces: set[Key]) -> set[Key]:
        """Those that lie, or may well lie, at another depth than one of these."""
        return set[Key]().union(*(self._rivals.get(face, ()) for face in faces))

    def patches(self, photo: int, faces: set[Key]) -> dict[Key, Patch]:
        return {key: patch for key, patch in self._patches[photo].items() if self._same[key] in faces}

    def _faces_of(self, keys: Sequence[Key]) -> set[Key]:
        return {self._same[key] for key in keys}

    def _open_loops(self, pairs: set[tuple[int, int]], held: Container[tuple[int, int]]) -> Iterator[tuple[Key, Key]]:
        """Where a third photo has one spot in common with each of two, and their own overlap puts it somewhere else."""
        for third, own in self._patches.items():
            for one, other in combinations((key for key in own if not key[2] and key[:2] in pairs), 2):
                first, second = (key[0] + key[1] - third for key in (one, other))
                across = (min(first, second), max(first, second), False)
                if across[:2] not in pairs or all(key[:2] in held for key in (one, other, across)):
                    continue
                if (is_shared := own[other].covers(own[one].spots)).sum() >= _LEAST_SHARED:
                    here = self._patches[first][one].spots[is_shared]
                    there = _carried(own[one].spots[is_shared], own[other].spots, self._patches[second][other].spots)
                    direct = (self._patches[photo][across].spots for photo in (first, second))
                    misses = np.linalg.norm(_carried(here, *direct) - there, axis=1)
                    if np.median(misses) > _LEAST_OFF and self._patches[first][across].covers(here).mean() < 0.5:
                        yield from ((across, one), (across, other))

    def _sharing_ground(self) -> Iterator[tuple[int, Key, Key]]:
        for own in self._patches.values():
            for (key, patch), (other_key, other) in combinations(own.items(), 2):
                shared = max(patch.covers(other.spots).sum(), other.covers(patch.spots).sum())
                if shared >= _LEAST_SHARED:
                    yield int(shared), key, other_key

    def _beyond_steps(self) -> Iterator[set[Key]]:
        """What lies on the far side of a step is not known to come back to the same depth."""
        for step in self._steps:
            faces = [self._same[key] for key in step]
            for photo in set(step[0][:2]) & set(step[1][:2]):
                known = ([each.without_strays for each in self.patches(photo, {face}).values()] for face in faces)
                trees = [cKDTree(np.vstack(spots)) for spots in known]
                for key, patch in self._patches[photo].items():
                    farther = np.argmax([tree.query(patch.spots)[0] for tree in trees], axis=0)
                    if self._same[key] not in faces and max(farther.mean(), 1 - farther.mean()) > _BEYOND:
                        yield {self._same[key], faces[round(farther.mean())]}
