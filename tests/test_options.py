from pathlib import Path

import pytest

import crackline
from crackline.options import (
    EXPORT_FORMATS,
    ExportOptions,
    InspectOptions,
    ReportOptions,
    checked,
    declarations,
    files_in,
)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ({"mm_per_px": "0,1x0.2"}, (0.1, 0.2)),
        ({"two_points": "1,5; 2 30 40,5 100"}, (1.5, 2, 30, 40.5, 100)),
        ({"distance_mm": "600"}, 600),
        ({"screen": "bundled"}, "bundled"),
        ({"screen": Path("bundled")}, Path("bundled")),
        ({"tone": None}, "camera"),
    ],
)
def test_text_and_values_are_read_alike(typed, value):
    assert checked(InspectOptions, typed)[next(iter(typed))] == value


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mm_per_pixel": 0.1}, "mm_per_pixel 0.1: no such option"),
        ({"mm_per_px": float("nan")}, "a number above zero"),
        ({"mm_per_px": (1, 2, 3)}, "a number above zero"),
        ({"mm_per_px": True}, "a number above zero"),
        ({"mm_per_px": (0.1, True)}, "a number above zero"),
        ({"marker_mm": True}, "a number above zero"),
        ({"workers": True}, "not True or False"),
        ({"distance_mm": 1.5}, "Is it in metres"),
        ({"crown_px": "inf", "tunnel_radius_m": 3}, "finite"),
        ({"tone": "vivid"}, "'camera' or 'srgb'"),
        ({"window_px": 500}, "512"),
        ({"ignore": 3}, "ignore 3"),
        ({"title": "x" * 301}, "300 characters"),
        ({"two_points": (0, 0, 3, 4, 10)}, "10 px apart"),
        ({"mm_per_px": 1, "marker_mm": 60}, "twice, as mm_per_px and marker_mm"),
        ({"stereo": "rig.yml", "lens": "lens.yml"}, "twice, as stereo and lens"),
        ({"masks": "masks", "method": "threshold"}, "take the place of finding"),
        ({"model": "mine", "method": "threshold"}, "is a U-Net"),
        ({"threshold_region": "whole"}, "need the method threshold"),
        ({"ruler_mm": 99}, "needs marker_mm"),
        ({"scale_sd_percent": 0}, "uncertainty of mm_per_px"),
        ({"depth": "mean"}, "need a stereo rig"),
        ({"crown_px": 0}, "needs tunnel_radius_m"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(crackline.UsageError, match=cause):
        checked(InspectOptions, options)


def test_only_what_names_a_file_is_taken_for_one():
    options = checked(InspectOptions, {"model": "mine", "ignore": "a.png", "title": "b.png", "screen": "bundled"})
    assert files_in(options) == {"model": Path("mine"), "ignore": Path("a.png")}
    named = [files_in(checked(InspectOptions, {"model": model})) for model in ("open", "research", "./open")]
    assert named == [{}, {}, {"model": Path("open")}]


@pytest.mark.parametrize(
    ("command", "group"), [("inspect", InspectOptions), ("export", ExportOptions), ("review", ReportOptions)]
)
def test_every_keyword_is_a_flag_with_its_help(cli, monkeypatch, command, group):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    lines = cli(command, "--help")[1].splitlines()
    for name, (_, option) in declarations(group).items():
        assert any(f"--{name.replace('_', '-')} " in line and option.help in line for line in lines), name


def test_the_export_command_offers_every_format(cli, job):
    for printed in (cli("export", "--help")[1], cli("export", job.out)[1]):
        words = printed.replace(",", " ").split()
        assert [name for name in EXPORT_FORMATS if name not in words] == []
