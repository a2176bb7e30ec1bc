"""How far a wall's scale may be carried, since the wall may step forward or back where only one photo shows it.

Overlaps that share ground are of one face, if the camera moved for each. Nothing shows that of two overlaps at the two
ends of a photo. They are taken to be, unless the camera's distance seems to jump there, a scale beyond says otherwise,
or an edge lies between.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations

import networkx as nx
import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from shapely.affinity import scale as scaled

from crackline.geometry import Floats
from crackline.notices import BeyondEdge, MayStep, Notices, some
from crackline.results import WallPhoto
from crackline.scale.placement import MOST_SD, Doubts, are_from_one_spot, steps_on_wall, to_wall
from crackline.scale.stored import shape_of

_LEAST_SHARE = 0.04  # of the smaller photo
_JUMP = np.log(1.2)  # a hand-held camera strays by less
_CLOSE_UP, _MOSTLY_INSIDE = np.log(2), 0.6
_GAP_SDS = 1.5  # so that the interval holds the other scale's reading too
_RUNS_ON = 1.6  # times an edge's length, so that the corner of a neighbour is no way round it
_CUT_PX, _RIM_PX, _LEAST_BEYOND = 1, 8, 0.01

_Pair = tuple[int, int]


def step_doubts(photos: Sequence[WallPhoto], scales: Sequence[tuple[int, Floats]], gaps: Mapping[int, float]) -> Doubts:
    """The `scales` that serve are each a photo and a place on the wall.

    `gaps` are the logarithms of how far the outvoted ones lie off them.
    """
    kept = [photo for photo, _ in scales]
    grounds, sds = _Grounds(photos), defaultdict[Hashable, float](float)
    sources = {*kept, *map(grounds.under_middle, kept)}
    between = nx.restricted_view(grounds.graph, sources, [])
    for photo, gap in gaps.items():
        if (start := grounds.under_middle(photo)) not in sources:
            for node in nx.node_connected_component(between, start):
                sds[node] = max(sds[node], gap / _GAP_SDS if gap / _GAP_SDS < MOST_SD else np.inf)
    sds |= dict.fromkeys(grounds.beyond_jumps(sources), np.inf)
    trusted = [pair for pair in grounds.shared if not sds[grounds.same[pair]]]
    zones = {
        photo: grounds.shapes[photo] - shapely.union_all([grounds.shared[pair] for pair in trusted if photo in pair])
        for photo in range(len(photos))
        if sds[photo]
    }
    notices: Notices = (MayStep(photos=some([photos[photo].source for photo in zones])),) * bool(zones)
    cut_off, named = _beyond_edges(photos, grounds.shapes, scales)
    notices += (BeyondEdge(photos=some(named)),) * bool(named)
    return Doubts(np.array([sds[photo] for photo in range(len(photos))]), zones, cut_off, notices)


def _beyond_edges(
    photos: Sequence[WallPhoto], shapes: Sequence[shapely.Geometry], scales: Sequence[tuple[int, Floats]]
) -> tuple[shapely.Geometry, list[str]]:
    """What no way round the edges leads to from a scale, and the photos whose edges bound it.

    A scale still serves all of its own photo, as it would alone.
    """
    cuts = [
        (photo.source, scaled(shapely.LineString(line), _RUNS_ON, _RUNS_ON).buffer(_CUT_PX))
        for photo in photos
        for line in photo.edges_px
    ]
    if not cuts:
        return shapely.Polygon(), []
    whole = shapely.union_all(shapes)
    parts = shapely.get_parts(whole - shapely.union_all([cut for _, cut in cuts]))
    own = [min(parts, key=shapely.Point(place).distance) for _, place in scales]
    reached = shapely.union_all([*own, *(shapes[photo] for photo, _ in scales)]).buffer(2 * _CUT_PX)
    beyond = shapely.get_parts(whole - reached)
    beyond = shapely.union_all(beyond[shapely.area(beyond) > _LEAST_BEYOND * shapely.area(shapes).min()])
    rim = beyond.buffer(3 * _CUT_PX, join_style="mitre") & reached
    named = dict.fromkeys(source for source, cut in cuts if cut.intersects(rim))
    return beyond.buffer(_RIM_PX, join_style="mitre") - reached, list(named or dict(cuts)) * bool(beyond.area)


class _Grounds:
    """A ground is a set of overlaps that share places, and is named by one of them. `graph` ties photos to theirs."""

    def __init__(self, photos: Sequence[WallPhoto]) -> None:
        outlines = shapely.make_valid([shapely.Polygon(photo.outline_px) for photo in photos])
        self.shapes = outlines - shapely.make_valid([shape_of(photo.elsewhere_px) for photo in photos])
        self._areas, self._photos = shapely.area(outlines), photos
        # Along the direction that a tilt does not shorten, a pixel's size goes with the distance. So does a frame's.
        pitches = np.array([np.linalg.svd(steps_on_wall(each, _middle(each))[0])[1][1] for each in photos])
        self._distances = np.log([pitches, pitches * [np.hypot(*each.size_px) for each in photos]]).T
        self.shared: dict[_Pair, shapely.Geometry] = {}
        self._pairs: dict[int, list[_Pair]] = defaultdict(list)
        for a, b in shapely.STRtree(self.shapes).query(self.shapes).T.tolist():
            if a < b and self._share(part := self.shapes[a] & self.shapes[b], a, b) > _LEAST_SHARE:
                self.shared[a, b] = part
                self._pairs[a].append((a, b))
                self._pairs[b].append((a, b))
        self.same = DisjointSet(self.shared)
        telling = {(a, b) for a, b in self.shared if not are_from_one_spot(photos[a], photos[b])}
        for one, other in (each for pairs in self._pairs.values() for each in combinations(pairs, 2)):
            is_open = {one, other} <= telling and not self.same.connected(one, other)
            if is_open and self._share(self.shared[one] & self.shared[other], *one, *other) > _LEAST_SHARE:
                self.same.merge(one, other)
        self.graph = nx.Graph((photo, self.same[pair]) for pair in self.shared for photo in pair)
        self.graph.add_nodes_from(range(len(photos)))

    def under_middle(self, photo: int) -> Hashable:
        """The ground that its scale is for, or the photo itself if that lies between several."""
        middle = to_wall(self._photos[photo], _middle(self._photos[photo]))[0]
        pairs = [pair for pair in self._pairs[photo] if shapely.intersects_xy(self.shared[pair], *middle)]
        grounds = {self.same[pair] for pair in pairs or self._pairs[photo]}
        return grounds.pop() if len(grounds) == 1 else photo

    def beyond_jumps(self, sources: set[Hashable]) -> Iterator[Hashable]:
        """The grounds that only a jump ties to the `sources`, and their photos."""
        level = DisjointSet(self.graph)
        for photo, pairs in self._pairs.items():
            for one, other in combinations(pairs, 2):
                if not level.connected(self.same[one], self.same[other]) and not self._jumps(photo, one, other):
                    level.merge(self.same[one], self.same[other])
        for photo in self._pairs:
            if len(own := {level[ground] for ground in self.graph[photo]}) == 1:
                level.merge(photo, own.pop())
        reached = {level[node] for node in sources}
        tied = set().union(*(part for part in nx.connected_components(self.graph) if part & sources))
        for ground in {self.same[pair] for pair in self.shared} & tied:
            if level[ground] not in reached:
                yield from {ground, *self.graph[ground]} - sources

    def _jumps(self, photo: int, one: _Pair, other: _Pair) -> bool:
        """Whether its two neighbours seem to be taken from different distances, and neither is its close-up."""
        for pair in (one, other):
            nearer = self._apart(*pair)
            if nearer > _CLOSE_UP or (nearer > _JUMP and self._share(self.shared[pair], *pair) > _MOSTLY_INSIDE):
                return False
        return bool(self._apart(sum(one) - photo, sum(other) - photo) > _JUMP)

    def _apart(self, first: int, second: int) -> float:
        return float(np.abs(self._distances[first] - self._distances[second]).min())

    def _share(self, part: shapely.Geometry, *photos: int) -> float:
        return float(part.area / self._areas[list(photos)].min())


def _middle(photo: WallPhoto) -> Floats:
    return np.asarray((np.array([photo.size_px]) - 1) / 2)
