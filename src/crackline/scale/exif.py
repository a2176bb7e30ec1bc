"""A photo's focal length in pixels, from EXIF fields that agree with each other.

EXIF outlives cropping and resizing, and cameras misstate it, so each field is checked against the others.
"""

import re
from dataclasses import dataclass
from math import hypot, isfinite
from typing import Self

from PIL.ExifTags import Base as Tag

from crackline.errors import NoScaleError
from crackline.io.photos import Photo

FULL_FRAME_DIAGONAL_MM = 43.27
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_SENSOR_WIDTHS_MM = (6.17, 7.5, 13.2, 17.3, 22.3, 23.5, 27.9, 36.0, 43.8, 53.4)
_THREE_BY_TWO_DIAGONALS_MM = ((15.0, 16.6), (25.0, 47.0))  # 1 inch; APS-C to full frame. Other sensors are 4:3
_DIAGONALS_MM = (4.3, 70.0)  # from a phone's quarter inch to medium format
_AGREEMENT = 0.06  # the equivalent is a whole number, and makers round it to a familiar one
_PHONES = re.compile(
    r"iphone|ipad|pixel|galaxy|samsung (sm|gt)-|xiaomi|redmi|huawei|honor|oneplus|oppo|vivo|realme|moto"
)
_PHONES_WITH_SMALL_SENSORS = re.compile(r"apple|google|samsung")
_NARROWEST_SENSOR_PX, _UHD_PX = 3264, 3840  # 8 MP; and a size that editors and video offer, and no sensor has
_EDITORS = re.compile(r"gimp|photo(?!graph)|lightroom|snapseed|paint|picasa|irfan|xnview|darktable|digikam|capture one")
_FISHEYES = re.compile(r"gopro|insta360|ricoh theta|osmo ?action|fish-?eye")
_CANON_WIDTHS_MM = {  # Canon writes no 35 mm equivalent, so the model's name is the only check on its pitch
    r"eos[ -](5d|6d|1ds|1d [xc]|r[pa13568]?(?![\de]))": 35.9,
    r"eos-1d": 27.9,
    r"eos (?!c\d)": 22.3,
}
_REMEDY = "Give --lens, or another kind of scale"
_CROPPED = "it seems to have been cropped, so its EXIF focal length no longer gives its field of view"


@dataclass(frozen=True)
class Exif:
    """Numbers are 0 where the file gives none."""

    camera: str
    """Make and model, in lower case, as `lens` is."""
    lens: str
    focal_mm: float
    equivalent_mm: float
    lens_range_mm: tuple[float, ...]
    f_number: float
    zoom: float
    px_per_mm: tuple[float, float]
    taken_px: tuple[float, float]
    """The long and the short side, as the file states them."""
    software: str | None

    @classmethod
    def of(cls, photo: Photo) -> Self:
        def number(tag: int) -> float:
            return _positive(photo.exif.get(tag))

        def words(*tags: int) -> str:
            return " ".join(" ".join(str(photo.exif.get(tag, "")) for tag in tags).replace("\0", " ").lower().split())

        unit_mm = _MM_PER_RESOLUTION_UNIT.get(int(number(Tag.FocalPlaneResolutionUnit) or 2), float("inf"))
        lens = photo.exif.get(Tag.LensSpecification)
        short_px, long_px = sorted(map(number, (Tag.ExifImageWidth, Tag.ExifImageHeight)))
        return cls(
            camera=words(Tag.Make, Tag.Model),
            lens=words(Tag.LensModel),
            focal_mm=number(Tag.FocalLength),
            equivalent_mm=number(Tag.FocalLengthIn35mmFilm),
            lens_range_mm=tuple(map(_positive, lens[:2])) if isinstance(lens, tuple) and len(lens) == 4 else (0, 0),
            f_number=number(Tag.FNumber),
            zoom=number(Tag.DigitalZoomRatio),
            px_per_mm=(number(Tag.FocalPlaneXResolution) / unit_mm, number(Tag.FocalPlaneYResolution) / unit_mm),
            taken_px=(long_px, short_px) if short_px else (0, 0),
            software=words(Tag.Software) if Tag.Software in photo.exif else None,
        )

    @property
    def is_phone(self) -> bool:
        return bool(_PHONES.search(self.camera))


def _positive(value: object) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return 0.0
    return number if isfinite(number) and number > 0 else 0.0


def focal_px(exif: Exif, size: tuple[int, int]) -> float:
    """Raises NoScaleError, with the cause, unless the fields agree with each other and with the picture."""
    check_zoom(exif)
    if _FISHEYES.search(f"{exif.camera} {exif.lens}"):
        raise NoScaleError("it was taken through a fisheye lens, whose scale changes across the picture")
    _check_lens(exif)
    taken_px = exif.taken_px if exif.taken_px[0] else (max(size), min(size))
    shrunk = resized_by(size, taken_px)
    if not exif.equivalent_mm:
        return _from_pitch(exif) * shrunk
    from_equivalent, from_pitch = _from_equivalent(exif, *taken_px), exif.focal_mm * exif.px_per_mm[0]
    if from_pitch and not _near(from_pitch, from_equivalent, _AGREEMENT):
        raise _disagreement(
            f"its 35 mm equivalent makes the focal length {from_equivalent:.0f} px, and its pixel pitch "
            f"{from_pitch:.0f} px. It may have been cropped or resized"
        )
    # An editor rewrites the size of a crop. Sensors come in steps of 8 px, and people resize to round numbers.
    if not from_pitch and taken_px[0] % 8 and taken_px[0] % 10:
        raise NoScaleError(_CROPPED, "Use the camera's own file")
    return (from_pitch or from_equivalent) * shrunk


def check_zoom(exif: Exif) -> None:
    if exif.zoom > 1.01:
        raise NoScaleError("it was taken with digital zoom, which EXIF focal lengths may or may not include")


def resized_by(size: tuple[int, int], taken_px: tuple[float, float]) -> float:
    """A picture of another shape than it was taken in keeps its scale only if its long side is whole.

    >>> resized_by((2268, 4032), (4032, 3024)), resized_by((2016, 1512), (4032, 3024))
    (1.0, 0.5)
    """
    long_px, short_px = max(size), min(size)
    is_same_shape = _near(long_px / short_px, taken_px[0] / taken_px[1], 0.005)
    if not is_same_shape and not (long_px == taken_px[0] and short_px < taken_px[1]):
        raise NoScaleError(_CROPPED)
    return long_px / taken_px[0]


def _near(value: float, other: float, share: float) -> bool:
    return abs(value - other) <= share * other


def _disagreement(how: str) -> NoScaleError:
    return NoScaleError(f"its EXIF fields disagree: {how}", _REMEDY)


def _check_lens(exif: Exif) -> None:
    """Phones name the lens in use, as in "iPhone 15 Pro back triple camera 6.86mm f/1.78"."""
    named = re.search(r"camera (\d+\.?\d*) ?mm", exif.lens)
    shortest, longest = (float(named[1]),) * 2 if named else exif.lens_range_mm
    stated = [focal for focal in (exif.focal_mm, exif.equivalent_mm) if focal]  # some makers name the equivalent
    if exif.focal_mm and shortest and not any(0.9 * shortest <= focal <= 1.1 * (longest or focal) for focal in stated):
        raise _disagreement(f"the lens that it names has no focal length of {exif.focal_mm:g} mm")


def _from_equivalent(exif: Exif, long_px: float, short_px: float) -> float:
    """The equivalent compares the diagonals of the whole sensor and of 35 mm film, whatever shape was saved."""
    aspect = long_px / short_px
    native = _sensor_aspect(exif) if exif.focal_mm else 4 / 3 if aspect < 1.4 else 3 / 2
    # A camera's wider shapes keep the long side. Narrower ones cut it, and makers differ on whether they say so.
    is_whole = _near(aspect, native, 0.015)
    is_wide = any(_near(aspect, shape, 0.015) for shape in (3 / 2, 16 / 9)) or (exif.is_phone and 2 <= aspect <= 2.35)
    # Editors offer the same shapes. Where no pitch checks it, the long side must be one that a sensor could have.
    is_cameras_own = long_px >= _NARROWEST_SENSOR_PX and long_px != _UHD_PX and not _EDITORS.search(exif.software or "")
    if not is_whole and not (is_wide and long_px % 8 == 0 and (is_cameras_own or exif.px_per_mm[0])):
        raise NoScaleError(_CROPPED, "Use the camera's own file, in the sensor's own shape or 16:9")
    return exif.equivalent_mm * hypot(long_px, long_px / native) / FULL_FRAME_DIAGONAL_MM


def _sensor_aspect(exif: Exif) -> float:
    """The two focal lengths give the sensor's size. It is an impossible one if they belong to different lenses."""
    diagonal_mm = FULL_FRAME_DIAGONAL_MM * exif.focal_mm / exif.equivalent_mm
    smallest_mm, largest_mm = _DIAGONALS_MM
    if exif.is_phone:  # only its main camera has a large sensor, and that has a fast lens
        largest_mm = 9 if exif.f_number >= 2 else 13.5 if _PHONES_WITH_SMALL_SENSORS.search(exif.camera) else 17.5
    if not smallest_mm <= diagonal_mm <= largest_mm:
        raise _disagreement(
            f"{exif.focal_mm:g} mm is not equivalent to {exif.equivalent_mm:g} mm on a usual sensor of such a camera. "
            "One of them may belong to another of its lenses"
        )
    is_phone_sensor = exif.is_phone or exif.taken_px[0] in (4096, 8192)  # drones use these too
    is_three_by_two = any(least <= diagonal_mm <= most for least, most in _THREE_BY_TWO_DIAGONALS_MM)
    return 3 / 2 if is_three_by_two and not (is_phone_sensor and diagonal_mm < 20) else 4 / 3


def _from_pitch(exif: Exif) -> float:
    (across, down), long_px = exif.px_per_mm, exif.taken_px[0]
    if not (across and exif.focal_mm):
        raise NoScaleError("its EXIF data gives no focal length and sensor size")
    if down and not _near(down, across, _AGREEMENT):
        raise _disagreement("its pixel pitch differs across and down")
    width_mm = long_px / across
    # The EOS 6D Mark II states two thirds of its pitch: github.com/Exiv2/exiv2/issues/3097.
    known_mm = next((mm for model, mm in _CANON_WIDTHS_MM.items() if re.search(model, exif.camera)), None)
    if known_mm and long_px:
        if not _near(width_mm, known_mm, _AGREEMENT):
            raise _disagreement(
                f"its pixel pitch makes the sensor {width_mm:.1f} mm wide, and this model's is {known_mm} mm. "
                "The camera misstates it, or the photo was cropped or resized"
            )
        return exif.focal_mm * long_px / known_mm
    # An editor that resizes a photo rewrites its size but not its pitch, which then passes for a smaller sensor's.
    if exif.software is not None or not long_px:
        raise NoScaleError("its EXIF pixel pitch cannot be trusted, since the photo may have been resized")
    if not any(_near(width_mm, sensor_mm, 0.025) for sensor_mm in _SENSOR_WIDTHS_MM):
        raise NoScaleError("it seems to have been resized or cropped: its EXIF pixel pitch fits no known sensor")
    return exif.focal_mm * across
