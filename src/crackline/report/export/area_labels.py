"""labels/of-areas/: the pictures whose areas an inspector has worked on, as `crackline train areas` reads them."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from crackline.edits.areas import patch_of
from crackline.edits.passage import Passage, alone
from crackline.errors import InputError
from crackline.geometry import Mask, Pixels
from crackline.grade.assessed import AssessedInput
from crackline.io.names import portable
from crackline.io.photos import picture_bytes, read_photo
from crackline.measure.areas.outlines import label_map
from crackline.report.digest import Digest
from crackline.report.summary import Summary
from crackline.results import Area
from crackline.scale.flat import mended
from crackline.scale.stored import polygons_of
from crackline.tiling import whole

_FOLDER = "labels/of-areas"


def area_label_files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """Raises InputError if a picture that has labels can no longer be read."""
    opened, kinds, is_any = summary.opened, summary.area_kinds, False
    for result in opened.results({digest.source for digest in summary.inspected if _is_vouched_for(digest)}):
        if result.pyramid and not result.photos:
            continue
        for source in [photo.source for photo in result.photos] or [result.source]:
            entry, name = opened.entries[source], f"{portable(source)}.png"
            try:
                photo = read_photo(opened.folder.original_file(entry))
            except InputError as error:
                if (opened.folder.path / _FOLDER / "areas" / name).exists():
                    raise
                notes.append(f"No labels of areas for {error}.")
                continue
            passage = Passage.between(result.photos, alone(source, entry.sha256, photo.size)) if result.photos else None
            labels, excluded = _maps(result, passage, kinds, photo.size)
            is_shown = ~excluded if photo.surface is None else photo.surface & ~excluded
            yield f"{_FOLDER}/images/{name}", picture_bytes(np.dstack([photo.rgb, np.uint8(255) * is_shown]), ".png")
            yield f"{_FOLDER}/areas/{name}", picture_bytes(labels, ".png")
            is_any = True
    if is_any:
        yield f"{_FOLDER}/kinds.txt", "".join(f"{kind}\n" for kind in kinds).encode()
        words = [str(opened.folder.path / _FOLDER), *(word for kind in kinds for word in ("--class", kind))]
        quoted = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        notes.append(f"To learn the areas: crackline train areas {quoted} --out DIR")


def _is_vouched_for(digest: Digest) -> bool:
    is_edited = any(edit.applied and "area" in edit.action and "note" not in edit.action for edit in digest.edits)
    return not digest.is_left_out and (is_edited or bool(digest.row["checked"] and digest.area_kinds))


def _maps(
    result: AssessedInput, passage: Passage | None, kinds: Sequence[str], size_px: tuple[int, int]
) -> tuple[Pixels, Mask]:
    """Its labels, in which a smaller area lies over a larger one, and what is excluded."""
    patches = [patch_of(area) for area in sorted(result.areas, key=lambda area: -area.area_px)]
    regions = [mended(shapely.Polygon(corners)) for corners in result.excluded_px]
    if passage:
        patches = list(filter(None, map(passage.patch, patches)))
        regions = list(map(passage.area, result.excluded_px))
    excluded = [Area(area_id=0, kind="", polygons_px=polygons_of(region)) for region in regions]
    areas = [Area(area_id=0, **dict(patch)) for patch in patches]
    return label_map(areas, kinds, whole(size_px)), label_map(excluded, [""], whole(size_px)) > 0
