"""labels/: the pictures that an inspector has worked on, with corrected masks, as `crackline train` reads them."""

from collections.abc import Iterator

import cv2
import numpy as np

from crackline.edits.mask import corrected_mask, excluded_mask, undecided_mask
from crackline.errors import InputError
from crackline.io.names import portable
from crackline.io.photos import picture_bytes, read_photo
from crackline.io.tables import table_text
from crackline.notices import counted
from crackline.report.export.area_labels import area_label_files
from crackline.report.export.wall_labels import photo_labels
from crackline.report.summary import Summary

# A note or a scale says nothing about whether the mask is right.
_VOUCHING = {"accept", "reject", "draw", "add", "dismiss", "exclude", "threshold"}


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """Raises InputError if a picture that has labels cannot be given new ones: the earlier set is then the better."""
    opened, listed = summary.opened, []

    def has_labels(source: str) -> bool:
        names = (f"{name}{'.png' * n}" for name in (source, portable(source)) for n in (1, 2))
        return any((opened.folder.path / "labels/masks" / name).is_file() for name in names)

    for digest in summary.inputs:
        sources = opened.entries[digest.source].photos or (digest.source,)
        if digest.row["status"] == "failed" and any(map(has_labels, sources)):
            raise InputError(digest.source, digest.message)
    reviewed = {
        digest.source
        for digest in summary.inspected
        if not digest.is_left_out
        and (digest.row["checked"] or any(edit.applied and edit.action in _VOUCHING for edit in digest.edits))
    }
    pictures = (
        (result, *numbered)
        for result in opened.results(reviewed)
        for numbered in enumerate([photo.source for photo in result.photos] or [result.source])
    )
    for result, index, name in pictures:
        entry = opened.entries[name]
        try:
            if result.pyramid and not result.photos:
                raise InputError(name, "a mosaic is too large to train on whole")
            original = opened.folder.original_file(entry)
            found = read_photo(opened.folder.part("mask", name)).rgb[..., 0] > 0
        except InputError as error:
            if has_labels(name):
                raise
            notes.append(f"No labels for {error}.")
            continue
        if result.photos:
            mask, excluded, undecided = photo_labels(result, index, found)
        else:
            mask = corrected_mask(found, result)
            excluded, undecided = excluded_mask(result, mask.shape), undecided_mask(result, mask)
        picture, unknown = original.read_bytes(), excluded | undecided
        if has_holes := bool(unknown.any()):
            # An excluded area may hold cracks, and a candidate may be one. Neither must be learnt as sound concrete.
            bgr = read_photo(original).rgb[..., ::-1].copy()
            bgr[excluded] = cv2.mean(bgr)[:3]
            picture = cv2.imencode(".png", np.dstack([bgr, np.uint8(255) * ~unknown]))[1].tobytes()
        name = portable(name) + ".png" * (has_holes or original == opened.folder.part("picture", name))
        yield f"labels/images/{name}", picture
        yield f"labels/masks/{name}.png", picture_bytes(mask, ".png")
        threshold = result.reference_threshold
        listed.append({"image": f"images/{name}", "source_photo": entry.sha256, "threshold": threshold})
    if listed:
        yield "labels/sources.csv", table_text(("image", "source_photo"), listed).encode()
    if with_threshold := [row for row in listed if row["threshold"]]:
        yield "labels/thresholds.csv", table_text(("image", "threshold"), with_threshold).encode()
    yield from area_label_files(summary, notes)
    if others := len(summary.inspected) - len(reviewed):
        what = "labels of cracks" if summary.area_kinds else "labels"
        notes.append(
            f"No {what} for {counted(others, 'input')} that nobody has corrected or checked in crackline review: "
            "a model learns nothing from its own word."
        )
