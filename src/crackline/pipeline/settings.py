"""Everything that a user can choose about an inspection."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from crackline.errors import UsageError, explain
from crackline.grade.choices import ReportChoices
from crackline.io.colour import Tone
from crackline.models.runtime import Device
from crackline.scale.choice import ScaleChoice
from crackline.scale.lining import LiningChoice


class Settings(ScaleChoice, LiningChoice, ReportChoices):
    """The options of `crackline inspect`, with underscores. The scale's own fields come from `ScaleChoice`."""

    scales: Path | None = None
    """A CSV with a scale, element or chainage for each photo."""
    lens: Path | None = None
    """An OpenCV calibration of the camera."""
    masks: Path | None = None
    """Measure these masks, a file or a folder, and do not look for cracks."""
    ignore: Path | None = None
    """A mask, or a folder of them, that is white where the picture is not surface."""
    method: Literal["unet", "threshold"] = "unet"
    model: str | Path = "bundled"
    """A folder written by `crackline train segmenter`."""
    detector: str | Path = "bundled"
    """A folder written by `crackline train detector`."""
    threshold_model: str | Path = "bundled"
    """A folder written by `crackline train threshold`."""
    threshold_region: Literal["boxes", "whole"] | None = None
    """Where the threshold is applied. By default, as the threshold model's card says."""
    device: Device = "cpu"
    """Where the networks run."""
    window_px: Literal[512, 1024, 2048, 4096, 8192] | None = None
    """Read every TIFF as a mosaic, in windows of this side. Otherwise only GeoTIFFs and those over 200 MP are."""
    measures: Literal["image", "plumb-line", "min-distance"] = "image"
    """Widths from the image, or from the mask by one of the stereo paper's two methods."""
    tone: Tone = "camera"
    """How grey levels relate to light: a camera's finished picture, or exactly sRGB as in a rendered scene."""
    stereo: Path | None = None
    """A stereo rig's calibration, a file or a folder. Every input is then a pair of files, or side by side."""
    depth: Literal["surface", "mean"] = "surface"
    """A fitted plane or cylinder, or the stereo paper's mean depth."""
    paper_chain: bool = False
    """The stereo paper's steps throughout: its screen, mean depth and measures, and no merging of frames."""
    screen: str | Path | None = None
    """Skip the frames that this classifier calls crack-free: "bundled", or one from `crackline train classifier`."""
    annotate: bool = False
    """Write each video again with its cracks drawn in."""
    seconds: float | None = Field(None, gt=0)
    """How long to record from a camera, if not until Ctrl+C."""

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if self.masks and (self.method != "unet" or self.model != "bundled"):
            raise ValueError("masks take the place of finding, so a method or model cannot be given with them")
        for_threshold = self.detector != "bundled" or self.threshold_model != "bundled" or self.threshold_region
        if for_threshold and self.method != "threshold":
            raise ValueError("detector, threshold_model and threshold_region need the method threshold")
        if self.model != "bundled" and self.method == "threshold":
            raise ValueError("model is a U-Net. The method threshold takes detector and threshold_model")
        if self.ruler_mm and not (self.marker_mm or self.scales):
            raise ValueError("ruler_mm corrects a printed target, so it needs marker_mm")
        if self.scale_sd_percent is not None and not (self.mm_per_px or self.scales):
            raise ValueError("scale_sd_percent is the uncertainty of mm_per_px. The other scales work out their own")
        if self.stereo and (self.sources or self.lens):
            raise ValueError(f"the scale is given twice, as stereo and {self.sources[0] if self.sources else 'lens'}")
        if not self.stereo and (self.paper_chain or self.depth != "surface"):
            raise ValueError("depth and paper_chain need a stereo rig")
        return self

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Options that are None keep their defaults. Raises UsageError for a bad one."""
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            raise UsageError(explain(error)) from error
