"""What a source is given, and what it hands to the pipeline."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

import numpy as np

from crackline.geometry import Mask, Points
from crackline.io.photos import Photo
from crackline.io.rigs import Rig
from crackline.measure.areas.glances import Glances
from crackline.measure.walls.tracings import Seen
from crackline.notices import Notices
from crackline.options import InspectOptions, checked
from crackline.register.views import View
from crackline.results import Crack, Framing, Georeference, Kind, Lens, ScaleRecord
from crackline.scale.protocol import Scale
from crackline.scale.table import PhotoFacts
from crackline.tiling import Window
from crackline.trace import Network

_PHOTO_MM, _PHOTO_PX = 2500, 2048  # across a usual photo of a lining


@dataclass(frozen=True)
class Given:
    """All that the user gave for one input."""

    source: str
    files: tuple[Path, ...] = ()
    options: InspectOptions = field(default_factory=lambda: checked(InspectOptions, {}))
    """With the scale from its row of the table, if it has one."""
    facts: PhotoFacts = field(default_factory=PhotoFacts)
    lens: Lens | None = None
    rigs: Sequence[Rig] = ()
    masks: Path | None = None
    """Its own file of these, as `ignored` is."""
    ignored: Path | None = None
    scratch: Path = Path()
    """A folder for the source's own use, which lasts until the scene has been inspected."""


class Picture(Protocol):
    @property
    def size_px(self) -> tuple[int, int]: ...

    def reader(self) -> AbstractContextManager[Callable[[Window], Photo]]:
        """Yields a function that reads a window: its pixels, their tone, and which of them show surface."""


@dataclass(frozen=True)
class InMemory:
    photo: Photo

    @property
    def size_px(self) -> tuple[int, int]:
        return self.photo.size

    def reader(self) -> AbstractContextManager[Callable[[Window], Photo]]:
        return nullcontext(self.photo.cropped)


@dataclass(frozen=True)
class Scene:
    """One picture of a surface. Every pixel position in its result refers to this picture."""

    given: Given
    kind: Kind
    picture: Picture
    scale: ScaleRecord | None = None
    scale_along: Callable[[Network], Scale] | None = None
    """Where each crack has a scale of its own. Raises NoScaleError, with the cause, for one that has none."""
    notices: Notices = ()
    broke_off: str = ""
    """Why the picture shows only part of the input."""
    taken: datetime | None = None
    marks: Callable[[Window], Mask] | None = None
    """The user's own mask of the cracks, which takes the finder's place."""
    targets: Sequence[Points] | None = None
    """The corners of printed targets, if the source has already looked for them."""
    is_in_file: bool = False
    """The input file is the picture, so a result folder needs no copy of it."""
    views: Sequence[View] = ()
    """What a stitched picture was made from. Widths are read, and the capture is judged, in these."""
    parts: Sequence[tuple[Window, "Scene"]] = ()
    """Where the picture is several scenes side by side, which are each inspected alone."""
    seen: Sequence[Seen] = ()
    """Where it is a wall, whose photos have each been inspected. Their cracks are merged, and none is found anew."""
    framing: Framing | None = None
    """Where it may become part of a wall."""
    georeference: Georeference | None = None
    file_placement: Georeference | None = None
    """The file's coordinates, whatever they are worth. A mask that is stored as a TIFF gets the same."""
    write_video: Callable[[Sequence[Crack], Path], None] | None = None
    """Writes the input again with its cracks drawn in."""

    @property
    def glances(self) -> Glances:
        """The views in which its areas are found. A stitched picture's are as large as its shots."""
        photo_px = np.inf
        if self.views:
            photo_px = float(np.median([max(view.shot.size) * view.pitch for view in self.views]))
        elif self.kind == "mosaic":
            photo_px = _PHOTO_MM / self.scale.mm_per_px if self.scale else _PHOTO_PX
        return Glances(self.picture.size_px, photo_px)


def without(photo: Photo, left_out: Mask | None) -> Photo:
    """The photo with an area taken off its surface."""
    if left_out is None:
        return photo
    return replace(photo, surface=~left_out if photo.surface is None else photo.surface & ~left_out)
