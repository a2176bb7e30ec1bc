"""Floors on real photos. benchmarks/field.py gives the full figures."""

import numpy as np
import pytest
from field import CLOSE_UPS, main_cracks

import crackline
from crackline.evaluate.gauge import calibrated, gauged, held, read_profiles
from crackline.io.photos import read_photo, stored_size
from crackline.measure.reader import width_reader
from crackline.results import COUNTED_STATIONS


def test_a_site_reads_right_with_the_other_sites_calibration(data):
    profiles = read_profiles(data / "gauge-profiles.csv")
    bridge, indoors = ([each for each in profiles if each.site == site] for site in ("BridgeS", "Indoors"))
    for scored, fitted in ((bridge[::5], indoors), (indoors, bridge[::5])):
        readings = gauged(scored, calibrated(fitted, width_reader()))
        read = readings[:, np.isfinite(readings[1])]
        assert read.shape[1] >= 0.93 * len(scored)
        assert 0.85 <= np.median(read[1] / read[0]) <= 1.15
        assert np.abs(read[1] - read[0]).mean() <= 0.07
        assert held(read).mean() >= 0.8


def median_below_the_tell_tale_mm(crack, edge_px, mm_per_px):
    """Over the stretch of the trunk that both photos show. The nearer one also shows a hairline that branches off."""
    stretches = []
    for branch in (each for each in crack.branches if each.widths_mm):
        below_mm = (np.array(branch.points_px)[:, 1] - edge_px) * mm_per_px
        is_counted = np.isin(list(branch.stations), list(COUNTED_STATIONS))
        stretches.append(np.array(branch.widths_mm)[is_counted & (below_mm > 20) & (below_mm < 115)])
    return np.median(max(stretches, key=len))


def test_one_crack_reads_alike_on_two_visits_by_flash_and_from_farther_off(data):
    names = "640.jpg", "659.jpg", "662.jpg", "641.jpg", "632.jpg", "653.jpg"
    first, second, by_flash, *distant = map(main_cracks(data, "bundled").get, names)
    assert median_below_the_tell_tale_mm(second, 1044, 0.113) == pytest.approx(
        median_below_the_tell_tale_mm(first, 765, 0.17), rel=0.1
    )
    assert second.max_width_mm == pytest.approx(first.max_width_mm, rel=0.25)
    assert by_flash.max_width_mm == pytest.approx(first.max_width_mm, rel=0.25)
    assert all(crack.max_width_mm < 4 for crack in distant)  # the streaks on them are 7 to 12 mm wide
    for crack in distant:
        assert crack.max_width_low_mm <= by_flash.max_width_mm < first.max_width_mm <= crack.max_width_high_mm


def test_a_crack_is_one_row_across_a_tell_tale(data):
    for name, crack in main_cracks(data, "bundled").items():
        if name in CLOSE_UPS:
            rows_px = np.vstack([branch.points_px for branch in crack.branches])[:, 1]
            assert np.ptp(rows_px) > 0.9 * stored_size(data / "revisits/bridge/images" / name)[1], name


@pytest.mark.parametrize("name", ["610", "646"])
def test_the_widest_point_is_on_the_crack_and_not_on_a_pen_stroke_beside_it(data, name):
    folder = data / "segmentation/cracksight-whole/test"
    widest = max(crackline.inspect(folder / f"images/{name}.jpg").cracks, key=lambda crack: crack.max_width_px or 0)
    labelled = np.argwhere(read_photo(folder / f"masks/{name}.png").rgb[..., 0])[:, ::-1]
    assert np.linalg.norm(labelled - widest.max_width_at_px, axis=1).min() < 10
