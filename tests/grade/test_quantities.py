from itertools import combinations

import cv2
import numpy as np
import pytest
from drawn_cracks import MM, SETTINGS, assessed, drawn
from jobs import AWKWARD, WALL

from crackline.grade.quantities import chainage_totals, input_totals
from crackline.measure.cracks import assemble
from crackline.results import Lining


def test_each_branch_adds_to_its_own_class_and_density_is_length_over_area():
    wide, fine = drawn(((0, 0), (600, 0)), width_px=0.4), drawn(((600, 0), (600, 400)), width_px=0.15)
    bent = assemble(1, [wide.branches[0], fine.branches[0].model_copy(update={"nodes": (1, 2)})], MM)
    totals = input_totals(assessed(bent, drawn(((0, 900), (50, 900)), mm_per_px=None, number=2)), SETTINGS)
    assert totals.class_mm == {"0.3–0.5 mm": 600, "0.1–0.2 mm": 400}
    assert (totals.class_px, totals.unscaled_px) == ({"2–4 px": 50}, 50)
    assert (totals.area_m2, totals.density_m_per_m2) == (2, 0.5)


def test_a_long_crack_is_shared_among_the_stretches_of_a_tunnel():
    lining = Lining(radius_m=3, start_chainage_m=95, direction="right", crown_px=500, seen_from_outside=False)
    result = assessed(drawn(((1000, 300), (19_000, 300))), size_px=(20_000, 1000), lining=lining)
    stretches = chainage_totals(result, input_totals(result, SETTINGS), SETTINGS)
    assert {n: totals.length_mm for n, totals in stretches.items()} == pytest.approx(
        {9: 4000, 10: 10_000, 11: 4000}, abs=90
    )
    assert [totals.area_m2 for totals in stretches.values()] == pytest.approx([5, 10, 5])
    assert sum(totals.cracks for totals in stretches.values()) == 1
    assert result.cracks[0].orientation == "longitudinal"


def test_totals_by_element_and_chainage_add_up_to_the_cracks(job):
    (job.path / "places.csv").write_text(f"source,element,chainage_m\n{WALL},Pier,12\n{AWKWARD},Deck,31\n", "utf-8")
    job.inspect(scales=job.path / "places.csv", chainage_step_m=20)
    lengths = {row["name"]: float(row["length_m"]) * 1000 for row in job.rows("quantities")}
    wall, whole = (sum(float(row["length_mm"]) for row in job.rows(source=source)) for source in (WALL, None))
    assert [lengths[name] for name in ("Pier", "0 to 20 m", WALL)] == pytest.approx([wall] * 3, rel=1e-3)
    assert [lengths[name] for name in ("Deck", "20 to 40 m")] == pytest.approx([whole - wall] * 2, rel=1e-3)
    total = job.rows("quantities")[0]
    assert total["name"] == "sum over all inputs" and not total["may_count_twice"]
    assert sum(float(total[name]) for name in total if name.endswith(" mm")) * 1000 == pytest.approx(whole, rel=1e-3)


def test_class_colours_stay_apart_without_red_or_green_vision():
    """Simulated as in Viénot, Brettel and Mollon 1999. A CIELAB distance of 10 is plain at a glance."""
    colours = np.array([list(bytes.fromhex(each.colour[1:])) for each in SETTINGS.classes.listed if each.unit != "px"])
    for from_red, blue in ((0.1124, 0.004), (0.2928, -0.0223)):
        seen = (colours / 255) ** 2.2 @ np.array([[from_red, 1 - from_red, 0]] * 2 + [[blue, -blue, 1]]).T
        lab = cv2.cvtColor(seen.clip(0, 1).astype(np.float32)[None], cv2.COLOR_LRGB2Lab)[0]
        assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 15


def test_only_a_short_branch_without_a_reading_takes_its_cracks_class():
    lines = ((0, 0), (600, 0)), ((600, 0), (620, 0)), ((620, 0), (900, 0))
    read, *others = drawn(*lines, width_px=0.4).branches
    unread = [branch.model_copy(update={"stations": "-" * len(branch.stations)}) for branch in others]
    totals = input_totals(assessed(assemble(1, [read, *unread], MM)), SETTINGS)
    assert totals.class_mm == {"0.3–0.5 mm": 620, "no width": 280}
