import signal

import cv2
import numpy as np
import pytest
from stereo_scenes import STILL_CRACK, assert_true_to, pair, write_rig

from crackline.api import load
from crackline.io.video import Video


class FakeCamera:
    """The user presses Ctrl+C during the fifth frame."""

    def __init__(self, frame):
        self.frame, self.reads, self.released = frame, 0, False

    def read(self):
        self.reads += 1
        if self.reads == 5:
            signal.raise_signal(signal.SIGINT)
        return self.frame is not None, self.frame

    def set(self, *_):
        return True

    def get(self, _):
        return 30.0

    def release(self):
        self.released = True


def test_stopping_a_live_camera_keeps_the_results(tmp_path, cli, monkeypatch, dark_finder):
    camera, handler = FakeCamera(np.hstack(pair())[..., ::-1]), signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    status, _ = cli("inspect", "camera:0", "--stereo", write_rig(tmp_path), "--out", tmp_path / "out")
    assert (status, camera.released) == (0, True)
    assert_true_to(load(tmp_path / "out").cracks, [STILL_CRACK])
    (recording,) = (tmp_path / "out/recordings").iterdir()
    assert len(list(Video(recording))) == 5
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(("frame", "cause"), [(None, "no picture"), (np.zeros((48, 64, 3), np.uint8), "needs 640x240")])
def test_a_camera_that_will_not_do_is_named(tmp_path, cli, monkeypatch, frame, cause):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: FakeCamera(frame))
    status, printed = cli("inspect", "camera:2", "--stereo", write_rig(tmp_path), "--out", tmp_path / "out")
    assert status == 1
    assert "camera:2" in printed
    assert cause in printed
