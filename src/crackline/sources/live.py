"""A live camera among the inputs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from crackline.errors import UsageError
from crackline.io.camera import camera_number, record
from crackline.io.rig_formats import read_rigs
from crackline.options import InspectOptions

RECORDINGS = "recordings"


def recorded(
    roots: Sequence[Path], options: InspectOptions, out: Path | None, on_start: Callable[[], None] = lambda: None
) -> list[Path]:
    """The inputs, with `camera:N` recorded into the result folder and replaced by the folder of recordings."""
    cameras = [number for root in roots if (number := camera_number(root)) is not None]
    if not cameras:
        if options["seconds"]:
            raise UsageError("seconds limits a recording, so it needs an input such as camera:0")
        return list(roots)
    if len(roots) > 1 or out is None:
        raise UsageError("a camera must be the only input, and needs a result folder to record into")
    eye = read_rigs(Path(stereo))[0].size_px if (stereo := options["stereo"]) else None
    on_start()
    record(cameras[0], out / RECORDINGS, eye and (2 * eye[0], eye[1]), options["seconds"])
    return [out / RECORDINGS]
