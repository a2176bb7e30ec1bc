"""What is made of a trail's readings, which are set by hand here."""

import numpy as np
import pytest

from crackline.changes.presence import Presence, presence_along
from crackline.changes.trails import Strand, Trail, View
from crackline.changes.verdicts import Judged


def dark_crack():
    """300 px long, and alike at both visits."""
    line = np.column_stack([np.arange(300.0), np.zeros(300)])
    trail = Trail([Strand((0, 1), line, np.full(300, "B"), 4)], None, None)
    readings = trail.readings
    readings.shown, readings.step, readings.gain, readings.noise, readings.partner = View.OPEN, 1, 1, 0.01, 0
    readings.depth = 0.3
    return trail


def tip_of(**tip):
    """What is made of its last 60 px, where the other picture shows no line."""
    trail = dark_crack()
    for name, value in (tip | {"depth": (0.3, 0)}).items():
        trail.readings[name][240:] = value
    return Presence(presence_along(trail)[-1])


@pytest.mark.parametrize(
    ("relit", "cover_ends", "absent_px", "expected"),
    [(0.4, 240, 60, "HIDDEN"), (0.1, 240, 60, "ABSENT"), (0.4, 100, 60, "ABSENT"), (0.4, 130, 170, "ABSENT")],
    ids=["in other light", "in the same light", "far from it", "a long stretch"],
)
def test_a_short_tip_that_comes_out_from_under_a_cover_may_be_its_rim(relit, cover_ends, absent_px, expected):
    trail = dark_crack()
    readings, cover = trail.readings, slice(cover_ends - 40, cover_ends)
    readings.relit, readings.across_px = relit, 1
    readings.shown[cover], readings.partner[cover] = View.HIDDEN, -1
    readings.depth[-absent_px:], readings.partner[-absent_px:] = (0.15, 0), -1
    assert presence_along(trail)[-1] == Presence[expected]


@pytest.mark.parametrize(("relit", "expected"), [(0.1, "longer"), (0.4, "not comparable")])
def test_a_line_that_was_never_listed_is_not_called_longer_in_other_light(relit, expected):
    trail = dark_crack()
    trail.readings.relit, trail.readings.partner, trail.readings.other, trail.readings.depth[240:] = (
        relit,
        -1,
        -1,
        (0.3, 0),
    )
    assert Judged(None, trail, None, is_later=True).verdict == expected


@pytest.mark.parametrize(("beyond", "expected"), [(0.3, "FAINT"), (0.06, "ABSENT")])
def test_a_pale_old_mark_past_a_tip_does_not_make_a_gap_of_its_growth(beyond, expected):
    trail = dark_crack()
    trail.readings.depth[230:260], trail.readings.depth[260:], trail.readings.partner[230:260] = (0.3, 0), beyond, -1
    assert presence_along(trail)[245] == Presence[expected]


def test_a_patch_that_was_not_brought_to_one_sharpness_shows_no_growth():
    assert tip_of(partner=-1) == tip_of(partner=0) == Presence.ABSENT
    assert tip_of(partner=-1, log_contrast=0.5) == Presence.FAINT
    assert tip_of(partner=0, log_contrast=0.5) == Presence.THERE


@pytest.mark.parametrize(
    ("beside", "between", "expected"), [(0, -1, Presence.ABSENT), (0, 0, Presence.FAINT), (-1, -1, Presence.FAINT)]
)
def test_a_pale_stretch_is_a_join_only_between_two_listed_cracks(beside, between, expected):
    trail = dark_crack()
    trail.readings.partner[:] = beside
    trail.readings.partner[110:190], trail.readings.depth[110:190] = between, (0.3, 0)
    assert presence_along(trail)[150] == expected
