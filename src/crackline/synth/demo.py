"""The demo's wall: three cracks among things that are not cracks."""

import cv2
import numpy as np

from crackline.synth.camera import Camera
from crackline.synth.cracks import crack_shape
from crackline.synth.noise import blobs, clouds
from crackline.synth.scene import Scene, render
from crackline.synth.strokes import Stroke, coverage
from crackline.synth.surfaces import add_pores, concrete, shade

SIZE_PX = (1600, 1000)
MM_PER_PX = 0.1
TITLE, STANDARD = "Demo: a rendered wall", "en1992:XC3"


def demo_scene(seed: int = 0) -> Scene:
    rng = np.random.default_rng(seed)
    wall = concrete(rng, SIZE_PX, mottle=0.13, grit=0.07, pores_per_mp=420) * 1.1
    add_pores(rng, wall, 14, largest_px=15)
    streaks = np.clip(blobs(rng, SIZE_PX, 26, 600) + 0.5 * clouds(rng, SIZE_PX, 90, 4) - 0.4, 0, 1.5) / 1.5
    shade(wall, streaks * np.linspace(1, 0.1, SIZE_PX[1], dtype=np.float32)[:, None], np.array([0.72, 0.7, 0.66]))
    formwork = np.array([[1180, -10], [1186, 1010]])
    shade(wall, cv2.GaussianBlur(coverage([Stroke.uniform(formwork, 4)], SIZE_PX), (0, 0), 1), 0.5)
    shade(wall, cv2.GaussianBlur(coverage([Stroke.uniform(formwork + np.array([5, 0]), 3)], SIZE_PX), (0, 0), 1), 1.25)
    for x, y in ((250, 800), (1400, 190)):
        hole = np.zeros(SIZE_PX[::-1], np.float32)
        cv2.circle(hole, (x, y), 30, 1, -1)
        shade(wall, cv2.GaussianBlur(hole, (0, 0), 1.5), 0.6)
        shade(wall, cv2.GaussianBlur(hole * (1 - np.roll(hole, (16, 8), (0, 1))), (0, 0), 3), 0.3)
    cracks = [
        crack_shape(
            rng, (70, 170), (1090, 700), 4.2, roughness=0.17, grain=7, width_variation=0.2, taper=True, branches=1
        ),
        crack_shape(rng, (1330, 380), (1500, 940), 2.2, roughness=0.16, grain=6),
        crack_shape(rng, (560, 110), (1120, 270), 1.1, roughness=0.15, grain=6),
    ]
    return render(rng, SIZE_PX, cracks, wall=wall, camera=Camera(blur_px=0.7, uneven_light=0.15))
