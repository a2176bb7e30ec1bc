"""Each reader that we wrote, on damaged files: a result or a clear error, and no more work than a small file is worth.

CRACKLINE_MUTATIONS sets how many damaged copies of each file are tried.
"""

import json
import os
import random
import re
import time
import tracemalloc

import pytest
from jobs import BORDER, WALL, WIDE, clicks_along
from label_files import BRUSH, coco, cvat, labelme, labelme_mask, studio_task, voc, write_labelled

from crackline.edits.store import EditStore
from crackline.errors import CracklineError
from crackline.grade.profile import Standard, bundled_profiles, read_profile
from crackline.grade.rates import EXAMPLE_FILE, read_rates
from crackline.io.labels import read_labels
from crackline.io.lens import read_lens
from crackline.io.rig_formats import read_rigs
from crackline.report.opened import OpenedFolder
from crackline.scale.table import read_photo_table
from crackline.store.folder import ResultFolder

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROUNDS = int(os.environ.get("CRACKLINE_MUTATIONS", "25"))
# Far beyond any honest reading, so that only a size or a count that is taken on trust can reach them.
MOST_CPU_S, MOST_BYTES = 20, 200 * 10**6

TOKEN = re.compile(r'"[^"\n]*"(?=[,}\]])|-?\d+\.?\d*|\w+|\s+|.')
NUMBERS = ("0", "-1", "0.5", "1e-320", "99999", "4e9", "1e308", "1e999", "NaN", "Infinity", "9" * 30, "9" * 5000)
VALUES = ("null", "true", '""', '"x"', "[]", "{}", "[[]]", "\0", "\\ud800", "隧", "../..", "x" * 300, "*a")
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
LAUGHS = f"a0: &a0 [x]\n{ALIASES}names: *a9\nM1: *a9"
ENTITIES = "".join(f"<!ENTITY a{n + 1} '" + f"&a{n};" * 9 + "'>" for n in range(11))
BOMBS = {
    ".json": ['{"a": ' * 2000],
    ".toml": ["a = " + "[" * 5000],
    ".xml": [f'<!DOCTYPE a [<!ENTITY a0 "x">{ENTITIES}]><a>&a11;</a>', "<a>" * 5000 + "</a>" * 5000],
    ".yaml": [LAUGHS, "- " * 600],
    ".yml": [LAUGHS],
}


def mutated(text, rng):
    tokens = TOKEN.findall(text)
    numbers = [index for index, token in enumerate(tokens) if token[-1].isdigit()]
    for _ in range(rng.choice((1, 1, 1, 3))):
        at, kind = rng.randrange(len(tokens)), rng.randrange(10)
        if kind < 5 and numbers:
            tokens[rng.choice(numbers)] = rng.choice(NUMBERS if kind else VALUES)
        elif kind < 8:
            tokens[at] = rng.choice((rng.choice(VALUES), rng.choice(tokens), ""))
        else:  # a whole list, table or line becomes something else, or comes twice
            whole = "".join(tokens)
            parts = [*re.finditer(r"\[[^\[\]]*]|\{[^{}]*}|\[\[.*?]]|<[^<>]*/>", whole), *re.finditer(".+\n?", whole)]
            part = rng.choice(parts)
            other = rng.choice(("", part[0] * 2, part[0][: len(part[0]) // 2], *VALUES[:7]))
            return (whole[: part.start()] + other + whole[part.end() :]).encode()
    content = bytearray("".join(tokens).encode())
    if content and rng.random() < 0.1:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return content


def survives(file, read):
    """`read` must take the file as it is, and then each damaged copy."""
    text, faults, refused = file.read_text("utf-8"), {}, []

    def attempt(case, content):
        file.write_bytes(content)
        tracemalloc.reset_peak()
        began = time.process_time()
        try:
            read()
        except CracklineError as error:
            refused.append(case)
            if file.parent.name not in str(error) and file.name not in str(error):
                faults.setdefault(f"names no file: {error!s:.200}", case)
        except Exception as error:
            faults.setdefault(f"{error!r:.200}", case)
        if time.process_time() - began > MOST_CPU_S or tracemalloc.get_traced_memory()[1] > MOST_BYTES:
            faults.setdefault("unbounded", case)

    read()
    for bomb in BOMBS.get(file.suffix, ()):  # tracing is slow under a deep stack
        attempt(bomb[:20], bomb.encode())
    tracemalloc.start()
    try:
        for seed in range(ROUNDS):
            attempt(seed, mutated(text, random.Random(f"{file.name} {seed}")))
    finally:
        tracemalloc.stop()
    assert not faults
    assert refused


def studio_of_every_shape():
    box, oval = {"x": 20, "y": 20, "width": 40, "height": 30}, {"x": 40, "y": 50, "radiusX": 15, "radiusY": 40}
    values = box | {"rotation": 10}, oval, {"points": [[20, 20], [60, 20], [20, 80]]}, {"rle": BRUSH}
    results = [studio_task(value)["annotations"][0]["result"][0] for value in values]
    return json.dumps([studio_task(box) | {"annotations": [{"result": results}]}])


LABELS = {
    "voc": {"a.xml": voc()},
    "coco": {"a.json": coco(segmentation=[[20, 10, 60, 10, 20, 40]])},
    "coco runs": {"a.json": coco(segmentation={"counts": [1010, 30, 3960]})},
    "labelme": {"a.json": labelme("circle", [[50, 25], [60, 25]])},
    "labelme mask": {"a.json": labelme_mask()},
    "label studio": {"a.json": studio_of_every_shape()},
    "cvat": {
        "a.xml": cvat(
            '<box label="crack" xtl="25" ytl="5" xbr="55" ybr="45" rotation="20"/>'
            '<polyline label="crack" points="21.5,38.5;21.5,11.5"/>'
            '<ellipse label="crack" cx="40" cy="25" rx="9" ry="5"/>'
            '<mask label="crack" rle="0, 41, 39, 1, 39" left="20" top="10" width="40" height="3"/>'
        )
    },
    "yolo": {"a.txt": "0 0.4 0.5 0.4 0.6\n0 0.2 0.2 0.6 0.2 0.2 0.8\n"},
    "yolo classes": {"data.yaml": "nc: 2\nnames: [joint, crack]\n", "a.txt": "0 .1 .1 .1 .1\n1 .4 .5 .4 .6"},
    "sources": {"sources.csv": "image,source_photo\na.png,wall 1\nother/b.png,wall 2\n", "a.txt": ""},
}


@pytest.mark.parametrize("files", LABELS.values(), ids=LABELS)
def test_labels(tmp_path, files):
    write_labelled(tmp_path, files | {"a.png": None})
    survives(tmp_path / next(iter(files)), lambda: [item.load() for item in read_labels(tmp_path).pictures])


SIZE = "image_width: 320\nimage_height: 240\n"
CAMERA, BENT = "[[400, 0, 160], [0, 400, 120], [0, 0, 1]]", "[-0.1, 0.02, 0, 0, 0]"
EYE = "fx=700\nfy=700\ncx=640\ncy=360\nk1=-0.17\nk2=0.02\n"
KALIBR = "  intrinsics: [400, 400, 160, 120]\n  distortion_coeffs: [-0.1, 0.02, 0, 0]\n  resolution: [320, 240]\n"
MATRIX = "!!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n   data: [ 400., 0., 160., 0., 400., 120., 0., 0., 1. ]"
RIGS = {
    "typed.yml": f"{SIZE}M1: {CAMERA}\nD1: {BENT}\nM2: {CAMERA}\nD2: {BENT}\nR: [0, 0.01, 0]\nT: [-60, 0, 0]\n",
    "opencv.yml": f"%YAML:1.0\n---\n{SIZE}M1: {MATRIX}\nD1: {BENT}\nM2: {MATRIX}\nD2: {BENT}\n"
    "R: [0, 0, 0]\nT: [-60, 0, 0]\n",
    "kalibr.yaml": f"cam0:\n{KALIBR}cam1:\n{KALIBR}"
    "  T_cn_cnm1: [[1, 0, 0, -0.06], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]\n",
    "calib.txt": "cam0=[400 0 160; 0 400 120; 0 0 1]\ncam1=[400 0 170; 0 400 120; 0 0 1]\n"
    "baseline=60\nwidth=320\nheight=240\n",
    "zed.conf": f"[LEFT_CAM_HD]\n{EYE}[RIGHT_CAM_HD]\n{EYE}[STEREO]\nBaseline=63\nCV_HD=0.01\nRX_HD=0\nRZ_HD=0\n",
}
LENSES = {
    "metashape.xml": "<calibration><projection>frame</projection><width>320</width><height>240</height><f>400</f>"
    "<cx>2.5</cx><b1>0.1</b1><k1>-0.1</k1><k4>0.001</k4><p1>0.001</p1></calibration>",
    "cameras.json": json.dumps(
        {"drone": {"projection_type": "brown", "width": 320, "height": 240, "focal": 0.8, "k1": -0.1}}
    ),
    "ost.txt": "[image]\nwidth\n320\nheight\n240\n[narrow_stereo]\ncamera matrix\n400 0 160\n0 400 120\n0 0 1\n"
    "distortion\n-0.1 0.02 0 0 0\n",
    "lens.yml": f"{SIZE}camera_matrix: {CAMERA}\ndistortion_coefficients: {BENT}\n",
    "opencv.xml": "<?xml version='1.0'?>\n<opencv_storage>\n"
    "<image_width>320</image_width>\n<image_height>240</image_height>\n"
    "<M1>400 0 160 0 400 120 0 0 1</M1>\n<D1>-0.1 0.02 0 0 0</D1>\n</opencv_storage>\n",
}


@pytest.mark.parametrize("name", [*RIGS, *LENSES])
def test_rigs_and_lenses(tmp_path, name):
    (tmp_path / name).write_text((RIGS | LENSES)[name], "utf-8")
    survives(tmp_path / name, lambda: (read_rigs if name in RIGS else read_lens)(tmp_path / name))


def test_a_table(tmp_path):
    rows = "a.png,0.1,,,,pier 1,K12+345.6", 'b.png,,,"10,20,30,40,100",,deck,17.5', "c.png,,600,,2,,1+250"
    header = "source,mm_per_px,distance_mm,two_points,scale_sd_percent,element,chainage_m"
    (file := tmp_path / "scales.csv").write_text("\n".join([header, *rows]), "utf-8")
    survives(file, lambda: read_photo_table(file, ["a.png", "b.png", "c.png"]))


def test_rates(tmp_path):
    (file := tmp_path / "rates.csv").write_text(EXAMPLE_FILE.read_text("utf-8"), "utf-8")
    survives(file, lambda: read_rates(file))


@pytest.mark.parametrize("name", ["aashto", "en1992"])
def test_a_profile(tmp_path, name):
    def read():
        profile = read_profile(file)
        return [Standard(profile=profile, case_name=case.names[0]).criteria for case in profile.cases]

    (file := tmp_path / "mine.toml").write_text(
        re.sub("(?m)^#.*\n", "", bundled_profiles()[name].read_text("utf-8")), "utf-8"
    )
    survives(file, read)


def test_edits(job, wall):
    job.edit("exclude", points_px=[[500, 20], [630, 20], [630, 120]])
    job.edit("scale", points_px=[[0, 0], [100, 0]], distance_mm=12)
    job.edit("gauge", crack_id=WIDE, width_mm=0.7)
    job.edit("reject", crack_id=BORDER)
    job.edit("draw area", kind="leakage", points_px=[[100, 20], [300, 20], [200, 120]])
    job.edit("draw", points_px=clicks_along(wall.cracks[3]))
    folder = ResultFolder(job.out)
    (entry,) = (entry for entry in folder.read_index().inputs if entry.source == WALL)
    file = EditStore(folder, [entry]).file(entry)
    # The long lists of a drawn crack would take nearly every mutation.
    log = json.loads(file.read_bytes())
    for edit in log["edits"]:
        edit["made"] = "2024-05-01T08:00:00Z"
        for key, values in edit.get("branch", {}).items():
            edit["branch"][key] = values[::40] if isinstance(values, list) and len(values) > 40 else values
    file.write_text(json.dumps(log), "utf-8")
    survives(file, lambda: OpenedFolder(folder).result(entry).model_dump_json())
