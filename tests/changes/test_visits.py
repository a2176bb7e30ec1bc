import json

import numpy as np
import pytest
from drawing import rows
from revisits import LATER, MM_PER_PX, by_kind, contents, edit, inspected, shot
from stereo_scenes import write_video
from walls import UTM, save_tiff

import crackline
from crackline import UsageError
from crackline.changes.folder import read_comparison
from crackline.io.photos import write_picture
from crackline.synth.stereo import Pose

GROWN = ["longer", "longer", "new", "wider"]


def growth(comparison):
    return sorted(row.change for row in comparison.changes if row.change in GROWN)


def test_a_wall_is_compared_with_one_photo_of_it(site, tmp_path):
    poses = {f"{x}.png": Pose((x, 220), 900, roll_deg=x / 100) for x in (190, 370)}
    after = inspected(tmp_path, {name: shot(1, pose=pose, size=(360, 430)) for name, pose in poses.items()})
    comparison = crackline.compare(site / "2024/out", after)
    assert {row.source for row in comparison.changes} == {"photos wall 1"}
    assert growth(comparison) == GROWN
    assert comparison.changes[0].width_change_mm == pytest.approx(2 * MM_PER_PX, rel=0.15)


def test_a_mosaic_is_compared_in_windows(site, tmp_path):
    rgb, mask = (np.pad(each, [(0, 0), (900, 0), (0, 0)][: each.ndim]) for each in shot(1))
    save_tiff(tmp_path / "m.tif", rgb, **UTM)
    write_picture(tmp_path / "masks/m.png", mask)
    crackline.inspect_into(tmp_path / "out", tmp_path / "m.tif", masks=tmp_path / "masks", tone="srgb", workers=1)
    assert crackline.load(tmp_path / "out").inputs[0].kind == "mosaic"
    assert growth(crackline.compare(site / "2024/out", tmp_path / "out")) == GROWN


def test_a_video_is_compared_with_a_photo(site, tmp_path, dark_finder):
    video = write_video(tmp_path / "pan.mkv", [shot(1)[0][:, x : x + 320].copy() for x in range(0, 241, 16)])
    crackline.inspect_into(tmp_path / "out", video, tone="srgb", workers=1)
    assert growth(crackline.compare(site / "2024/out", tmp_path / "out")) == GROWN


def test_photos_are_paired_by_content_and_not_by_name(tmp_path):
    other = {"without": ("widens", "grows", "new", "goes", "joins"), "wall_seed": 7}
    before = inspected(tmp_path / "a", {"1.png": shot(0), "2.png": shot(0, **other)})
    after = inspected(tmp_path / "b", {"2.png": shot(1), "1.png": shot(1, **other)})
    pairs = {(row.before_source, row.source) for row in crackline.compare(before, after).changes}
    assert pairs == {("1.png", "2.png"), ("2.png", "1.png")}


def test_names_and_histories_go_on_and_give_a_rate(copy, cli):
    first = by_kind(read_comparison(copy / "first"), 1)
    third = inspected(copy / "2026", {"c.png": shot(2)}, date="2026-01-01")
    command = "compare", (copy / "2025").rename(copy / "moved") / "out", third, "--out", copy / "second"
    assert cli(*command, "--follows", copy / "first")[0] == 0
    assert "Give --follows again" in cli(*command)[1]
    second = by_kind(read_comparison(copy / "second"), 2)
    assert {kind: row.name for kind, row in second.items()} == {kind: first[kind].name for kind in second}
    assert [seen.change for seen in second["new"].history] == [None, "new", "unchanged"]
    assert second["widens"].rate("width") == pytest.approx(2 * MM_PER_PX, rel=0.15)
    assert second["grows"].rate("length") == pytest.approx(60 * MM_PER_PX, rel=0.1)
    assert second["steady"].rate("width") == 0
    assert [seen.max_width_mm for seen in second["widens"].history] == pytest.approx([0.52, 0.73, 0.94], rel=0.1)
    dates = [row["date"] for row in rows(copy / "second/history.csv") if row["name"] == second["steady"].name]
    assert dates == ["2024-01-01", "2025-01-01", "2026-01-01"]
    assert first["goes"].name in {row["name"] for row in rows(copy / "second/history.csv")}


def test_a_crack_that_was_hidden_in_between_keeps_its_name(site, tmp_path):
    rgb, mask = (each.copy() for each in shot(0))
    rgb[22:98], mask[22:98] = 150, False
    between = inspected(tmp_path / "b", {"b.png": (rgb, mask)})
    first = by_kind(crackline.compare(site / "2024/out", between, out=tmp_path / "first"), 0)["steady"]
    second = by_kind(crackline.compare(between, site / "2025/out", follows=tmp_path / "first"), 1)["steady"]
    assert (first.change, second.name) == ("not comparable", first.name)
    assert "also compare with" in second.reason


def test_names_and_given_dates_hold_when_it_is_run_again_after_a_review(copy):
    folders = copy / "2024/out", copy / "2025/out"
    first = by_kind(crackline.compare(*folders, out=copy / "first", before_date="2020-02-02"), 1)
    edit(folders[0], "a.png", "reject", crack_id=first["steady"].before_crack_id)
    again = crackline.compare(*folders, out=copy / "first")
    names = [{kind: (row.name, row.joins) for kind, row in each.items()} for each in (first, by_kind(again, 1))]
    assert (names[0], str(again.before.date)) == (names[1], "2020-02-02")


def test_neither_visit_is_changed_even_if_its_caches_are_stale(copy):
    for file in copy.glob("*/out/views/*/digest.json"):
        file.unlink()
    before = contents(copy / "2024") | contents(copy / "2025")
    crackline.compare(copy / "2024/out", copy / "2025/out", out=copy / "again")
    assert contents(copy / "2024") | contents(copy / "2025") == before
    assert (copy / "again/changes.csv").read_bytes() == (copy / "first/changes.csv").read_bytes()


def test_widths_that_another_method_listed_play_no_part(copy):
    (file,) = copy.glob("2024/out/records/*.json")
    record = json.loads(file.read_text())
    record["result"]["method"] = "profile fit"
    for crack in record["result"]["cracks"]:
        for part in (crack, *crack["branches"]):
            for key in (key for key in part if "width" in key and "quality" not in key and "_at_" not in key):
                part[key] = (0.7 * np.array(part[key])).tolist()
    file.write_text(json.dumps(record))
    comparison = crackline.compare(copy / "2024/out", copy / "2025/out")
    assert (growth(comparison), by_kind(comparison, 1)["steady"].change) == (GROWN, "unchanged")
    assert any("different methods" in warning for warning in comparison.warnings)


@pytest.mark.parametrize(
    ("before", "after", "out", "cause"),
    [
        ("2024/out", "2024/out/../out", "x", "both the earlier and the later"),
        ("first", "2025/out", "x", "Give it as --follows"),
        ("2025/out", "2024/out", "x", "is of 2025-01-01, and so later than"),
        ("2024/photos", "2025/out", "x", "Run crackline inspect"),
        ("2024/out", "2025/out", "2025/out/x", "only read"),
        ("2024/out", "2025/out", "2024/photos", "holds other files"),
    ],
)
def test_a_slip_gets_its_cause_and_changes_nothing(site, cli, before, after, out, cause):
    files = contents(site)
    status, said = cli("compare", site / before, site / after, "--out", site / out)
    assert (status, cause in said, contents(site) == files) == (2, True, True)


def test_another_comparison_is_not_overwritten(copy):
    inspected(copy / "2026", {"c.png": shot(2)})
    with pytest.raises(UsageError, match="holds the comparison of"):
        crackline.compare(copy / "2024/out", copy / "2026/out", out=copy / "first")


def test_an_ambiguous_date_is_refused(site):
    with pytest.raises(UsageError, match="two days"):
        crackline.compare(site / "2024/out", site / "2025/out", before_date="03/04/2024")


def test_folders_with_nothing_in_common(site, tmp_path):
    with pytest.raises(UsageError, match="no surface in common"):
        crackline.compare(site / "2024/out", inspected(tmp_path, {"a.png": shot(1, wall_seed=7)}))


def test_missing_photos_are_named(copy, cli):
    inspected(copy / "2025", {"z.png": shot(2, wall_seed=7)})
    (copy / "2025/photos/z.png").unlink()
    status, said = cli("compare", copy / "2024/out", copy / "2025/out", "--out", copy / "first")
    assert (status, "z.png: it has moved" in said) == (1, True)
    lost = {(row["change"], row["reason"]) for row in rows(copy / "first/changes.csv") if row["source"] == "z.png"}
    assert lost == {("not comparable", "its photo is missing")}
    (copy / "2025/photos" / LATER).unlink()
    with pytest.raises(UsageError, match="none of its pictures can be read"):
        crackline.compare(copy / "2024/out", copy / "2025/out")
