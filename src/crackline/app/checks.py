"""A quick look at a photo before any crack is sought, so that a bad one can be taken again on site."""

import base64
import hashlib
import threading
import time
from collections.abc import Collection
from math import prod
from pathlib import Path
from typing import cast

from crackline.app import scales
from crackline.app.job import Job
from crackline.app.words import plain
from crackline.errors import CracklineError, InputError, NoScaleError
from crackline.grade.cautions import capture_faults
from crackline.io.atomic import write_atomic
from crackline.io.inputs import Input
from crackline.io.lens import lens_for, read_lens
from crackline.io.photos import Photo, read_photo
from crackline.io.pyramid import jpeg, within
from crackline.io.tiff import tiff_size
from crackline.io.video import VIDEO_SUFFIXES
from crackline.measure.capture import check_capture
from crackline.notices import Blurred, Clipped, FlashFired, Tilted
from crackline.options import InspectOptions, ScaleChoice, scales_in
from crackline.results import Frozen
from crackline.scale.choice import scale_for
from crackline.scale.marker import find_markers
from crackline.store.folder import WORK
from crackline.store.versioned import read_cache

_THUMBNAIL_PX, _SHOWN_PX = 400, 8192
_MOMENT_S = 0.5
_LARGEST_TIFF_PIXELS = 100_000_000
_WORTH_RETAKING = {Blurred: "Blurred", Clipped: "Badly exposed", FlashFired: "Flash", Tilted: "Steep angle"}
_DECODING = threading.Lock()  # one large photo in memory at a time


class Fault(Frozen):
    label: str
    text: str


class Check(Frozen):
    """Empty for a video or a mosaic, which only the run reads."""

    unreadable: str = ""
    faults: tuple[Fault, ...] = ()
    thumbnail: str = ""
    """A JPEG, in base 64."""
    size_px: tuple[int, int] | None = None
    has_target: bool = False
    mm_per_px: float | None = None
    finest_visible_mm: float | None = None
    no_scale: str = ""
    """Why the scale that was given does not hold for it."""


def check_some(job: Job, sources: Collection[str]) -> dict[str, Check]:
    """As many as a moment allows, and at least one, so that the page fills as they come."""
    options, common, own = job.options, scales.common_scale(job), scales.own_scales(job)
    files = {item.source: item.files[0] for item in job.inputs()}
    checks, until = {}, time.monotonic() + _MOMENT_S
    for source in sources:
        scale = cast(ScaleChoice, common | own.get(source, {}))
        checks[source] = (
            _check(job, files[source], scale, options) if source in files else Check(unreadable="it is gone")
        )
        if time.monotonic() > until:
            break
    return checks


def _check(job: Job, file: Path, scale: ScaleChoice, options: InspectOptions) -> Check:
    if not file.is_file():
        return Check(unreadable="it cannot be read")
    if file.suffix.lower() in VIDEO_SUFFIXES or prod(tiff_size(file)) > _LARGEST_TIFF_PIXELS:
        return Check()
    state = file.stat()
    key = repr((file, state.st_size, state.st_mtime_ns, scale, options["curve"], options["lens"]))
    cached = job.path / WORK / "checks" / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.json"
    if check := read_cache(cached, Check):
        return check
    with _DECODING:
        try:
            photo = read_photo(file, curve=options["curve"])
        except CracklineError as error:
            return Check(unreadable=plain(error.cause if isinstance(error, InputError) else str(error)))
        check = _checked(photo, scale, options)
    write_atomic(cached, check.model_dump_json())
    return check


def _checked(photo: Photo, choice: ScaleChoice, options: InspectOptions) -> Check:
    targets, scale, no_scale = find_markers(photo), None, ""
    if scales_in(choice):
        try:
            lens = lens_for(photo, read_lens(Path(options["lens"]))) if options["lens"] else None
            scale = scale_for(choice, photo, targets, lens).record
        except NoScaleError as error:
            no_scale = plain(str(error))
    capture = check_capture(photo, scale)
    notices = (*photo.notices, *capture_faults(capture, scale))
    return Check(
        faults=tuple(
            Fault(label=label, text=str(each)) for each in notices if (label := _WORTH_RETAKING.get(type(each)))
        ),
        thumbnail=base64.b64encode(jpeg(within(photo.rgb, _THUMBNAIL_PX), 75)).decode(),
        size_px=photo.size,
        has_target=bool(targets),
        mm_per_px=scale.mm_per_px if scale else None,
        finest_visible_mm=capture.finest_visible_mm,
        no_scale=no_scale,
    )


def upright_jpeg(item: Input) -> bytes:
    """As the inspection sees it, which a browser's own decoder may not: points are clicked on this."""
    with _DECODING:
        return jpeg(within(read_photo(item.files[0]).rgb, _SHOWN_PX), 90)
