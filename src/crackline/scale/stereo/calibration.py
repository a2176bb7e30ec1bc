"""Zhang's method for one camera or a rig, with the bad and the mismatched views found and left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Floats, Ints, Points
from crackline.io.rigs import Eye, Rig, Size, write_calibration
from crackline.scale.stereo.boards import Board
from crackline.scale.stereo.depth import DISPARITY_SD_PX
from crackline.scale.stereo.optics import WORKING_WIDTH_PX
from crackline.scale.stereo.sightings import LEAST_VIEWS, Sighting, find_boards

COVERAGE_CELLS = (8, 6)
_MOST_FOCAL_SD = 0.02
_LEAST_TILT_SPREAD_DEG = 5
_BOARD_SD = 0.002  # of a printed square's size
_RANGE_SD = 0.02
_RESOLVED_PX = 3


@dataclass(frozen=True)
class Calibration:
    cameras: Rig | Eye
    size_px: Size
    views: tuple[Sighting, ...]
    """Every capture, with its error or the reason that it was left out."""
    error_px: float
    """Root mean square over the corners that were used."""
    coverage: Ints
    """Corners seen in each cell of the frame, by the eye that saw fewer."""
    swapped: bool = False
    """What was given as the left eye turned out to be on the right."""

    @property
    def covered_share(self) -> float:
        return float(np.mean(self.coverage > 0))

    @property
    def range_mm(self) -> tuple[float, float] | None:
        """From where the eyes share half their view to where the scale is uncertain by 2%. None for one camera."""
        if isinstance(self.cameras, Eye):
            return None
        focal_baseline = self.cameras.left.matrix[0, 0] * self.cameras.baseline_mm
        disparity_sd_px = DISPARITY_SD_PX * max(1, self.size_px[0] / WORKING_WIDTH_PX)
        return focal_baseline / (self.size_px[0] / 2), focal_baseline * _RANGE_SD / disparity_sd_px

    def finest_crack_mm(self, distance_mm: float) -> tuple[float, float]:
        """The widths that span one pixel, and so can be estimated, and three, and so are resolved."""
        eye = self.cameras if isinstance(self.cameras, Eye) else self.cameras.left
        return distance_mm / eye.matrix[0, 0], _RESOLVED_PX * distance_mm / eye.matrix[0, 0]

    def write(self, path: Path) -> None:
        write_calibration(path, self.size_px, self.cameras)


def calibrate(
    source: Path, board: Board, *, single: bool = False, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Calibration:
    """Calibrate from a folder or a video of the board: a rig if it holds pairs or side-by-side frames."""
    try:
        return solve(find_boards(source, board, single=single, on_progress=on_progress), board)
    except (ValueError, cv2.error) as error:
        raise InputError(source, f"no calibration: {error}") from error


def solve(sightings: Sequence[Sighting], board: Board) -> Calibration:
    """Raises ValueError, with the cause, if the views cannot give a calibration that measures right."""
    views = _Views(list(sightings), board)
    eyes = [views.fit_eye(index) for index in range(len(views.used[0].corners))]
    cameras, swapped = views.fit_rig(eyes[0], eyes[1]) if len(eyes) == 2 else (eyes[0], False)
    error_px = float(np.sqrt(np.mean([(view.error_px or 0) ** 2 for view in views.used])))
    if error_px > 2 * views.tolerable_px:
        raise ValueError(
            f"the corners are off by {error_px:.1f} px on average. The board must be flat, sharp and held still"
        )
    coverage = np.min([views.coverage(index) for index in range(len(eyes))], axis=0)
    return Calibration(cameras, views.size, tuple(views.all), error_px, coverage, swapped)


class _Views:
    def __init__(self, sightings: list[Sighting], board: Board) -> None:
        self.all, self.board = sightings, board
        self.size = self.used[0].size
        self.tolerable_px = 0.5 * max(1, max(self.size) / 1280)

    @property
    def used(self) -> list[Sighting]:
        return [view for view in self.all if not view.rejected]

    def coverage(self, eye: int) -> Ints:
        x, y = np.vstack(self._corners(eye)).T
        return np.histogram2d(y, x, COVERAGE_CELLS[::-1], [(0, self.size[1]), (0, self.size[0])])[0].astype(int)

    def fit_eye(self, eye: int) -> Eye:
        while True:
            boards = [self.board.points_mm] * len(self.used)
            _, matrix, distortion, turns, _, deviations, _, errors = cv2.calibrateCameraExtended(
                boards, self._corners(eye), self.size, np.eye(3), np.zeros(5), flags=self._lens_flags
            )
            if not self._drop_worst(errors.ravel(), "its corners are blurred, or the board is bent"):
                break
        normals = np.array([cv2.Rodrigues(turn)[0][:2, 2] * np.sign(cv2.Rodrigues(turn)[0][2, 2]) for turn in turns])
        is_varied = np.linalg.norm(normals.std(axis=0)) > np.radians(_LEAST_TILT_SPREAD_DEG)
        if not (is_varied and 0 < deviations.ravel()[0] < _MOST_FOCAL_SD * matrix[0, 0]):
            raise ValueError("the focal length is not pinned down. Add views with the board tilted by 20 to 40 degrees")
        return Eye(matrix, distortion.ravel())

    def fit_rig(self, left: Eye, right: Eye) -> tuple[Rig, bool]:
        poses = [self._relative_pose(view, left, right) for view in self.used]
        # Each pair proposes where the right camera is. The proposal that suits most pairs shows up those that lie.
        from_left = (self._pose(left, view.corners[0]) for view in self.used)
        boards = [self.board.points_mm @ rotation.T + translation for rotation, translation in from_left]
        misses = np.array([self._misses_px(boards, pose, right) for pose in poses])
        best = misses[np.median(misses, axis=1).argmin()]
        if np.median(best) > 6 * self.tolerable_px:
            raise ValueError("the left and right pictures were not taken together, or the rig flexed between them")
        mismatched = best > max(6 * self.tolerable_px, 5 * np.median(best))
        self._mark(best, mismatched, "its left and right picture do not show the same moment")
        translations = np.array([translation for _, translation in poses])[~mismatched]
        if swapped := bool(np.median(translations[:, 0]) > 0):
            self.all = [replace(view, corners=view.corners[::-1]) for view in self.all]
            left, right = right, left
        while True:
            seen = [self.board.points_mm] * len(self.used), self._corners(0), self._corners(1)
            flags = cv2.CALIB_USE_INTRINSIC_GUESS | self._lens_flags
            fitted = cv2.stereoCalibrateExtended(
                *seen, *left.arrays, *right.arrays, self.size, np.eye(3), np.zeros((3, 1)), flags=flags
            )
            left, right = Eye(fitted[1], fitted[2].ravel()), Eye(fitted[3], fitted[4].ravel())
            if not self._drop_worst(np.sqrt(np.mean(fitted[-1] ** 2, axis=1)), "the board moved between its two views"):
                break
        baselines = np.linalg.norm([self._relative_pose(view, left, right)[1] for view in self.used], axis=1)
        sd = np.hypot(_BOARD_SD, baselines.std() / baselines.mean() / np.sqrt(len(baselines)))
        return Rig(left, right, fitted[5], fitted[6].ravel(), self.size, round(float(sd), 5)), swapped

    @property
    def _lens_flags(self) -> int:
        """Where no board was seen, a sixth-order term runs wild."""
        return 0 if np.mean(self.coverage(0) > 0) > 0.8 else cv2.CALIB_FIX_K3

    def _corners(self, eye: int) -> list[Points]:
        return [view.corners[eye] for view in self.used]

    def _pose(self, eye: Eye, corners: Points) -> tuple[Floats, Floats]:
        _, turn, shift = cv2.solvePnP(self.board.points_mm, corners, eye.matrix, eye.distortion)
        return cv2.Rodrigues(turn)[0], shift.ravel()

    def _relative_pose(self, view: Sighting, left: Eye, right: Eye) -> tuple[Floats, Floats]:
        (left_turn, left_shift), (right_turn, right_shift) = map(self._pose, (left, right), view.corners)
        rotation = right_turn @ left_turn.T
        return rotation, right_shift - rotation @ left_shift

    def _misses_px(self, boards: list[Floats], pose: tuple[Floats, Floats], right: Eye) -> Floats:
        sample = slice(None, None, 5)
        points = np.array(boards)[:, sample].copy()
        seen, _ = cv2.projectPoints(points.reshape(-1, 3), pose[0], pose[1], right.matrix, right.distortion)
        gaps = seen.reshape(len(boards), -1, 2) - np.array(self._corners(1))[:, sample]
        return np.asarray(np.linalg.norm(gaps, axis=2).mean(axis=1))

    def _drop_worst(self, errors_px: Floats, cause: str) -> bool:
        """One bad view bends the fit towards itself and makes good ones look bad, so only the very worst go at once."""
        worst = errors_px > max(self.tolerable_px, 3 * np.median(errors_px), 0.7 * errors_px.max())
        self._mark(errors_px, worst, cause)
        return bool(worst.any())

    def _mark(self, errors_px: Floats, rejected: Floats, cause: str) -> None:
        places = [index for index, view in enumerate(self.all) if not view.rejected]
        for index, error_px, is_rejected in zip(places, errors_px, rejected, strict=True):
            self.all[index] = replace(self.all[index], error_px=float(error_px), rejected=cause if is_rejected else "")
        if len(self.used) < LEAST_VIEWS:
            raise ValueError(f"fewer than {LEAST_VIEWS} views agree with each other")
