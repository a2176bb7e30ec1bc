"""Reading what format 1 stored.

Each file is upgraded in memory as it is read, and stays as it is on the disk until a command has a reason of its own to
replace it. So opening a folder writes nothing, and a folder may hold files of both formats.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from crackline.dates import parse_date
from crackline.geometry import Floats, Points, unit
from crackline.results import Crack, ScaleRecord

Json = dict[str, Any]

METHOD = "profile fit"
"""How its widths were read from the image."""

# Its warnings were sentences. Each that it could write is here, by its code and with a group for each field.
_SENTENCES = {
    "several_pictures": r"The file holds (?P<count>\d+) pictures\. Only the (?P<which>first) was inspected",
    "no_surface": r"All of it is transparent or ignored.*",
    "geo_extra_missing": r"Its coordinates and no-data were not read.*",
    "no_scale": r"No scale, so sizes are in pixels only: (?P<cause>.*?)(?:(?:\.|, but) (?P<remedy>[A-Z-].*))?",
    "projection_stretches": r"The file's projection makes lengths (?P<factor>\S+) times.*",
    "no_lining": r"No chainage or clock position: they need.*",
    "lining_overruns": r"No chainage or clock position: the picture would go (?P<turns>[\d.]+) times.*",
    "no_box": r"The threshold method drew no box.*",
    "screened_out": r"The screening classifier saw no crack.*",
    "eyes_swapped": r"The left and the right view were swapped.*",
    "may_be_side_by_side": r"If these frames are side by side.*",
    "out_of_step": r"The two views were (?P<frames>\S+) frames out of step.*",
    "left_video_shorter": r"The left video is (?P<seconds>\S+) s shorter.*",
    "unscaled_keyframes": r"No scale of their own in (?P<count>\d+) of (?P<keyframes>\d+) keyframes: "
    r"(?P<cause>.*?)(?:\. (?P<remedy>[A-Z].*))?",
    "frames_not_merged": r"The paper's chain does not merge frames: (?P<passed>\d+) of (?P<keyframes>\d+) .*",
    "unmatched_rows": r"(?P<table>.*) names (?P<count>\d+) photos that are not here, such as (?P<example>.*)",
    "unused_columns": r"(?P<table>.*) has columns that were not used: (?P<columns>.*)",
    "no_chainage": r"(?P<count>\d+) pictures, such as (?P<example>.*), have no chainage in a --scales table.*",
    "superseded": r"Changed, renamed or gone since the last run: "
    r"(?P<example>.*?)(?: and (?P<others>\d+) more)?\. Ear.*",
}
_WORKED_OUT_NOW = re.compile(
    r"Blurred by|\d+% of the picture is clipped|The surface is tilted|Cracks under|No width for|No millimetres for"
)


def index(stored: Json) -> None:
    stored["notices"] = _notices(stored.pop("warnings", ()))


def overlaps(folder: Path) -> list[tuple[str, str]]:
    """The pairs that it found to overlap. It kept them in a cache, and not in the index."""
    try:
        stored = json.loads((folder / "views" / ".overlaps.json").read_bytes())
        return [(str(pair["first"]), str(pair["second"])) for pair in stored["overlaps"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def record(stored: Json) -> None:
    result = stored["result"]
    sentences, cracks = result.pop("warnings", ()), result.get("cracks", ())
    result["notices"] = _notices(sentences)
    if result.get("status") != "failed":
        result["method"] = "mask" if any(crack.get("width_quality") == "from mask" for crack in cracks) else METHOD
    if result.get("kind") in ("stereo", "video") and result.get("scale"):  # it stored no `surface_px` for these
        result["notices"].append({"code": "area_overstated"})
    # It counted the cracks that each cause left without millimetres, and did not say which they were.
    causes = re.findall(r"^No millimetres for \d+ of the cracks: (.*)\.$", "\n".join(sentences), re.MULTILINE)
    for crack in (crack for crack in cracks if "length_mm" not in crack):
        crack["no_scale_cause"] = "; or ".join(causes)


def settings(stored: Json) -> None:
    text = stored["settings"].get("date", "")
    stored["settings"] |= {"date": parse_date(text), "date_text": text}


def _notices(sentences: list[str]) -> list[Json]:
    return [_notice(sentence) for sentence in sentences if not _WORKED_OUT_NOW.match(sentence)]


def _notice(sentence: str) -> Json:
    for code, pattern in _SENTENCES.items():
        if match := re.fullmatch(pattern, sentence.removesuffix(".")):
            return {"code": code} | {name: text for name, text in match.groupdict().items() if text}
    return {"code": "remark", "text": sentence}


@dataclass(frozen=True)
class ScaleAlong:
    """Format 1 stored no curved or partial scale. A crack's own millimetres give it back, along that crack only."""

    record: ScaleRecord
    tree: cKDTree
    points_mm: Points
    steps: Floats

    @classmethod
    def of(cls, crack: Crack, record: ScaleRecord) -> "ScaleAlong":
        steps = []
        for branch in crack.branches:
            along_px, along_mm = (np.gradient(np.array(line), axis=0) for line in (branch.points_px, branch.points_mm))
            size = np.maximum(np.linalg.norm(along_px, axis=1, keepdims=True), 1e-9)
            across = np.linalg.norm(along_mm, axis=1) / size[:, 0]
            if branch.widths_mm and branch.widths_px:
                across = np.array(branch.widths_mm) / np.maximum(branch.widths_px, 1e-9)
            on_surface = np.stack([along_mm / size, unit(along_mm)[:, ::-1] * (-1, 1) * across[:, None]], axis=2)
            steps.append(on_surface @ np.stack([unit(along_px), unit(along_px)[:, ::-1] * (-1, 1)], axis=1))
        tree = cKDTree(np.vstack([branch.points_px for branch in crack.branches]))
        return cls(record, tree, np.vstack([b.points_mm or () for b in crack.branches]), np.concatenate(steps))

    def to_surface(self, points_px: Points) -> Points:
        nearest = self.tree.query(points_px)[1]
        offsets = points_px - self.tree.data[nearest]
        return np.asarray(self.points_mm[nearest] + np.einsum("nij,nj->ni", self.steps[nearest], offsets))

    def relative_sd(self, points_px: Points) -> Floats:
        return np.full(len(points_px), self.record.relative_sd)
