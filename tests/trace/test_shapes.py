import cv2
import numpy as np
import pytest
import skan
from drawing import angle_between, mask_of, on_blank, ray, stroke, wavy_scene
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import morphology

from crackline.errors import TooComplexError
from crackline.io.photos import Photo
from crackline.measure import measure
from crackline.skeleton import thin
from crackline.trace import trace

MIDDLE = np.array([250.0, 250.0])
seeds = st.integers(0, 10**6)


def blobs(seed, sigma=2.5):
    return gaussian_filter(np.random.default_rng(seed).normal(size=(70, 90)), sigma) > 0.02


@given(seeds)
def test_sparse_thinning_equals_scikit_images(seed):
    mask = blobs(seed)
    assert np.array_equal(thin(mask), np.argwhere(morphology.thin(mask))[:, ::-1])


@given(seeds, st.floats(0.4, 4))
def test_any_mask_gives_branches_that_meet_at_their_nodes(seed, sigma):
    for crack in on_blank(blobs(seed, sigma)):
        places = {}
        for branch in crack.branches:
            for node, point in zip(branch.nodes, (branch.points_px[0], branch.points_px[-1]), strict=True):
                assert places.setdefault(node, point) == pytest.approx(point, abs=0.02)
        assert crack.length_px == pytest.approx(sum(branch.length_px for branch in crack.branches), rel=0.002)
        assert 0 <= crack.angle_deg < 180


@pytest.mark.parametrize("angle", [0, 22.5, 26.6, 45, 90, 135])
@pytest.mark.parametrize("width", [1.5, 3, 9, 21])
@pytest.mark.parametrize("ends", ["square", "round"])
def test_a_straight_line_has_its_length_and_angle(angle, width, ends):
    line = ray(np.array([60.0 if angle <= 90 else 440.0, 450.0]), angle, 400, width)
    mask = mask_of([line]).view(np.uint8)
    for end in line.points[[0, -1]] if ends == "round" else ():
        cv2.circle(mask, end.round().astype(int), int(width // 2), 1, -1)
    (crack,) = on_blank(mask.view(bool))
    assert crack.length_px == pytest.approx(400, rel=0.01)
    assert angle_between(crack.angle_deg, angle) < 0.5
    assert (len(crack.branches), crack.junctions) == (1, 0)


def ring(radius, width):
    turns = np.linspace(0, 2 * np.pi + 0.05, 400)
    return stroke(*(MIDDLE + radius * np.column_stack([np.cos(turns), np.sin(turns)])), width=width)


HASH = [stroke(*ends, width=5) for at in (180, 320) for ends in (((at, 50), (at, 450)), ((50, at), (450, at)))]
SHAPES = {
    "Y": ([ray(MIDDLE, angle, 200, 5) for angle in (30, 150, 270)], 3, 1, 600),
    "X": ([ray(MIDDLE, angle, 200, 7) for angle in (45, 135, 225, 315)], 4, 1, 800),
    "narrow X": ([ray(MIDDLE, angle, 200, 5) for angle in (10, 70, 190, 250)], 4, 1, 800),
    "hash": (HASH, 12, 4, 1600),
    "ring": ([ring(100, 5)], 1, 0, 200 * np.pi),
    "ring with spurs": (
        [ring(100, 5), ray(MIDDLE + np.array([100, 0]), 0, 6, 3), ray(MIDDLE - (0, 100), 90, 6, 3)],
        1,
        0,
        200 * np.pi,
    ),
    "ring with a tail": ([ring(100, 5), ray(MIDDLE + np.array([100, 0]), 0, 100, 5)], 2, 1, 200 * np.pi + 100),
}


@pytest.mark.parametrize("name", SHAPES)
def test_networks_have_their_branches_junctions_and_length(name):
    strokes, branches, junctions, length = SHAPES[name]
    (crack,) = on_blank(mask_of(strokes))
    assert (len(crack.branches), crack.junctions) == (branches, junctions)
    assert crack.length_px == pytest.approx(length, rel=0.01)


def test_a_mesh_has_the_branches_that_skan_counts():
    mask = mask_of([*HASH, stroke((180, 250), (320, 250), width=5)])
    assert len(trace(mask)[0]) == skan.Skeleton(morphology.skeletonize(mask)).n_paths


def test_the_angle_is_the_longest_paths_chord():
    (crack,) = on_blank(mask_of([ray(MIDDLE, 30, 220, 4), ray(MIDDLE, 210, 220, 4), ray(MIDDLE, 120, 90, 4)]))
    assert crack.angle_deg == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize("gap", [2, 5, 12])
def test_a_short_gap_is_bridged_and_recorded(gap):
    mask = mask_of([stroke((49.5, 200), (449.5, 200), width=3)])
    mask[:, 250 : 250 + gap] = False
    (crack,) = on_blank(mask)
    assert crack.length_px == pytest.approx(400, rel=0.01)
    assert crack.bridged_px == pytest.approx(gap, abs=2.5)
    assert len(crack.branches) == 1


def test_a_branch_that_stops_just_short_joins_the_trunk():
    (crack,) = on_blank(mask_of([stroke((50, 200), (450, 200), width=3), stroke((250, 206), (250, 400), width=3)]))
    assert (len(crack.branches), crack.junctions) == (3, 1)
    assert crack.bridged_px > 0


@pytest.mark.parametrize(
    "other", [((290, 200), (450, 200)), ((50, 210), (250, 210))], ids=["far ahead", "side by side"]
)
def test_separate_cracks_stay_separate(other):
    assert len(trace(mask_of([stroke((50, 200), (250, 200), width=3), stroke(*other, width=3)]))) == 2


def test_pinholes_and_specks_add_nothing():
    mask = mask_of([stroke((50, 200), (450, 200), width=31)])
    mask[198:205, 100:400:25] = mask[196:203, 240:247] = False
    mask[300:303, 100:103] = mask[400:412, 100:112] = True
    (crack,) = on_blank(mask)
    assert len(crack.branches) == 1
    assert crack.length_px == pytest.approx(400, rel=0.01)


def test_turning_a_mask_keeps_its_length():
    mask = wavy_scene().mask(5)
    lengths = [on_blank(np.rot90(mask, turns))[0].length_px for turns in range(4)]
    assert np.ptp(lengths) < 0.01 * lengths[0]


@pytest.mark.parametrize("share", [0.05, 0.45, 0.6])
def test_noise_is_refused_with_the_cause(share):
    with pytest.raises(TooComplexError, match="noise"):
        trace(np.random.default_rng(0).random((600, 600)) < share)


@pytest.mark.parametrize("limit", ["MAX_LINE_PX", "MAX_NODES"])
def test_a_mesh_past_a_limit_is_refused_with_what_to_do(limit, monkeypatch):
    monkeypatch.setattr(f"crackline.trace.networks.{limit}", 50)
    with pytest.raises(TooComplexError, match=r"over the limit of 50\. Inspect the picture in parts"):
        trace((np.mgrid[:200, :200] % 20 < 3).any(axis=0))


@pytest.mark.parametrize(("width", "pitch"), [(6, 14), (11, 24)])
def test_a_fine_mesh_keeps_its_length(width, pitch):
    lines = [
        stroke(*ends, width=width)
        for at in range(100, 100 + 8 * pitch, pitch)
        for ends in (((at, 60), (at, 340)), ((60, at), (340, at)))
    ]
    (crack,) = on_blank(mask_of(lines))
    assert (crack.length_px, crack.junctions) == (pytest.approx(16 * 280, rel=0.02), 64)


def test_a_speckled_mask_gives_no_branch_of_equal_points():
    for seed in (12, 15, 36):
        noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(48, 48)), (0, 0), 0.7)
        cracks = measure(Photo(np.where(noise > 0, 40, 180).astype(np.uint8)[..., None].repeat(3, 2)), trace(noise > 0))
        assert cracks and all(len(set(branch.points_px)) > 1 for crack in cracks for branch in crack.branches)
