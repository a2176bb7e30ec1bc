"""The pass that finds areas. Its views are a photo's size on the surface, so they are not the other passes' windows."""

import shapely
from pydantic import TypeAdapter

from crackline.pipeline import Outline
from crackline.results import Area
from crackline.scale.flat import region_of
from crackline.scale.stored import polygons_of
from crackline.sources.scene import Scene
from crackline.store.folder import Files
from crackline.survey.inspector import Inspector
from crackline.tiling import Tile

PIECES = TypeAdapter(list[Area])


def find_areas(inspector: Inspector, name: str, scene: Scene, views: list[Tile], targets: list[Outline]) -> Files:
    finder, cards = inspector.means.area_finder, shapely.union_all([shapely.MultiPoint(t).convex_hull for t in targets])
    assert finder
    with scene.picture.reader() as read:
        pieces = [piece for view in views for piece in scene.glances.pieces(finder, read, view)]
    uncovered = [
        piece.model_copy(update={"polygons_px": polygons_of(region_of(piece.polygons_px) - cards)}) for piece in pieces
    ]
    return {name: PIECES.dump_json(uncovered)}
