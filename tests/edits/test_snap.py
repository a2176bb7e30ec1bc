import numpy as np
import pytest
from jobs import clicks_along

from crackline.edits.snap import snap
from crackline.io.photos import Photo
from crackline.measure.cracks import assemble
from crackline.synth import crack_shape, render


@pytest.mark.parametrize("width_px", [1.0, 4.0, 30.0])
def test_a_drawn_line_snaps_to_the_crack_and_is_measured(width_px):
    rng = np.random.default_rng(2)
    shape = crack_shape(rng, (40, 110), (400, 140), width_px)
    photo = Photo(render(rng, (440, 250), [shape]).rgb, tone="srgb")
    crack = assemble(1, [snap(photo, np.array(clicks_along(shape)), 10)], None)
    assert crack.length_px == pytest.approx(shape.length, rel=0.02)
    assert crack.median_width_px == pytest.approx(shape.median_width, rel=0.03, abs=0.25)


@pytest.mark.parametrize("darkness", [0, -0.8])
def test_a_line_on_sound_or_whitened_concrete_gets_no_invented_width(darkness):
    for rng in map(np.random.default_rng, range(4)):
        shape = crack_shape(rng, (30, 70), (270, 90), 4.0)
        photo = Photo(render(rng, (300, 160), [shape], darkness=darkness).rgb)
        assert snap(photo, np.array(clicks_along(shape)), 10).widths_px is None
