"""What an inspection finds. These models are also the stored format, described in docs/results.md."""

from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from crackline.notices import Notices
from crackline.options import Direction

Z_90 = 1.645
"""Half of a 90% interval, in standard deviations."""

ONE_VISIT_DAYS = 7
"""Photos that were taken farther apart may show a surface that has changed."""

Point = tuple[float, float]
Row3 = tuple[float, float, float]
Matrix = tuple[Row3, Row3, Row3]
Polygons = tuple[tuple[tuple[Point, ...], ...], ...]
"""Each is its outline and then its holes, as in GeoJSON."""
Kind = Literal["photo", "stereo", "video", "mosaic", "wall"]
WidthQuality = Literal["resolved", "estimated", "below resolution", "from mask", "not measurable"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Sight(IntEnum):
    """What there is to see at a point of a line."""

    OPENING = 0
    CHIP = 1
    NEIGHBOUR = 2
    COVER = 3
    MARK = 4
    NOTHING = 5


class Station(StrEnum):
    """How the width at one point of a centre line was had. A branch stores one letter for each point."""

    RESOLVED = "R"
    """Both edges can be told apart."""
    ESTIMATED = "E"
    """Narrower than the blur: its darkness times its width, over a darkness taken from elsewhere."""
    BELOW_RESOLUTION = "B"
    """Estimated, and also under one pixel or close to the noise."""
    CHIPPED = "C"
    """An edge has broken away, or a pore lies on the crack. From here on, the stored width counts for nothing."""
    CROWDED = "J"
    """Another crack joins it, or runs too close to tell the two apart."""
    COVERED = "H"
    """Hidden by a stain, a pen or something in front, or cut off by the picture's edge."""
    MARK = "M"
    """The line is a pen stroke or a stain, with no opening in it."""
    BLURRED = "U"
    """Too blurred or too faint for a width. Only the interval's upper end holds."""
    UNSEEN = "N"
    """No dark line: there is nothing, or the line is lighter than the surface."""
    SKIPPED = "-"
    """Not read, for no stated reason."""
    GAP = "~"
    """The mask had a gap here, which was bridged: the crack is behind something, or too faint to find."""
    LEFT_OUT = "X"
    """A person has left its width out. No stored record holds this letter."""


COUNTED_STATIONS = Station.RESOLVED + Station.ESTIMATED + Station.BELOW_RESOLUTION
"""Those that have a width."""
BOUNDED_STATIONS = COUNTED_STATIONS + Station.CHIPPED + Station.CROWDED + Station.BLURRED
"""Those at which the upper end of the interval holds."""
HIDDEN_STATIONS = Station.COVERED + Station.MARK + Station.UNSEEN + Station.GAP
"""Those at which the crack may be of any width."""
HIDDEN_PX = 24
"""A longer bridge is a hidden stretch, which is drawn and totalled apart."""
WIDTH_FIELDS = ("widths_px", "widths_low_px", "widths_high_px")


class Lens(Frozen):
    """OpenCV's pinhole model."""

    size_px: tuple[int, int]
    matrix: tuple[Row3, Row3, Row3]
    distortion: tuple[float, ...]


class StereoSurface(Frozen):
    """A plane or a cylinder, in the frame of the camera whose lens is stored with it."""

    origin_mm: Row3
    axes: tuple[Row3, Row3, Row3]
    """Round the curve, along the cylinder's axis, and the normal, which faces the camera."""
    curvature_per_mm: float
    flat_origin_mm: Point
    """Where its origin lies once it is laid flat."""
    relative_depth_sd: float
    tilt_sd_rad: float


class Region(Frozen):
    """A part of a picture that has a scale of its own."""

    polygons_px: Polygons
    scale: "ScaleRecord"


class ScaleRecord(Frozen):
    """All that is needed to measure a new line: see scale/stored.py."""

    source: str
    """In words, such as "ArUco target"."""
    mm_per_px: float
    """Typical of the picture."""
    relative_sd: float
    tilt_deg: float | None = None
    """Between the line of sight and the surface's normal, where that is known."""
    homography: tuple[Row3, Row3, Row3] | None = None
    """From pixels, after `lens` is undone, to millimetres. None for a surface that is not a plane."""
    lens: Lens | None = None
    corners_px: tuple[Point, ...] = ()
    """Of the target or rectangle, if any. `corner_sd_px` then adds to `relative_sd`, the more the farther away."""
    corner_sd_px: float = 0
    surface: StereoSurface | None = None
    regions: tuple[Region, ...] = ()
    """A line takes the scale of the first that holds it."""
    only_in_regions: bool = False
    """A line that no region holds has no scale."""

    @property
    def is_one_plane(self) -> bool:
        return self.homography is not None and not self.only_in_regions


class Branch(Frozen):
    """A stretch of crack between two tips or junctions. Each tuple has one entry for each point."""

    nodes: tuple[int, int]
    """Numbers of its two ends. Branches that share a number meet there."""
    points_px: tuple[Point, ...]
    stations: str
    widths_px: tuple[float, ...] | None = None
    """None when no width could be read anywhere on the branch."""
    widths_low_px: tuple[float, ...] | None = None
    widths_high_px: tuple[float, ...] | None = None
    photos: tuple[int, ...] | None = None
    """On a wall: which of its `photos` each point was read in, or -1 for none."""
    length_px: float = 0
    median_width_px: float | None = None
    points_mm: tuple[Point, ...] | None = None
    """On the surface, laid flat: x to the right and y down."""
    widths_mm: tuple[float, ...] | None = None
    length_mm: float | None = None
    median_width_mm: float | None = None


class Crack(Frozen):
    """A connected network of branches. Millimetres are None without a scale; low and high bound a 90% interval."""

    crack_id: int
    length_px: float
    length_mm: float | None = None
    median_width_px: float | None = None
    median_width_mm: float | None = None
    max_width_px: float | None = None
    max_width_mm: float | None = None
    max_width_low_px: float | None = None
    max_width_high_px: float | None = None
    max_width_low_mm: float | None = None
    max_width_high_mm: float | None = None
    max_width_at_px: Point | None = None
    width_quality: WidthQuality = "not measurable"
    """Of the maximum."""
    median_width_quality: WidthQuality = "not measurable"
    angle_deg: float
    junctions: int = 0
    bridged_px: float = 0
    """How much of the length crosses gaps in the mask."""
    confidence: float | None = None
    """The probability that it is a crack. None when the mask came without probabilities."""
    time_s: float | None = None
    """When a video shows the crack best."""
    scale: ScaleRecord | None = None
    """What it was measured by, if that is not its picture's own scale."""
    no_scale_cause: str = ""
    """Why it has no millimetres although its picture has a scale, where that is known."""
    branches: tuple[Branch, ...]

    @property
    def place_px(self) -> Point:
        """Where it is labelled and located: at its widest, or at its middle point if it has no width."""
        if self.max_width_at_px:
            return self.max_width_at_px
        points = [point for branch in self.branches for point in branch.points_px]
        return points[len(points) // 2]


class Candidate(Frozen):
    """A doubtful mark. It counts for nothing, and is not measured, until someone accepts it in review."""

    candidate_id: int
    confidence: float | None = None
    length_px: float
    mask_width_px: float
    branches: tuple[Branch, ...]

    @property
    def place_px(self) -> Point:
        points = max((branch.points_px for branch in self.branches), key=len)
        return points[len(points) // 2]


class Area(Frozen):
    """A patch of leakage, spalling or the like. Its sizes are worked out on reading, by the scale then in force."""

    area_id: int
    kind: str
    polygons_px: Polygons
    confidence: float | None = None
    """The finder's mean probability over it."""


class Capture(Frozen):
    """Whether the photo could have shown a crack."""

    blur_px: float
    """Standard deviation of the blur at the sharpest edges."""
    clipped_dark_share: float
    clipped_bright_share: float
    finest_visible_px: float
    """A narrower crack would be lost in the blur and the texture."""
    finest_visible_mm: float | None
    finest_resolved_px: float
    """A narrower crack's width can only be estimated."""
    finest_resolved_mm: float | None

    def at_scale(self, mm_per_px: float | None) -> Self:
        sizes_px = {"finest_visible_mm": self.finest_visible_px, "finest_resolved_mm": self.finest_resolved_px}
        return self.model_copy(update={name: mm_per_px and round(px * mm_per_px, 4) for name, px in sizes_px.items()})


class Box(Frozen):
    left_px: float
    top_px: float
    right_px: float
    bottom_px: float
    score: float


class Georeference(Frozen):
    crs: str
    """As well-known text."""
    transform: tuple[float, float, float, float, float, float]
    """a to f of (a x + b y + c, d x + e y + f), where (0, 0) is the outer corner of the first pixel."""


class Lining(Frozen):
    """How a picture lies on an unrolled tunnel."""

    radius_m: float
    start_chainage_m: float
    direction: Direction
    """The way that chainage rises in the picture."""
    crown_px: float
    seen_from_outside: bool
    turn_deg: float = 0
    """How far counter-clockwise from `direction` it really rises."""
    origin_px: Point | None = None
    """Where `start_chainage_m` and `origin_clock` hold, if not where the crown meets the picture's first edge."""
    origin_clock: float = 0
    has_clock: bool = True
    """False if nothing says where round the tunnel it lies. Only its chainage then holds."""


class Pyramid(Frozen):
    """A mosaic's picture as tiles. Level n is shrunk 2**n times, and the last is one tile."""

    tile_px: int
    levels: int


class Framing(Frozen):
    """What it takes to place a photo among others."""

    camera: str = ""
    """Its make, model and focal length. Photos of one size that share this are taken to share a lens."""
    focal_px: float | None = None
    lens: Lens | None = None
    reference_px: tuple[Point, ...] = ()
    """The line or the outline whose length gave its scale, if one did, with `lens` undone."""
    off_surface_px: Polygons = ()
    """Roughly what is transparent, ignored or under a target."""
    targets_px: tuple[tuple[Point, ...], ...] = ()
    """The corners of each target's black square."""


class Bow(Frozen):
    """How a curved wall moves what a photo shows, in the wall's pixels: see `geometry.bow`."""

    middle_px: Point
    foot_px: Point
    height_px: float
    curvature: Row3


class WallPhoto(Frozen):
    """A photo in its place on a wall. scale/placement.py maps points between the two."""

    source: str
    sha256: str = ""
    size_px: tuple[int, int]
    homography: Matrix
    """From its pixels, after `lens` is undone, to the wall's."""
    lens: Lens | None = None
    """As calibrated, or as the overlaps show it."""
    bow: Bow | None = None
    """Added after the homography, where the wall is curved."""
    outline_px: tuple[Point, ...]
    """In the wall's pixels."""
    elsewhere_px: Polygons = ()
    """The parts of the outline where it shows another surface, such as the face beyond a corner."""
    edges_px: tuple[tuple[Point, ...], ...] = ()
    """Straight edges across it, at which the wall may step since no overlap spans them. In the wall's pixels."""
    camera_px: tuple[float, float, float] | None = None
    """The place on the wall that its camera stood before, and how far off, all in the wall's pixels."""
    tilt_deg: float = 0
    shape_sd: float = 0
    """How well its size is known against the rest of the wall, as a share."""
    given_scale: tuple[float, float] | None = None
    """The millimetres in one of the wall's pixels by this photo's own scale, and their relative standard deviation."""
    given_at_px: Point | None = None
    """The place on the wall that this scale is for."""
    taken: datetime | None = None
    chainage_m: float | None = None
    clock: float | None = None


class InputResult(Frozen):
    """One photo, stereo pair, video, mosaic or wall. Pixel positions refer to its upright, left or stitched picture."""

    source: str
    kind: Kind = "photo"
    status: Literal["ok", "partial", "failed"] = "ok"
    """"partial" inputs broke off, and hold what was read until then."""
    message: str = ""
    """Why it failed or broke off."""
    notices: Notices = ()
    taken: datetime | None = None
    """Where its file says. It has a time zone only if the camera recorded one."""
    method: str = ""
    """What read the widths. Those of two methods cannot be compared."""
    size_px: tuple[int, int] | None = None
    surface_px: int | None = None
    """How many pixels show surface, where not all do."""
    scale: ScaleRecord | None = None
    capture: Capture | None = None
    element: str = ""
    chainage_m: float | None = None
    clock: float | None = None
    framing: Framing | None = None
    photos: tuple[WallPhoto, ...] = ()
    """Those that a wall is made of."""
    wall: str = ""
    """The wall that a photo is part of. Its cracks, candidates, areas and surface are then the wall's."""
    overlaps: tuple[str, ...] = ()
    """Other inputs and walls that seem to show some of the same surface, so that a crack may count twice."""
    georeference: Georeference | None = None
    lining: Lining | None = None
    pyramid: Pyramid | None = None
    threshold: float | None = None
    boxes: tuple[Box, ...] = ()
    cracks: tuple[Crack, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    area_kinds: tuple[str, ...] = ()
    """The kinds of area that were looked for, in the order of their numbers in its map."""
    areas: tuple[Area, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notices as sentences for the inspector."""
        return tuple(map(str, self.notices))

    @classmethod
    def failure(cls, source: str, message: str) -> Self:
        """Every other result is built by the pipeline."""
        return cls(source=source, status="failed", message=message.encode(errors="replace").decode())
