from types import SimpleNamespace

import numpy as np
import pytest
from drawing import scene_of, stroke

from crackline.edits.drawing import Canvas
from crackline.io.photos import Photo
from crackline.notices import Interlaced
from crackline.results import COUNTED_STATIONS


@pytest.mark.parametrize(("width_px", "keeps_width"), [(3, False), (9, True)])
def test_a_thin_line_drawn_on_interlaced_video_has_only_an_upper_bound(width_px, keeps_width):
    photo = Photo(scene_of([stroke((40, 120), (280, 120), width=width_px)], size=(320, 240)).rgb)

    def drawn(*notices):
        result = SimpleNamespace(photos=(), size_px=photo.size, pyramid=None, notices=notices)
        return Canvas(None, None, result, "srgb", lambda _: photo).draw(np.array([[50.0, 120], [270, 120]]), 12).branch

    plain, interlaced = drawn(), drawn(Interlaced())
    assert set(plain.stations) & set(COUNTED_STATIONS)
    assert bool(set(interlaced.stations) & set(COUNTED_STATIONS)) == keeps_width
    assert np.subtract(interlaced.widths_high_px, plain.widths_high_px) == pytest.approx(1, abs=0.01)
