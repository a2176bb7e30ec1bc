"""The tracer's steps in order, and its result: smooth lines, a point to each pixel of length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import networkx as nx
import numpy as np
from scipy.spatial import cKDTree

from crackline.errors import TooComplexError
from crackline.geometry import Floats, Ints, Mask, Pixels, Points, arc_lengths, median, resample, smooth_line, unit
from crackline.skeleton import neighbours, thin
from crackline.trace.between import Surroundings
from crackline.trace.gaps import bridge_gaps
from crackline.trace.graph import GAP, RADIUS, CrackGraph, Edge, skeleton_graph
from crackline.trace.outline import fill_pinholes
from crackline.trace.tidy import merge_junctions, prune_spurs

MIN_LENGTH_PX = 10.0
# Noise is all tips and junctions, with hardly any line between them. A little of it is traced all the same.
_NOISE_PX_A_NODE = 8
_HARMLESS_NODES, _HARMLESS_NODES_A_MEGAPIXEL = 4000, 600
# Time and memory grow in step with these, so they bound both.
MAX_LINE_PX, MAX_NODES = 3_000_000, 100_000
_SHORTEST_LOOP_PX = 5  # merged junctions leave smaller ones, which go round nothing and shrink to a point


@dataclass(frozen=True)
class Line:
    nodes: tuple[int, int]
    is_tip: tuple[bool, bool]
    points: Points
    radii_px: Floats
    """Half the mask's width."""
    gaps: Mask


Network = tuple[Line, ...]


@dataclass(frozen=True)
class Skeleton:
    """All that tracing needs of a mask. A mosaic gathers it window by window."""

    pixels: Ints
    """In reading order."""
    edge_pixels: Points
    levels: Pixels
    """The finder's probability at each of `pixels`, 0 to 255. Empty if it gives none."""

    @classmethod
    def of(cls, mask: Mask | None, probability: Pixels | None = None) -> Self:
        if mask is None or not mask.any():
            return cls(np.empty((0, 2), int), np.empty((0, 2)), np.empty(0, np.uint8))
        mask, edge_pixels = fill_pinholes(np.ascontiguousarray(mask))
        x, y = (pixels := thin(mask)).T
        return cls(pixels, edge_pixels, np.empty(0, np.uint8) if probability is None else probability[y, x])

    @cached_property
    def outline(self) -> cKDTree:
        return cKDTree(self.edge_pixels, balanced_tree=False)


def trace(mask: Mask, around: Surroundings | None = None) -> list[Network]:
    """The cracks of a mask, longest first. Blobs and specks that are hardly longer than wide are left out.

    Without its surroundings, only short gaps are bridged.

    >>> mask = np.zeros((50, 200), bool)
    >>> mask[20:25, 10:190] = True
    >>> [(len(network), len(network[0].points) - 1) for network in trace(mask)]
    [(1, 180)]
    """
    skeleton = Skeleton.of(mask)
    check_traceable(skeleton.pixels, mask.size)
    return trace_skeleton(skeleton, around)


def check_traceable(pixels: Ints, area_px: int) -> None:
    """Raises TooComplexError for the skeleton of noise, and for more than one picture or window can hold."""
    in_parts = "Inspect the picture in parts, or leave some of it out with --ignore"
    if len(pixels) > MAX_LINE_PX:
        raise TooComplexError(f"its mask has {len(pixels):,} px of line, over the limit of {MAX_LINE_PX:,}. {in_parts}")
    nodes = np.count_nonzero((neighbours(pixels) >= 0).sum(axis=1) != 2) if len(pixels) else 0
    if nodes > max(len(pixels) / _NOISE_PX_A_NODE, _HARMLESS_NODES + _HARMLESS_NODES_A_MEGAPIXEL * area_px / 1e6):
        raise TooComplexError(
            f"its mask is noise: it has {nodes:,} tips and junctions in {len(pixels):,} px of line. "
            "Leave that area out with --ignore"
        )
    if nodes > MAX_NODES:
        raise TooComplexError(f"its mask has {nodes:,} tips and junctions, over the limit of {MAX_NODES:,}. {in_parts}")


def pruned_graph(skeleton: Skeleton) -> CrackGraph:
    graph = skeleton_graph(
        skeleton.pixels, neighbours(skeleton.pixels), skeleton.outline.query(skeleton.pixels)[0] + 0.5
    )
    prune_spurs(graph)
    return graph


def trace_skeleton(skeleton: Skeleton, around: Surroundings | None = None) -> list[Network]:
    if not len(skeleton.pixels):
        return []
    graph = pruned_graph(skeleton)
    bridge_gaps(graph, around)
    prune_spurs(graph)
    merge_junctions(graph)
    networks = []
    for piece in nx.connected_components(graph.links):
        edges = sorted({(min(edge[:2]), max(edge[:2]), edge[2]) for node in piece for edge in graph.edges(node)})
        length = sum(graph.length(edge) for edge in edges)
        if length >= max(MIN_LENGTH_PX, 1.5 * max((graph.path(edge)[:, RADIUS].max() for edge in edges), default=0)):
            numbers = {node: number for number, node in enumerate(sorted(piece))}
            lines = (_line(graph, edge, numbers, skeleton.outline) for edge in edges)
            kept = tuple(ln for ln in lines if ln.nodes[0] != ln.nodes[1] or len(ln.points) > _SHORTEST_LOOP_PX)
            networks.append((-length, min(piece), kept))
    return [network for _, _, network in sorted(networks) if network]


def _line(graph: CrackGraph, edge: Edge, numbers: dict[int, int], outline: cKDTree) -> Line:
    path = graph.path(edge)
    is_tip = graph.degree(edge[0]) == 1, graph.degree(edge[1]) == 1
    for node, tip in zip(edge[:2], is_tip, strict=True):
        path = (_finish_tip(path, outline) if tip else _finish_junction(path, graph.spots[node]))[::-1]
    path = _evenly(path)
    path[:, :RADIUS] = smooth_line(path[:, :RADIUS], max(2.0, 0.7 * median(path[:, RADIUS])))
    path = _evenly(path)
    return Line((numbers[edge[0]], numbers[edge[1]]), is_tip, path[:, :RADIUS], path[:, RADIUS], path[:, GAP] > 0.4)


def _evenly(path: Floats) -> Floats:
    return resample(path, 1.0, arc_lengths(path[:, :RADIUS]))


def _finish_junction(path: Floats, junction: Floats) -> Floats:
    """Run straight through the junction's own width, where thinning bends a line."""
    inside = min(int(junction[RADIUS]), len(path) // 3)
    return np.vstack([junction, path[inside + 1 :]])


def _finish_tip(path: Floats, outline: cKDTree) -> Floats:
    """Put back what thinning took from a square end. A brush's round end overshoots the crack, and stays off."""
    radius = median(path[: int(6 + 3 * path[:20, RADIUS].max()), RADIUS])
    hook = min(int(radius) + 1, len(path) // 4)
    base = path[hook]
    direction = unit((base - path[min(len(path) - 1, hook + int(5 + 2 * radius))])[:RADIUS])
    offsets = outline.data[outline.query_ball_point(base[:RADIUS], hook * 1.5 + 1.5 * radius + 2)] - base[:RADIUS]
    ahead, aside = offsets @ direction, offsets @ (-direction[1], direction[0])
    own = np.abs(aside) <= radius + 1
    if not own.any():
        return path
    ahead, aside = ahead[own], aside[own]
    end = ahead.max() + 0.5
    # How far the outline reaches along both diagonals tells a square end (2r) from a round one (1.41r).
    corners = ((ahead + aside).max() + (ahead - aside).max()) / 2 + 1 - (end - radius)
    roundness = np.clip((1.9 - corners / radius) / 0.35, 0, 1)
    tip = base.copy()
    tip[:RADIUS] += direction * max(0.5, end - roundness * radius)
    return np.vstack([tip, path[hook:]])
