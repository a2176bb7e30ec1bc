"""One crack is one row, whatever lies in front of it, and two cracks are two."""

from functools import cache

import cv2
import ezdxf
import numpy as np
import pytest
from drawing import rows, save
from scipy.spatial import cKDTree
from walls import save_tiff

import crackline
from crackline.io.photos import Photo
from crackline.synth import crack_shape, render
from crackline.trace.between import Surroundings
from crackline.trace.found import trace_found
from crackline.trace.networks import Skeleton

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SIZE, MIDDLE = (1000, 300), 512
ACROSS = ((30, 140), (970, 160))
SEEDS = range(4)
TONES = {"black cable": 25, "white cable": 225, "glare": 255}


@cache
def wall(ends, seed=0, darkness=0.85):
    rng = np.random.default_rng(seed)
    return render(rng, SIZE, [crack_shape(rng, *pair, 3.0, roughness=0.08) for pair in ends], darkness=darkness)


def covered(ends, cover, width_px, seed=0):
    """The picture with a band down its middle, and the mask of what is left to see."""
    scene, band = wall(ends, seed), np.s_[:, MIDDLE - width_px // 2 : MIDDLE + width_px // 2]
    rgb, mask = scene.rgb.copy(), scene.mask(4)
    if cover == "dust":
        rgb[band] = wall(ends, seed, darkness=0.35).rgb[band]
    elif cover == "grey plate":
        rgb[band] = 1.1 * rgb.mean()
        rgb[:, [band[1].start, band[1].start + 1, band[1].stop - 2, band[1].stop - 1]] //= 2
    elif cover == "tell-tale":
        rgb[band] = 1.2 * rgb.mean()
        rgb[::12, band[1]] = rgb[:, band[1].start : band[1].stop : 12] = 50
    elif cover:
        rgb[band] = TONES[cover]
    mask[:, band[1].start - 3 : band[1].stop + 3] = False
    return rgb, mask


def traced(rgb, mask, candidates=None, probability=None, surface=None):
    marked, doubtful = Skeleton.of(mask, probability), Skeleton.of(candidates, probability)
    return trace_found(marked, doubtful, Surroundings(rgb.shape[1::-1], Photo(rgb, surface).cropped))


@pytest.mark.parametrize("width_px", [20, 60, 160])
@pytest.mark.parametrize("cover", [*TONES, "dust", "grey plate", "tell-tale"])
def test_a_crack_is_joined_across_what_hides_it(cover, width_px):
    for seed in SEEDS:
        ((line,),) = traced(*covered((ACROSS,), cover, width_px, seed)).networks
        assert line.gaps.sum() == pytest.approx(width_px + 6, abs=6, rel=0.1)


@pytest.mark.parametrize("aside_px", [-9, -6, 6, 9])
def test_a_tip_that_frays_is_not_closed_into_a_ring_and_is_still_joined(aside_px):
    for seed in SEEDS:
        rgb, mask = covered((ACROSS,), "black cable", 60, seed)
        x = MIDDLE - 52
        y = round(np.flatnonzero(mask[:, x]).mean())
        cv2.polylines(mask.view(np.uint8), [np.array([(x, y), (x + 3, y + aside_px), (x + 10, y + aside_px)])], 0, 1, 2)
        (network,) = traced(rgb, mask).networks
        assert len({node for line in network for node in line.nodes}) == len(network) + 1


@pytest.mark.parametrize("gap_px", [50, 100, 250])
def test_two_cracks_in_line_with_sound_concrete_between_stay_two(gap_px):
    ends = (((30, 140), (MIDDLE - gap_px / 2, 150)), ((MIDDLE + gap_px / 2, 150), (970, 160)))
    assert [len(traced(wall(ends, seed).rgb, wall(ends, seed).mask(4)).networks) for seed in SEEDS] == [2] * len(SEEDS)


@pytest.mark.parametrize(
    "other",
    [
        ((30, 200), (970, 220)),
        ((30, 240), (970, 260)),
        ((MIDDLE, 260), (970, 270)),
        ((MIDDLE + 45, 175), (MIDDLE + 60, 290)),
    ],
    ids=["at times too close to tell", "side by side", "from under the cable", "along the cable"],
)
def test_a_cable_does_not_make_one_of_two_cracks(other):
    first = ACROSS if other[0][0] < 100 else (ACROSS[0], (MIDDLE, 150))
    for seed in SEEDS:
        networks = traced(*covered((first, other), "black cable", 60, seed)).networks
        assert len(networks) in ((2, 3) if other[0][1] == 200 else (2,))
        truths = [cKDTree(crack.strokes[0].points) for crack in wall((first, other), seed).cracks]
        for (line,) in networks:
            assert min(truth.query(line.points[~line.gaps])[0].max() for truth in truths) < 5


@pytest.mark.parametrize("cover", ["", "black cable"])
@pytest.mark.parametrize("speck", [((555, 150), (575, 150)), ((550, 135), (555, 165)), ((300, 185), (320, 200))])
def test_a_speck_is_not_pulled_into_a_crack(speck, cover):
    for seed in SEEDS:
        rgb, mask = covered(((ACROSS[0], (MIDDLE - 30, 150)),), cover, 60, seed)
        cv2.line(mask.view(np.uint8), *speck, 1, 2)
        assert len(traced(rgb, mask).networks) == 2


def test_a_visible_stretch_that_a_users_mask_leaves_out_stays_out():
    rgb, mask = covered((ACROSS,), "", 100)
    assert (len(traced(rgb, mask).networks), len(crackline.inspect(rgb, masks=mask).cracks)) == (1, 2)


def test_nothing_is_joined_across_what_is_ignored():
    rgb, mask = covered((ACROSS,), "black cable", 60)
    assert len(traced(rgb, mask, surface=rgb[..., 0] != TONES["black cable"]).networks) == 2


@pytest.mark.parametrize("move", [np.rot90, np.fliplr])
def test_a_turned_picture_is_joined_alike(move):
    rgb, mask = (np.ascontiguousarray(move(each)) for each in covered((ACROSS,), "white cable", 60))
    assert len(traced(rgb, mask).networks) == 1


def test_a_candidate_on_a_bridge_is_spent_and_confidence_goes_by_the_pieces_lengths():
    rgb, mask = covered((ACROSS,), "dust", 160)
    candidates, probability = wall((ACROSS,)).mask(4) & ~mask, np.full(mask.shape, 255, np.uint8)
    candidates[20:23, 100:200], probability[:, 430:] = True, 153
    probability[candidates] = 77
    found = traced(rgb, mask, candidates, probability)
    assert found.confidences == [pytest.approx((399 * 1.0 + 375 * 0.6) / 774, abs=0.01)]
    assert [(each.length_px, each.confidence) for each in found.candidates] == [pytest.approx((100, 0.3), rel=0.03)]


def test_the_hidden_part_counts_in_the_length_and_has_no_width_and_its_own_layer(tmp_path, out):
    rgb, mask = covered((ACROSS,), "black cable", 60)
    options = {"masks": save(tmp_path / "mask.png", mask), "mm_per_px": 0.1, "tone": "srgb"}
    (crack,), (truth,) = (
        crackline.inspect(save(tmp_path / "a.png", rgb), out=out, **options).cracks,
        wall((ACROSS,)).cracks,
    )
    assert (len(crack.branches), crack.length_px) == (1, pytest.approx(truth.length, rel=0.01))
    assert crack.max_width_px == pytest.approx(truth.max_width, rel=0.12)
    assert crack.max_width_high_px < 1.5 * truth.max_width
    hidden_mm = pytest.approx(6.0, abs=0.6)
    assert [float(row["length_mm"]) for row in rows(out / "left-out.csv") if row["reason"] == "bridged"] == [hidden_mm]
    assert 1000 * float(rows(out / "quantities.csv")[0]["length_m hidden"]) == hidden_mm
    crackline.export(out, "dxf")
    (line,) = ezdxf.readfile(out / "cracks.dxf").query("LWPOLYLINE[layer=='CRACK_HIDDEN']")
    assert np.linalg.norm(np.subtract(*line.vertices())) == hidden_mm


def test_a_cable_on_a_mosaics_seam_is_crossed_as_in_the_whole_picture(tmp_path, monkeypatch):
    monkeypatch.setattr("crackline.survey.windows.pieces._SLACK_PX", 8)  # so that the crack is cut on its bridge
    rgb, mask = covered((ACROSS,), "black cable", 60)
    save_tiff(tmp_path / "mask.tif", mask.astype(np.uint8), nodata=0)
    (whole,) = crackline.inspect(rgb, masks=mask).cracks
    (crack,) = crackline.inspect(save_tiff(tmp_path / "a.tif", rgb), masks=tmp_path / "mask.tif", window_px=512).cracks
    for name in ("length_px", "bridged_px", "max_width_px"):
        assert getattr(crack, name) == pytest.approx(getattr(whole, name), rel=0.02)
