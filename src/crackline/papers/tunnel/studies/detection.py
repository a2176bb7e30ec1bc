"""The detector's scores (Figure 8), what its boxes do to the threshold (Table 2), and the time for each image (3.5)."""

import time
from collections import defaultdict
from itertools import cycle, islice

import numpy as np

from crackline.find.unet import UNetFinder
from crackline.io.labels.shapes import JOIN_GAP_PX, boxes_from_mask, boxes_mask
from crackline.papers.page import Page
from crackline.papers.tunnel.box_scores import Matches, match_boxes
from crackline.papers.tunnel.features import grey_features, to_grey
from crackline.papers.tunnel.finder import ThresholdFinder
from crackline.papers.tunnel.studies.bench import Bench, mean_and_sd
from crackline.papers.tunnel.studies.prediction import SCORE_NAMES
from crackline.papers.tunnel.threshold_scores import score_thresholds
from crackline.papers.tunnel.train_detector.curves import CURVES_INCHES, draw_curves
from crackline.papers.tunnel.train_threshold.records import features_of

_WARM_UP_PASSES = 10


def detection(bench: Bench, page: Page) -> None:
    confidence, rows = bench.detector.card.confidence, []
    curves: dict[str, Matches] = {}
    for name, pictures in bench.tests.items():
        cases = defaultdict(list)
        for item in pictures:
            sample = item.load()
            found = bench.detector.detect(sample.photo.rgb, confidence=0)
            cases[name].append((*found, sample.boxes))
            if item.annotation is None and sample.mask is not None:
                cases[f"{name}, no gap joined"].append((*found, boxes_from_mask(sample.mask, gap_px=0)))
        for label, matches in ((label, match_boxes(case)) for label, case in cases.items()):
            areas = matches.average_precision, matches.coco_average_precision
            rows.append((label, len(cases[label]), matches.labelled, *matches.at(confidence), *areas))
            curves.setdefault(name, matches)
    page.table(
        f"Boxes at IoU 0.5, with precision, recall and F1 at confidence {confidence}",
        ["Set", "Images", "Boxes", "Precision", "Recall", "F1", "AP", "AP at 101 recalls"],
        rows,
        f"Where boxes come from masks, pieces up to {JOIN_GAP_PX} px apart are one crack, as in training. "
        "The rows with no gap joined give each piece its own box instead.",
    )
    draw_curves(page.figure("Figure 8: detection curves", CURVES_INCHES), curves, confidence)


def box_sources(bench: Bench, page: Page) -> None:
    paired, detected = [], []
    for record in bench.test:
        photo = record.picture.load().photo
        boxed = boxes_mask(bench.detector.detect(photo.rgb)[0], photo.size)
        if features := grey_features(to_grey(photo.rgb), boxed, photo.surface):
            paired.append(record)
            detected.append(features)
    if not paired:
        page.note("The detector found no box in any test image, so there is nothing to compare.")
        return
    predict, references = bench.optimised(), bench.references(paired)
    cases = {"Annotated boxes": predict(features_of(paired)), "Detected boxes": predict(np.array(detected))}
    page.table(
        f"Table 2: one WOO-DELM on the same {len(paired)} test images",
        ["Features from", *SCORE_NAMES],
        [(name, *score_thresholds(predicted, references)) for name, predicted in cases.items()],
        f"{len(bench.test) - len(paired)} more images got no box, and so no threshold.",
        digits=4,
    )
    axes = page.figure("The two predictions for each image", (4.6, 4.4)).subplots()
    axes.scatter(cases["Annotated boxes"], cases["Detected boxes"], 8)
    axes.axline((0.4, 0.4), slope=1, color="grey", linewidth=1)
    axes.set(xlabel="Threshold from annotated boxes", ylabel="Threshold from detected boxes")


def timing(bench: Bench, page: Page) -> None:
    photos = [item.load().photo for item in next(iter(bench.tests.values()))[: bench.size.timed_images]]
    finders: dict[str, ThresholdFinder | UNetFinder] = {
        "Threshold method": ThresholdFinder(bench.detector, bench.threshold_model),
        "U-Net": UNetFinder(bench.segmenter_model),
    }
    rows, milliseconds = [], {}
    for name, finder in finders.items():
        for photo in islice(cycle(photos), _WARM_UP_PASSES):
            finder.find(photo)
        seconds = np.zeros((bench.size.timed_passes, len(photos), 2))
        for run, index in np.ndindex(seconds.shape[:2]):
            began = time.perf_counter(), time.process_time()
            finder.find(photos[index])
            seconds[run, index] = time.perf_counter() - began[0], time.process_time() - began[1]
        clock, processor = seconds.mean(axis=0).T
        rows.append((name, mean_and_sd(clock), mean_and_sd(processor)))
        milliseconds[name] = 1000 * processor
    page.table(
        "Seconds from an image in memory to its mask",
        ["Method", "On the clock", "CPU"],
        rows,
        f"After {_WARM_UP_PASSES} warm-up passes, {len(photos)} test images were each run "
        f"{bench.size.timed_passes} times. The spread is over the images' means.",
    )
    axes = page.figure("Each image's mean time", (8, 3)).subplots()
    axes.hist(list(milliseconds.values()), 20, histtype="stepfilled", alpha=0.6, label=list(milliseconds))
    axes.set(xlabel="CPU milliseconds", ylabel="Images")
    axes.legend()
