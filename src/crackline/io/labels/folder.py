"""A folder of pictures and their labels, in whichever format and layout."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

import numpy as np

from crackline.errors import InputError, UsageError
from crackline.geometry import Mask
from crackline.io.folders import files_below
from crackline.io.labels.formats import read_json, read_xml
from crackline.io.labels.shapes import Annotation, Boxes, Shape, bounds, boxes_from_mask, draw, reading
from crackline.io.labels.sources import roboflow_source, source_photos, typed_key
from crackline.io.labels.yolo import class_names, read_yolo
from crackline.io.masks import MaskSource, name_key, read_mask
from crackline.io.photos import Photo, read_photo

_FORMATS = "Pascal VOC, COCO, YOLO, LabelMe, CVAT or Label Studio"
_NOT_A_CRACK = re.compile(r"(\b|_)(no|non|not|un)[\W_]*crack|crack[\W_]*(free|less)")


@dataclass(frozen=True)
class Sample:
    photo: Photo
    boxes: Boxes
    mask: Mask | None
    """None when any crack in the picture has only a box."""


@dataclass(frozen=True)
class Labelled:
    """A picture and where its labels are. Nothing is decoded until `load`."""

    name: str
    picture: Path
    stated_source: str | None
    """From sources.csv, or else from a name that Roboflow gave."""
    annotation: Annotation | None
    mask_file: Path | None

    @property
    def source_photo(self) -> str:
        return self.stated_source or self.name

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.picture.read_bytes()).hexdigest()

    def load(self) -> Sample:
        photo = read_photo(self.picture)
        shapes = placed_shapes(self.annotation, self.picture, photo) if self.annotation else []
        boxed = [shape for shape in shapes if shape.kind == "box"]
        with reading(self.annotation.file if self.annotation else self.picture, "as a mask"):
            drawn = draw([shape for shape in shapes if shape.kind != "box"], photo.size)
        mask = read_mask(self.mask_file, photo.size) if self.mask_file else None if boxed else drawn
        boxes = np.vstack([bounds(boxed), boxes_from_mask(drawn if mask is None or self.annotation else mask)])
        boxes = np.clip(boxes, 0, photo.size * 2)
        # A stray click leaves a box with no area.
        return Sample(photo, boxes[(boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)], mask)


@dataclass(frozen=True)
class LabelSet:
    pictures: tuple[Labelled, ...]
    warnings: tuple[str, ...]


def read_labels(
    folder: Path, classes: Collection[str] = (), labels: Path | None = None, *, with_masks: bool = True
) -> LabelSet:
    """The labelled pictures below a folder: by masks in `masks/`, by label files anywhere, or by both.

    `classes` names the classes that are cracks. By default they are those with "crack" in their name, or the only one.
    `labels` is a label file, or a folder of them, that lies elsewhere.
    """
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    masks, images = child_named(folder, "masks"), child_named(folder, "images") or folder
    files = files_below(images if masks else folder, skip=lambda child: child == masks)
    names = {file: file.relative_to(images if file.is_relative_to(images) else folder).as_posix() for file in files}
    warnings: list[str] = []
    annotations = _cracks_only(_annotations(labels or folder, files, warnings), classes, folder, warnings)
    mask_files = _mask_files(masks, names, optional=annotations) if masks and with_masks else {}
    sources = source_photos(folder, files, warnings.append)
    pictures = tuple(
        Labelled(
            name, file, sources.get(file) or roboflow_source(file.name), annotations.get(file), mask_files.get(file)
        )
        for file, name in names.items()
        if file in annotations or file in mask_files
    )
    if not pictures:
        raise UsageError(f"{folder}: no pictures with masks or with labels of {_FORMATS}")
    if unlabelled := [name for file, name in names.items() if file not in annotations and file not in mask_files]:
        warnings.append(
            f"{folder}: {len(unlabelled)} pictures have no label file and were left out, such as {unlabelled[0]}. "
            "An empty label file marks a picture as free of cracks"
        )
    return LabelSet(pictures, tuple(dict.fromkeys(warnings)))


def child_named(folder: Path, name: str) -> Path | None:
    return next((child for child in folder.iterdir() if child.name.lower() == name and child.is_dir()), None)


def refuse_shared(training: Iterable[Labelled], test: Iterable[Labelled]) -> None:
    """Raise if a test picture is a copy of a training picture, or the two have one source photo."""
    trained = list(training)
    by_digest = {item.digest: item for item in trained}
    by_source = {typed_key(item.source_photo): item for item in trained}
    by_stated = {typed_key(item.stated_source): item for item in trained if item.stated_source}
    for item in test:
        if other := by_digest.get(item.digest):
            cause = "is the same picture as"
        # Bare file names repeat between folders (0001.jpg), so one of the two must state its source photo.
        elif other := (by_source if item.stated_source else by_stated).get(typed_key(item.source_photo)):
            cause = f"shares the source photo {item.source_photo} with"
        else:
            continue
        raise InputError(item.picture, f"{cause} {other.picture}, which is used for training")


def _mask_files(folder: Path, names: dict[Path, str], optional: Collection[Path]) -> dict[Path, Path]:
    source = MaskSource(folder, names.values())
    found = {file: source.find(name) for file, name in names.items() if name in source or file not in optional}
    if orphans := sorted(set(files_below(folder)) - set(found.values())):
        raise InputError(orphans[0], "this mask has no picture")
    return found


def _annotations(place: Path, pictures: Sequence[Path], warnings: list[str]) -> dict[Path, Annotation]:
    by_name: dict[str, list[Path]] = defaultdict(list)
    for picture in pictures:
        by_name[name_key(picture.stem)].append(picture)
        by_name[name_key(picture.name)].append(picture)
        by_name[_upload_key(picture.name)].append(picture)
    names_for = cache(lambda parent: class_names(parent.resolve(), place.resolve(), warnings.append))
    found: dict[Path, Annotation] = {}
    guesses: dict[str, str] = {}
    for file in files_below(place, {".xml", ".json", ".txt"}) if place.is_dir() else [place]:
        match file.suffix.lower():
            case ".xml":
                entries = read_xml(file)
            case ".json":
                entries = read_json(file, guesses)
            case _:
                entries = read_yolo(file, names_for(file.parent), has_picture=name_key(file.stem) in by_name)
        for entry in entries:
            picture = _picture_of(entry, by_name)
            if picture in found:
                raise InputError(picture, f"is labelled twice, in {found[picture].file} and {file}. Keep one")
            found[picture] = entry
    if len(guesses) > 1:  # a class would have two spellings, and one of them would count as background
        raise UsageError(f"{place}: the encoding of its JSON files is unclear. Save them as UTF-8")
    warnings += guesses.values()
    return found


def _upload_key(name: str) -> str:
    """What Django, and so Label Studio, leaves of a name. The slash sets it apart from real names."""
    return "/" + re.sub(r"[^-\w.]", "", name_key(name).replace(" ", "_"))


def _picture_of(entry: Annotation, by_name: dict[str, list[Path]]) -> Path:
    """Files get renamed and moved after labelling, so a label file's own name counts for more than the one inside."""
    stated = PureWindowsPath(entry.picture)
    wanted = [entry.file.stem] if entry.named_after_picture else []
    wanted += [stated.name, stated.stem] if entry.picture else []
    wanted += [entry.uploaded_as, _upload_key(entry.uploaded_as)] if entry.uploaded_as else []
    candidates = next((by_name[key] for key in map(name_key, wanted) if key in by_name), [])
    if not candidates:
        raise InputError(entry.file, f"its picture, {stated.name or entry.file.stem}, is not in the folder")
    hints = {*entry.file.parent.parts, *([] if entry.named_after_picture else stated.parent.parts)}

    def nearness(picture: Path) -> tuple[int, int, bool]:
        folders = set(picture.parent.parts)
        return len(folders & hints), -len(folders - hints), name_key(picture.name) == name_key(stated.name)

    best, *others = sorted(candidates, key=nearness, reverse=True)
    if others and nearness(others[0]) == nearness(best):
        raise InputError(entry.file, f"could belong to {best} or to {others[0]}")
    return best


def _cracks_only(
    annotations: dict[Path, Annotation], classes: Collection[str], folder: Path, warnings: list[str]
) -> dict[Path, Annotation]:
    shapes = [shape for entry in annotations.values() for shape in entry.shapes]
    used = {name_key(shape.label) for shape in [each for each in shapes if each.kind != "points"] or shapes}
    if classes:
        cracks = used & {name_key(name) for name in classes}
    else:
        possible = {name for name in used if not _NOT_A_CRACK.search(name)}
        cracks = possible if len(used) == 1 else {name for name in possible if "crack" in name}
    if used and not cracks:
        remedy = f"None of them is {' or '.join(classes)}" if classes else "Say which are cracks with --class"
        cause = f"{folder}: its classes are {', '.join(sorted(used))}. {remedy}"
        raise UsageError(". ".join([cause, *dict.fromkeys(warnings)]))
    if others := ", ".join(sorted(used - cracks)):
        warnings.append(f"{folder}: these classes count as background: {others}")
    return {
        picture: replace(entry, shapes=tuple(shape for shape in entry.shapes if name_key(shape.label) in cracks))
        for picture, entry in annotations.items()
    }


def placed_shapes(entry: Annotation, picture: Path, photo: Photo) -> list[Shape]:
    """The shapes in pixels, once they are known to fit the picture."""
    actual = "{} is {} x {} px".format(picture.name, *photo.size)
    if all(entry.size) and entry.size != photo.size:
        turned = photo.orientation > 4 and entry.size == photo.size[::-1]
        cause = ". The labelling tool ignored the photo's EXIF rotation" if turned else ""
        raise InputError(entry.file, "labels a picture of {} x {} px, but {}{}".format(*entry.size, actual, cause))
    if entry.shapes and all(shape.kind == "points" for shape in entry.shapes):
        raise InputError(
            entry.file, "marks its cracks with points or tags alone. Draw polygons, rectangles or line strips"
        )
    size = np.array(photo.size)
    slack = np.maximum(2, 0.01 * size)  # tools round, and hands overshoot the edge
    shapes = [replace(shape, values=shape.values * size) if entry.normalised else shape for shape in entry.shapes]
    for shape in shapes:
        if shape.kind == "runs":
            if shape.values.sum() != size.prod():
                raise InputError(entry.file, f"a mask's run lengths do not add up to its picture: {actual}")
            continue
        reach = size if shape.may_overhang else slack
        if (shape.values < -reach).any() or (shape.values > size + reach).any():
            where = "({:.0f}, {:.0f}) to ({:.0f}, {:.0f})".format(*bounds([shape])[0])
            raise InputError(entry.file, f"the {shape.kind} from {where} lies outside its picture: {actual}")
    return [shape for shape in shapes if shape.kind != "points"]
