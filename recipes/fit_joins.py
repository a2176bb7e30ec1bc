"""Fit the network that joins the pieces of a crack, and write its weights into the package.

    python recipes/fit_joins.py DATA [SCENES]

It learns from rendered cracks under cables, plates, drains, glare and dust, on rendered concrete and on the crack-free
training photos of tongji-tunnel. The masks are the truth less what cannot be seen, with false marks added. No segmenter
has a part in it, so the weights serve every one, and are as open as those photos (CC BY 4.0).
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree
from sklearn.neural_network import MLPClassifier

from crackline.geometry import heading, unit
from crackline.io.colour import to_linear
from crackline.io.folders import files_below
from crackline.io.photos import Photo, read_photo
from crackline.skeleton import thin
from crackline.synth import Camera, Stroke, crack_shape, lookalikes
from crackline.synth.noise import blobs, log_uniform
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, paint, shade
from crackline.tiling import grown
from crackline.trace.between import Surroundings
from crackline.trace.gaps import LEAST_ODDS, WEIGHTS_FILE, bridge_gaps
from crackline.trace.networks import Skeleton, pruned_graph

SIDE = 896
SIZE = SIDE, SIDE
PRINT_ASTRAY_PX = 15
NETWORKS, HIDDEN_UNITS = 4, 20
COMPANIONS = {
    "steps aside": 0.225,
    "another ahead": 0.225,
    "another beyond a band": 0.1,
    "another beside": 0.225,
    "alone": 0.225,
}


def turned(rng, direction, spread_deg):
    return heading(np.degrees(np.arctan2(-direction[1], direction[0])) + rng.normal(0, spread_deg))


def some_cracks(rng):
    """The strokes to draw; the lines that make two of them one crack, unseen; and bands that two cracks end under."""
    strokes, ties, bands = [], [], []
    for _ in range(rng.integers(1, 4)):
        width, roughness = log_uniform(rng, 1, 10), rng.uniform(0.05, 0.33)

        def crack(start, direction, length, width=width, roughness=roughness):
            width *= np.exp(rng.normal(0, 0.2))
            branches = rng.choice([0, 0, 0, 1, 2]) * (length > 200)
            end, grain = start + length * direction, max(2 * width, rng.uniform(5, 14))
            shape = crack_shape(rng, start, end, width, roughness=roughness, grain=grain, branches=branches)
            strokes.extend(shape.strokes)
            return shape.strokes[0].points

        direction = heading(rng.uniform(0, 360))
        length = rng.uniform(200, 700) if rng.random() < 1 / 3 else rng.uniform(300, 1500)
        trunk = crack(rng.uniform(0.15, 0.85, 2) * SIDE - rng.uniform(0.4, 1) * length * direction, direction, length)
        aside, further = direction[::-1] * (-1, 1) * rng.choice([-1, 1]), rng.uniform(100, 600)
        match rng.choice(list(COMPANIONS), p=list(COMPANIONS.values())):
            case "steps aside":  # a crack often stops, and goes on a little to one side
                offset = width + rng.uniform(2, min(28, min(length, further) / 8))
                start = trunk[-1] + offset * (aside - rng.uniform(-1, 3.5) * direction)
                second = crack(start, turned(rng, direction, 12), further)
                for tip, other in ((trunk[-1], second), (start, trunk)):
                    ties.append([tip, other[cKDTree(other).query(tip)[1]]])
            case "another ahead":
                gap = 2 * width + log_uniform(rng, 25, 300)
                start = trunk[-1] + gap * turned(rng, direction, 30)
                crack(start, turned(rng, direction, 30), further)
            case "another beyond a band":
                gap = log_uniform(rng, 25, 150)
                crack(
                    trunk[-1] + gap * (direction + rng.uniform(0.7, 1.6) * aside), turned(rng, direction, 15), further
                )
                bands.append(Stroke.uniform(trunk[-1] + gap / 2 * direction + np.outer([-2, 3], gap * aside), gap))
            case "another beside":
                shift = (2 * width + log_uniform(rng, 6, 80)) * aside
                strokes.append(Stroke(trunk + shift, np.full(len(trunk), width)))
    return strokes, ties, bands


def one_long_crack(rng):
    """Right across the picture. Few of the others leave room for a broad cover with a long piece on each side."""
    reach, middle = SIDE * 0.65 * heading(rng.uniform(0, 360)), rng.uniform(0.4, 0.6, 2) * SIDE
    width, roughness = log_uniform(rng, 1, 10), rng.uniform(0.08, 0.33)
    grain, branches = max(2 * width, rng.uniform(5, 14)), rng.choice([0, 0, 1])
    shape = crack_shape(rng, middle - reach, middle + reach, width, roughness=roughness, grain=grain, branches=branches)
    return list(shape.strokes), [], []


def false_marks(rng, strokes):
    """Specks and scratches, which crowd round the cracks so that there are enough to learn from."""
    for _ in range(rng.integers(2, 14)):
        near = strokes[rng.integers(len(strokes))].points
        start = near[rng.choice([0, -1, -1, rng.integers(len(near))])] + log_uniform(rng, 8, 100) * turned(
            rng, (1, 0), 360
        )
        end = start + log_uniform(rng, 10, 80) * heading(rng.uniform(0, 360))
        yield crack_shape(rng, start, end, log_uniform(rng, 1, 5)).strokes[0]


def plate(rng, light, stroke, followed):
    """A tell-tale, a bracket or a patch of mortar, on a crack. Lines of print that a finder follows join `followed`."""
    at = int(len(stroke.points) * rng.beta(3, 3))
    middle, sides = stroke.points[at], np.array([rng.uniform(40, 640), log_uniform(rng, 20, 560)])
    course = unit(stroke.points[min(at + 60, len(stroke.points) - 1)] - stroke.points[max(at - 60, 0)])
    direction = turned(rng, course, rng.choice([8, 360]))  # a fitting is often square to its crack
    axes = np.array([direction, direction[::-1] * (-1, 1)])[:: rng.choice([-1, 1])]
    corners = middle + np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * sides / 2 @ axes
    whole = np.zeros(SIZE, np.float32)
    cv2.fillConvexPoly(whole, corners.round().astype(np.int32), 1)
    if not whole.any():
        return whole
    x, y, width, height = cv2.boundingRect(whole.astype(np.uint8))
    window = grown((slice(y, y + height), slice(x, x + width)), 10, SIZE)
    light, share = light[window], cv2.GaussianBlur(whole[window], (0, 0), rng.uniform(0.5, 2))
    wall = light.mean(axis=(0, 1))
    shade(light, np.roll(share, rng.integers(-4, 5, 2), (0, 1)), rng.uniform(0.3, 0.9))
    colour = wall * rng.uniform(0.6, 1.7) if rng.random() < 0.6 else log_uniform(rng, 0.01, 0.9)
    paint(light, share * rng.choice([1, 1, 0.5]), colour * np.exp(rng.normal(0, rng.choice([0.03, 0.03, 0.3]), 3)))
    if rng.random() < 0.4:
        shade(light, share * (blobs(rng, share.shape[::-1], log_uniform(rng, 4, 40)) > 1), rng.uniform(0.4, 1.3))
        return whole
    ink, extent = np.zeros(SIZE, np.uint8), sides / 2 * rng.uniform(0.5, 1, 2)
    pitch, thickness = log_uniform(rng, 8, 70), int(rng.integers(1, 4))
    for axis in (0, 1):
        for offset in np.arange(-extent[axis], extent[axis], pitch):
            ends = middle + offset * axes[axis] + np.outer([-1, 1], extent[1 - axis] * axes[1 - axis])
            cv2.line(ink, *ends.astype(int).tolist(), 255, thickness, cv2.LINE_AA)
    shade(light, ink[window].astype(np.float32) / 255, rng.uniform(0.2, 0.7))
    if (under := stroke.points[_on(whole > 0, stroke.points)]).size and rng.random() < 0.4:
        for end in under[[0, -1]]:
            line = end.astype(int).tolist(), (end + rng.uniform(0, 0.9) * (middle - end)).astype(int).tolist()
            cv2.line(followed, *line, 1, 4)
    return whole


def drain(rng, light, stroke):
    """A pipe's mouth or an open tie hole. A crack meets it at any two points of its rim, and seldom square to it."""
    radius_px = log_uniform(rng, 20, 230)
    middle = stroke.points[int(len(stroke.points) * rng.beta(3, 3))]
    middle = middle + radius_px * rng.uniform(0, 0.8) * heading(rng.uniform(0, 360))

    def disc(centre, share):
        drawn = cv2.circle(np.zeros(SIZE, np.float32), centre.astype(int).tolist(), round(share * radius_px), 1, -1)
        return cv2.blur(drawn, (3, 3))

    whole, mouth, wall = disc(middle, 1), disc(middle, rng.uniform(0.75, 0.97)), light.mean(axis=(0, 1))
    paint(light, whole, wall * log_uniform(rng, 0.4, 1.8))
    paint(light, mouth, wall * log_uniform(rng, 0.02, 0.5))
    lit = disc(middle + radius_px * rng.uniform(0.1, 0.7) * heading(rng.uniform(0, 360)), 0.7)
    shade(light, lit * mouth, log_uniform(rng, 0.2, 3))
    return whole


def hooks(rng, mask, hidden):
    """Where a crack meets a cover, a finder often follows the cover's edge for a little."""
    drawn, rim = np.zeros(SIZE, np.uint8), cv2.dilate(hidden.view(np.uint8), np.ones((25, 25), np.uint8)).view(bool)
    for tip in cv2.connectedComponentsWithStats((mask & rim).view(np.uint8))[3][1:]:
        if rng.random() < 0.3:
            end = tip + rng.uniform(10, PRINT_ASTRAY_PX + 4) * heading(rng.uniform(0, 360))
            cv2.line(drawn, tip.astype(int).tolist(), end.astype(int).tolist(), 1, 3)
    return drawn.view(bool)


def _on(mask, points):
    x, y = points.astype(int).T
    return mask[y.clip(0, SIDE - 1), x.clip(0, SIDE - 1)] & (points.min(axis=1) >= 0) & (points.max(axis=1) < SIDE)


def discs(rng, strokes, count, radii_px, allows=lambda window: True):
    """Round places on the strokes."""
    drawn = np.zeros(SIZE, np.uint8)
    for stroke in (strokes[index] for index in rng.integers(len(strokes), size=count)):
        (x, y), radius = (
            stroke.points[rng.integers(len(stroke.points))].astype(int).tolist(),
            round(log_uniform(rng, *radii_px)),
        )
        if 0 <= min(x, y) <= max(x, y) < SIDE and allows(grown((slice(y, y), slice(x, x)), radius, SIZE)):
            cv2.circle(drawn, (x, y), radius, 1, -1)
    return drawn.view(bool)


def brushed(strokes, extra_px):
    """Each stroke's number, from 1."""
    drawn = np.zeros(SIZE, np.uint8)
    for number, stroke in reversed(list(enumerate(strokes, 1))):
        thickness = max(2, round(np.median(stroke.widths) + extra_px))
        cv2.polylines(drawn, [(stroke.points * 8).astype(np.int32)], False, number, thickness, shift=3)
    return drawn


def covered_wall(rng, walls, strokes, bands):
    """Linear light, the mask of what lies in front of the wall, and that of the print on it that passes for a crack."""
    if rng.random() < 0.6:
        light = concrete(rng, SIZE, mottle=rng.uniform(0.03, 0.25), grit=rng.uniform(0.02, 0.15))
    else:
        light = cv2.resize(to_linear(read_photo(walls[rng.integers(len(walls))]).rgb), SIZE)
    if rng.random() < 0.3:
        lookalikes.stain(rng, light)
    followed = np.zeros(SIZE, np.uint8)
    lengths = np.array([len(stroke.points) for stroke in strokes])
    chosen = rng.choice(len(strokes), rng.integers(1, 4), p=lengths / lengths.sum())
    shares = [
        drain(rng, light, strokes[index]) if rng.random() < 0.25 else plate(rng, light, strokes[index], followed)
        for index in chosen
    ]
    shares += [lookalikes.cable(rng, light) for _ in range(rng.integers(3))]
    shares.append(cv2.GaussianBlur(np.float32(brushed(bands, 0) > 0), (0, 0), 1))
    paint(light, shares[-1], log_uniform(rng, 0.005, 0.9))
    hidden = np.max(shares, axis=0) > 0.5
    if rng.random() < 0.3:
        light *= np.exp(3 * np.clip(blobs(rng, SIZE, 300) + 0.5, 0, 1))[..., None]
        glare = discs(rng, strokes, 8, (10, 120)) & (cv2.blur(light[..., 1], (21, 21)) > 1)
        light[glare], hidden = 20, hidden | glare
    return light, hidden, followed.view(bool)


def scene(rng, walls):
    """A photo, its mask, its candidates, the numbers of the strokes as the cracks truly run, and followed print."""
    strokes, ties, bands = one_long_crack(rng) if rng.random() < 0.2 else some_cracks(rng)
    marks, (light, hidden, followed) = list(false_marks(rng, strokes)), covered_wall(rng, walls, strokes, bands)
    faint, closed, roots = discs(rng, strokes, 3, (8, 130)), discs(rng, strokes, 5, (2, 10)), np.zeros(SIZE, bool)
    for stroke in strokes:  # a side branch often fades just short of its trunk
        cv2.circle(roots.view(np.uint8), stroke.points[0].astype(int).tolist(), round(log_uniform(rng, 4, 20)), 1, -1)
    closed |= roots & (brushed([stroke for stroke in strokes if len(stroke.points) > 300], 2) == 0)
    # Two cracks that end in line look, from their masks alone, just like one that is hidden.
    tone = np.log(cv2.blur(light[..., 1], (3, 3)) + 0.02)

    def is_plain(window):
        return (
            np.ptp(np.percentile(tone[window], [1, 99])) < 0.7
            and tone[window].mean() < -0.3
            and not hidden[window].any()
        )

    sound = discs(rng, strokes, 4, (17, 110), is_plain)
    strength = np.where(faint, rng.uniform(0.25, 1), 1) * ~(closed | sound | hidden)
    shade(light, coverage(strokes + marks, SIZE) * strength.astype(np.float32), rng.uniform(0.1, 0.6))
    margin = np.ones((2 * int(log_uniform(rng, 0.5, 60)) + 1,) * 2, np.uint8)
    reach = cv2.dilate if rng.random() < 0.8 else cv2.erode  # a mask stops short of a cover, or runs onto it
    unseen = reach(hidden.view(np.uint8), margin).view(bool) | closed | sound
    unseen &= ~(cv2.dilate(followed.view(np.uint8), margin).view(bool) & ~hidden & ~sound)
    cracks, others = brushed(strokes, rng.uniform(0, 3)) > 0, brushed(marks, 1) > 0
    doubted = blobs(rng, SIZE, 150) > 0
    mask = ((cracks & ~faint) | (others & ~doubted)) & ~unseen
    mask |= followed & (cv2.dilate(cracks.view(np.uint8), np.ones((2 * PRINT_ASTRAY_PX + 1,) * 2, np.uint8)) > 0)
    hooked = hooks(rng, mask, unseen & ~closed & ~sound)
    mask, followed = mask | hooked, followed | hooked
    candidates = ((cracks & faint) | others) & doubted & ~unseen & ~mask
    truth = brushed(strokes + [Stroke.uniform(tie, 1) for tie in ties], 1) * ~sound
    photo = Photo(Camera(noise=rng.uniform(0.002, 0.01), contrast=rng.uniform(1, 1.6)).photograph(rng, light))
    return photo, mask, candidates, truth, followed


def examples(rng, walls):
    """The evidence for each link, and last whether the crack runs along it. True links are made, as tracing goes on."""
    photo, mask, candidates, truth, on_print = scene(rng, walls)
    is_crack, rows = truth > 0, []
    tree, stroke_of = cKDTree(np.argwhere(is_crack)[:, ::-1]), truth[is_crack]
    crack_of = cv2.connectedComponents(is_crack.view(np.uint8))[1][is_crack]

    def judge(starts, ends, evidence):
        """A link has both ends on one stroke of one crack, or is short and keeps close to two that meet."""
        lengths, shares = np.linalg.norm((ends - starts)[:, :2], axis=1), np.linspace(0, 1, 11)
        distances, nearest = tree.query(starts[:, None, :2] + shares[:, None] * (ends - starts)[:, None, :2])
        from_end, first, last = np.outer(lengths, np.minimum(shares, 1 - shares)), nearest[:, 0], nearest[:, -1]
        astray = np.where(_on(on_print, starts[:, :2]) | _on(on_print, ends[:, :2]), PRINT_ASTRAY_PX + 5, 3)
        follows = (stroke_of[first] == stroke_of[last]) & (crack_of[first] == crack_of[last])
        follows &= distances[:, [0, -1]].max(axis=1) <= astray
        meets = (crack_of[first] == crack_of[last]) & (distances <= 2 + 0.5 * from_end).all(axis=1) & (lengths < 45)
        rows.append(np.column_stack([evidence, follows | meets]))
        return (follows | meets) * (1 - lengths / 1e4)

    if mask.any() and is_crack.any():
        bridge_gaps(pruned_graph(Skeleton.of(mask)), Surroundings(SIZE, photo.cropped, thin(candidates)), judge)
    return rows


def fitted(evidence, is_true):
    """The two layers, each with its bias first. They hold several networks side by side, since one alone is erratic."""
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0)
    networks = [
        MLPClassifier(
            (HIDDEN_UNITS,),
            "tanh",
            alpha=0.15,
            batch_size=400,
            learning_rate_init=5e-3,
            max_iter=500,
            random_state=seed,
        ).fit((evidence - mean) / spread, is_true)
        for seed in range(NETWORKS)
    ]
    hidden = np.hstack([each.coefs_[0] for each in networks]) / spread[:, None]
    biases = np.concatenate([each.intercepts_[0] for each in networks]) - mean @ hidden
    output = np.concatenate(
        [sum(each.intercepts_[1] for each in networks), *(each.coefs_[1][:, 0] for each in networks)]
    )
    return np.vstack([biases, hidden]), output / NETWORKS


def main(data, scenes=5600):
    folder, rng = Path(data, "segmentation/tongji-tunnel/train"), np.random.default_rng(0)
    photos = files_below(folder / "images")
    walls = [file for file in photos if not read_photo(folder / "masks" / f"{file.stem}.png").rgb.any()]
    table = np.vstack([rows for _ in range(int(scenes)) for rows in examples(rng, walls)])
    learnt, held_out = np.split(table, [len(table) * 9 // 10])
    hidden, output = fitted(learnt[:, :-1], learnt[:, -1])
    WEIGHTS_FILE.write_text(json.dumps([hidden.round(4).tolist(), output.round(4).tolist()]) + "\n")
    for name, rows in (
        ("by shape", held_out[held_out[:, -2] == 0]),
        ("with the photo", held_out[held_out[:, -2] == 1]),
    ):
        logits = np.tanh(rows[:, :-1] @ hidden[1:] + hidden[0]) @ output[1:] + output[0]
        made, is_true = logits > np.log(LEAST_ODDS / (1 - LEAST_ODDS)), rows[:, -1] > 0
        print(f"{len(rows)} links {name}: precision {is_true[made].mean():.3f}, recall {made[is_true].mean():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
