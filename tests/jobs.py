"""A small inspection with known cracks, and ways to read and edit it."""

import csv
import errno
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import crackline
from crackline.io.photos import write_picture
from crackline.report.refresh import write_summaries
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

SIZE, MM_PER_PX = (640, 400), 0.1
WALL, AWKWARD = "north/wall.png", "=1+1 <script>#import 隧道.png"
if os.name == "nt":  # where no file has such a name
    AWKWARD = AWKWARD.replace("<script>", "&lt;script&gt;")
HOSTILE = '=1+1 </script><img src=x onerror="window.hit=1"> #import "x" 隧道 %%c ^J'
WIDE, BORDER, FINE = 1, 2, 3
"""The wall's cracks by number, which goes by length. A fourth is left out of its mask."""


def wall_scene():
    rng = np.random.default_rng(4)
    lines = [((30, 70), (610, 80), 7.0), ((40, 190), (460, 200), 2.9), ((540, 150), (550, 380), 1.3)]
    lines.append(((60, 330), (400, 310), 5.0))
    return render(rng, SIZE, [crack_shape(rng, *line, roughness=0.06, width_variation=0.02) for line in lines])


@dataclass
class Job:
    path: Path

    @classmethod
    def made_in(cls, path):
        job, wall, rng = cls(path), wall_scene(), np.random.default_rng(9)
        other = render(rng, SIZE, [crack_shape(rng, (80, 340), (380, 60), 4.5, width_variation=0.02)])
        write_picture(path / "photos" / WALL, wall.rgb)
        write_picture(path / "photos" / AWKWARD, other.rgb)
        write_picture(path / "masks" / f"{AWKWARD}.png", other.mask(4))
        job.find(replace(wall, cracks=wall.cracks[:3]).mask(4), standard="en1992:XC3")
        return job

    @property
    def out(self):
        return self.path / "out"

    def inspect(self, **options):
        options = {"mm_per_px": MM_PER_PX, "masks": self.path / "masks", "workers": 1, "tone": "srgb"} | options
        return crackline.inspect(self.path / "photos", out=self.out, **options)

    def find(self, mask, **options):
        """Inspect again, as if another model had found this on the wall."""
        write_picture(self.path / "masks" / f"{WALL}.png", mask)
        return self.inspect(**options)

    def edit(self, action, source=WALL, **fields):
        session = Session(ResultFolder(self.out), None, lambda: write_summaries(ResultFolder(self.out)))
        return session.act(Request(source=source, revision=session.state(source)["revision"], action=action, **fields))

    def result(self, source=WALL):
        return next(result for result in crackline.load(self.out).inputs if result.source == source)

    def rows(self, table="cracks", source=None):
        with (self.out / f"{table}.csv").open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if source is None or row["source"] == source]

    def files(self):
        return {file: file.read_bytes() for file in self.path.rglob("*") if file.is_file() and file.suffix != ".lock"}


def stale(job):
    """The files that the folder marks as out of date."""
    mark = job.out / "OUT-OF-DATE.txt"
    return mark.read_text().splitlines()[2:] if mark.exists() else []


def greys_under(out, image, points):
    """Of a drawing's IMAGE, at these points of the drawing."""
    grey = cv2.imread(str(out / image.image_def.dxf.filename), cv2.IMREAD_GRAYSCALE)
    x, y = (np.subtract(points, image.dxf.insert.xyz[:2]) / (image.dxf.u_pixel.x, image.dxf.v_pixel.y)).astype(int).T
    return grey[::-1][y, x]


def fill_disk(monkeypatch, after_writes=0):
    """Every write ends in one fsync."""
    left = iter(range(after_writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


def hold_open(monkeypatch, *files):
    """As Windows treats a file that Excel has open: it can be read, and not replaced."""
    replace_file = os.replace

    def refuse(source, target):
        if Path(target) in files:
            raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))
        replace_file(source, target)

    monkeypatch.setattr(os, "replace", refuse)


def clicks_along(shape, count=3):
    """As a hand would place them: a few pixels off the crack."""
    points = shape.strokes[0].points
    return (points[np.linspace(0, len(points) - 1, count).astype(int)] + np.resize([0, 4, 0, -4], (count, 2))).tolist()


@pytest.fixture(scope="session")
def wall():
    return wall_scene()


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """For tests that change nothing."""
    return Job.made_in(tmp_path_factory.mktemp("job"))


@pytest.fixture
def job(pristine, tmp_path):
    return Job(shutil.copytree(pristine.path, tmp_path / "job"))


def broken(*_):
    raise ValueError("unforeseen")
