import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from crackline.papers.tunnel.scores import ThresholdScores, composite_scores, match_boxes, score_thresholds

A, B, ELSEWHERE = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]


def matched(predicted, labels):
    confidence = np.linspace(0.9, 0.6, len(predicted))
    return match_boxes([(np.reshape(predicted, (-1, 4)), confidence, np.reshape(labels, (-1, 4)))])


def test_a_worked_curve():
    matches = matched([A, A, ELSEWHERE, B], [A, B, [80, 80, 90, 90]])
    assert matches.correct.tolist() == [True, False, False, True]
    assert matches.average_precision == pytest.approx((1 + 2 / 4) / 3)
    assert matches.at(0.75) == pytest.approx((1 / 2, 1 / 3, 0.4))


def test_an_iou_of_exactly_a_half_matches():
    assert matched([[0, 0, 10, 5]], [A]).correct.all()
    assert not matched([[0, 0, 10, 4.9]], [A]).correct.any()


def test_a_prediction_whose_best_label_is_taken_is_false():
    assert matched([A, A], [A, [0, 0, 10, 9]]).correct.tolist() == [True, False]


@pytest.mark.parametrize(("predicted", "labels"), [([], [A]), ([A], []), ([], [])])
def test_nothing_found_or_nothing_there_scores_zero(predicted, labels):
    matches = matched(predicted, labels)
    assert (matches.average_precision, matches.coco_average_precision, *matches.at(0.5)) == (0,) * 5


def test_ap_agrees_with_pycocotools():
    rng, pictures = np.random.default_rng(0), []
    for _ in range(60):
        corners = np.array([[0, 0], [100, 0], [0, 100]]) + rng.uniform(0, 20, (3, 2))  # apart: both rules then agree
        labels = np.hstack([corners, corners + rng.uniform(30, 60, (3, 2))])
        predicted = labels[rng.integers(3, size=5)] + rng.normal(0, 5, (5, 4))
        pictures.append((predicted, rng.random(5), labels))

    def entry(image, box):
        return {"image_id": image, "category_id": 1, "bbox": [*box[:2], *(box[2:] - box[:2])]}

    truth = COCO()
    labelled = [entry(image, box) for image, picture in enumerate(pictures) for box in picture[2]]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(60)],
        "categories": [{"id": 1}],
        "annotations": [each | {"id": index, "iscrowd": 0, "area": 1} for index, each in enumerate(labelled, 1)],
    }
    truth.createIndex()
    found = [
        entry(image, box) | {"score": score}
        for image, (boxes, scores, _) in enumerate(pictures)
        for box, score in zip(boxes, scores, strict=True)
    ]
    oracle = COCOeval(truth, truth.loadRes(found), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    matches = match_boxes(pictures)
    assert 0.3 < oracle.stats[1] < 0.9
    assert matches.coco_average_precision == pytest.approx(oracle.stats[1], abs=1e-9)
    assert matches.average_precision == pytest.approx(oracle.stats[1], abs=0.02)


def test_threshold_scores_by_eqs_18_to_21():
    scores = score_thresholds(np.array([0.22, 0.4, 0.48]), np.array([0.2, 0.4, 0.6]))
    assert scores == pytest.approx((np.sqrt(0.0148 / 3), 10, 1 - 0.0148 / 0.08, 2 / 3))


def test_the_composite_runs_from_0_to_8():
    models = [
        ThresholdScores(0.02, 4, 0.9, 0.9),
        ThresholdScores(0.04, 6, 0.7, 0.5),
        ThresholdScores(0.1, 12, 0.1, 0.1),
    ]
    assert composite_scores(models, models) == pytest.approx([8, 2 * (0.75 + 0.75 + 0.75 + 0.5), 0])
