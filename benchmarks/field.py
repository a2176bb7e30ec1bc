"""How the product does on real concrete, each figure beside its target. Prints one Markdown table.

python benchmarks/field.py DATA [--model NAME] [gauge] [revisits] [steadiness] [hazards] [unread] [rendered] [time] ...

Those sections are on widths. finding.py and threshold.py have the rest.
"""

import time

import finding
import numpy as np
import threshold
from hazards import BY_INTERVAL, KINDS, ZOOMS, hazard_scene, is_right
from scipy.spatial import cKDTree
from steadiness import MOVES, changes, cracked_photos, tilted
from stereo_accuracy import rendered_stereo_errors
from widths import rendered_errors, slab_widths_px

import crackline
from crackline.evaluate.gauge import calibrated, gauged, held, read_profiles
from crackline.find.unet import UNetFinder
from crackline.io.folders import files_below
from crackline.io.photos import Photo, read_photo
from crackline.measure import measure
from crackline.measure.reader import width_reader
from crackline.tiling import thread_limit
from crackline.trace import trace

CLOSE_UPS, DISTANT = ("640.jpg", "659.jpg", "662.jpg"), ("641.jpg", "632.jpg", "653.jpg")
COARSEST_GAUGED_MM_PER_PX = 1  # a 0.2 mm crack cannot have been gauged in a coarser picture: its scale is a slip
HAZARD_SEED, SCENES_A_HAZARD = 2027, 60
STEADINESS_PHOTOS_A_SET = 16


def gauge(data, _):
    """Each site is read with the calibration that is fitted on the other."""
    listed = read_profiles(data / "gauge-profiles.csv")
    profiles = [each for each in listed if each.mm_per_px < COARSEST_GAUGED_MM_PER_PX]
    by_site = {
        site: gauged(
            [each for each in profiles if each.site == site],
            calibrated([each for each in profiles if each.site != site], width_reader()),
        )
        for site in sorted({each.site for each in profiles})
    }
    for site, readings in (by_site | {"both sites": np.hstack(list(by_site.values()))}).items():
        read = readings[:, np.isfinite(readings[1])]
        reference, ours, low, high = read
        yield (
            f"Gauge profiles, {site} ({readings.shape[1]}): median ratio; mean error; share with a width",
            f"{np.median(ours / reference):.2f}; {np.abs(ours - reference).mean():.3f} mm; "
            f"{len(ours) / readings.shape[1]:.0%}",
            "0.9 to 1.1; 0.07 mm; 95%",
        )
        yield (
            "Their intervals: share that hold; median half-width",
            f"{held(read).mean():.0%}; {np.median((high - low) / 2 / ours):.0%}",
            "80%; 45%",
        )
    if slips := [each for each in listed if each.mm_per_px >= COARSEST_GAUGED_MM_PER_PX]:
        reference, ours, *_ = np.hstack([*by_site.values(), gauged(slips, width_reader())])
        scales = ", ".join(f"{each.mm_per_px:.1f}" for each in slips)
        yield (
            f"The mean error with the profile that states {scales} mm a pixel",
            f"{np.nanmean(np.abs(ours - reference)):.3f} mm",
            "",
        )


def main_cracks(data, model):
    """In each photo of the revisited bridge, the row that has most of its length on the labelled crack."""
    folder = data / "revisits/bridge"
    results = crackline.inspect(folder / "images", scales=folder / "scales.csv", model=model, merge=False).inputs

    def main(result):
        label = read_photo((folder / "masks" / result.source).with_suffix(".png")).rgb[..., 0]
        tree = cKDTree(np.argwhere(label)[:, ::-1])
        return max(result.cracks, key=lambda c: sum((tree.query(b.points_px)[0] < 10).sum() for b in c.branches))

    return {result.source: main(result) for result in results}


def revisits(data, model):
    cracks = main_cracks(data, model)
    near = [cracks[name].max_width_mm or np.nan for name in CLOSE_UPS]
    yield (
        "One bridge crack in three close-ups: its maximum",
        f"{', '.join(f'{mm:.2f}' for mm in near)} mm: {np.max(near) / np.min(near) - 1:.0%} apart",
        "within 25%",
    )
    far = (
        f"{crack.max_width_low_mm:.2f} to {crack.max_width_high_mm:.2f}" if crack.max_width_mm else "no width"
        for crack in map(cracks.get, DISTANT)
    )
    yield "The same from far off: its interval, mm", "; ".join(far), "reach the close-ups, or no width"


def steadiness(data, _):
    files = list(cracked_photos(data, "test", STEADINESS_PHOTOS_A_SET))
    changed = changes(files, [*MOVES.values(), tilted])

    def figures(moves):
        widths, lengths, disjoint = changed[:, moves].T
        return f"{np.percentile(widths, 90):.1%}; {np.percentile(lengths, 90):.1%}; {disjoint.mean():.1%}"

    yield (
        f"{len(files)} test photos turned, mirrored and cropped by 3 px: 90th percentile of the change in the widest "
        "crack; in the total length; share of intervals that are disjoint",
        figures(slice(-1)),
        "15%; 10%; 5%",
    )
    yield "The crop alone", figures(list(MOVES).index("crop")), ""
    yield "The same photos resampled at a tilt of 1°, which is not lossless", figures(-1), ""


def hazards(_, model):
    """Scored on the picture's widest row, so a false row that is wider than the crack is a failure."""
    finder = UNetFinder(model)
    for kind in KINDS:
        rng, right = np.random.default_rng(HAZARD_SEED), []
        for width_px in np.geomspace(1.5, 5, SCENES_A_HAZARD):
            scene = hazard_scene(rng, kind, width_px)
            photo = Photo(scene.rgb, tone=scene.tone)
            if cracks := measure(photo, trace(finder.find(photo).mask)):
                right.append(is_right(kind, scene, max(cracks, key=lambda crack: crack.max_width_px or 0)))
        test = "inside the interval, or no width" if kind in BY_INTERVAL else "within 25%"
        thinnest, widest = np.multiply((1.5, 5), ZOOMS.get(kind, 1))
        yield (
            f"Rendered cracks of {thinnest:g} to {widest:g} px, {kind}: {test}",
            f"{sum(right)} of {len(right)} found",
            "95%",
        )


def unread(data, model):
    results = crackline.inspect(data / "segmentation/deepcrack/test/images", model=model, merge=False).inputs
    longest = [max(result.cracks, key=lambda crack: crack.length_px) for result in results if result.cracks]
    missing = sum(crack.max_width_px is None for crack in longest)
    yield "DeepCrack's test photos: longest cracks with no width", f"{missing} of {len(longest)}", "2"


def rendered(data, _):
    for (band, errors), target in zip(rendered_errors(data).items(), ("12%; 25%", "3%; 4%"), strict=True):
        figures = f"{errors['median_width %']:.1f}%; {errors['max_width %']:.1f}%"
        yield f"Another renderer's cracks of {band}: mean error of the median; of the maximum", figures, target
    for name in ("stills", "pan.mp4"):
        _, (lengths, widths, _, _) = rendered_stereo_errors(data, name)
        figures = f"{widths.mean():.1%}; {lengths.max():.1%}"
        yield f"Rendered stereo, {name}: mean error of the maximum; worst error of length", figures, "4%; 2%"
    slab = np.array([list(widths.values()) for widths in slab_widths_px(data).values()])
    worst = np.abs(slab[:, 1:] / slab[:, :1] - 1).max()
    yield "Three cracks of a real slab, shrunk 4 and 8 times: worst change of the median", f"{worst:.1%}", "10%"


def measuring_time(data, model):
    finder, spent = UNetFinder(model), np.zeros(2)
    with thread_limit(1):
        for file in files_below(data / "segmentation/cracksight-whole/test/images"):
            start = time.process_time()
            photo = read_photo(file)
            networks = trace(finder.find(photo).mask)
            traced = time.process_time()
            measure(photo, networks)
            spent += traced - start, time.process_time() - traced
    yield "Seven cluttered photos: measuring's share of the CPU time", f"{spent[1] / spent.sum():.0%}", "37%"


SECTIONS = {each.__name__: each for each in (gauge, revisits, steadiness, hazards, unread, rendered)}
SECTIONS["time"] = measuring_time

if __name__ == "__main__":
    finding.print_table(SECTIONS | finding.SECTIONS | threshold.SECTIONS, __doc__)
