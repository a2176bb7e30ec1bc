"""What counts, from readings that are made up, so that nothing hangs on the network's weights."""

import numpy as np
import pytest

from crackline.measure.reader import Readings
from crackline.measure.widths import sure_log_width, sustained_widths
from crackline.results import BOUNDED_STATIONS, COUNTED_STATIONS, Sight


def readings_of(width_px, opening, rows):
    sights = np.zeros((rows, len(Sight)))
    sights[:, Sight.OPENING], sights[:, Sight.MARK] = opening, 1 - opening
    sights[:, Sight.CHIP] = 1e-3
    logs = np.log(width_px * np.array([[1], [0.9], [1.1]])).repeat(rows, axis=1)
    return Readings(sights, np.zeros(rows), logs, np.ones(rows))


def beside_a_hairline(opening, rows=80):
    """The widths on a branch of 8 px, in a crack that is otherwise plainly 1 px wide."""
    wide = readings_of(8, opening, rows)
    return sustained_widths(wide, sure_log_width([readings_of(1, 0.99, 800), wide]))


def test_a_plain_wide_branch_counts_in_full():
    widths = beside_a_hairline(0.99, rows=40)
    assert set(widths.stations) <= set(COUNTED_STATIONS)
    assert widths.widths_px[0] == pytest.approx(8)


def test_a_doubtful_wide_branch_has_only_its_upper_bound():
    widths = beside_a_hairline(0.75)
    assert set(widths.stations) <= set(BOUNDED_STATIONS) - set(COUNTED_STATIONS)
    assert widths.widths_px[2] == pytest.approx(8.8)


def test_a_long_wide_trunk_is_not_doubted_for_its_hairlines():
    assert beside_a_hairline(0.9, rows=300).widths_px[0] == pytest.approx(8)


def test_a_branch_has_sunk_to_its_cracks_level_when_it_stops_counting():
    read = [beside_a_hairline(opening, rows=40) for opening in np.linspace(0.7, 0.99, 200)]
    first = next(widths for widths in read if widths.stations[20] in COUNTED_STATIONS)
    assert first.widths_px[0, 20] == pytest.approx(1.5, rel=0.05)


def with_a_darker_stretch(width_px):
    readings = readings_of(width_px, 0.99, 900)
    readings.log_widths[:, 430:470] += np.log(2)
    return sustained_widths(readings, sure_log_width([readings])).widths_px.max(axis=1) / width_px


def test_a_hairlines_darker_stretch_may_be_no_wider_than_the_rest():
    width, low, high = with_a_darker_stretch(0.4)
    assert width == pytest.approx(2)
    assert low < 1.25
    assert high > 2.7


@pytest.mark.parametrize(("usual_px", "dark_px", "expected_px"), [(0.5, 3, 0.75), (0.5, 8, 5), (2, 5, 5)])
def test_a_short_dark_stretch_of_a_hairline_counts_less_what_a_wet_streak_may_add(usual_px, dark_px, expected_px):
    readings = readings_of(usual_px, 1, 900)
    readings.log_widths[:, 430:460] += np.log(dark_px / usual_px)
    width, _, high = sustained_widths(readings, sure_log_width([readings]), np.log(usual_px)).widths_px.max(axis=1)
    assert width == pytest.approx(expected_px, rel=0.02)
    assert high > dark_px


def test_a_widening_whose_edges_are_seen_is_sure():
    assert with_a_darker_stretch(4) == pytest.approx([2, 1.8, 2.2], rel=0.01)


@pytest.mark.parametrize(("chip_at", "expected"), [(225, 4), (330, 6)])
def test_a_widening_that_runs_into_a_chip_is_its_shoulder(chip_at, expected):
    readings = readings_of(4, 0.99, 500)
    readings.log_widths[:, 205:225] += np.log(1.5)
    readings.sights[chip_at : chip_at + 20] = np.eye(len(Sight))[Sight.CHIP]
    width, _, high = sustained_widths(readings, sure_log_width([readings])).widths_px.max(axis=1)
    assert width == pytest.approx(expected, rel=0.1)
    assert high > 6


def with_a_wide_island(opening, lower_end, zoom=1):
    """30 rows of 6 px between two covered stretches, in a crack that is otherwise 5 px at one end and 2 px."""
    readings = readings_of(2, 0.99, 900)
    readings.log_widths[:, :100] += np.log(2.5)
    readings.log_widths[:, 400:630] = np.log(6 * np.array([[1], [lower_end], [1.1]]))
    readings.sights[400:630] = np.eye(len(Sight))[Sight.COVER]
    readings.sights[500:530] = readings_of(6, opening, 30).sights
    readings.log_widths[:] += np.log(zoom)
    return sustained_widths(readings, sure_log_width([readings]), np.log(2 * zoom)).widths_px[:, 515] / zoom


def test_a_plain_island_counts_in_full():
    assert with_a_wide_island(0.99, 0.9) == pytest.approx([6, 5.4, 6.6], rel=0.01)


def test_a_doubtful_island_sinks_towards_the_whole_crack_and_keeps_its_upper_end():
    width, low, high = with_a_wide_island(0.65, 0.5)
    assert (width < 4, low < 2, high >= 6.6) == (True, True, True)


def test_a_doubtful_island_that_no_damp_edge_could_explain_stays_wide():
    assert with_a_wide_island(0.65, 0.5, zoom=5)[0] > 5.3
