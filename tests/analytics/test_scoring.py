from dataclasses import replace

import numpy as np
import pytest

from crowdseg_dist.analytics.labels import FrameLabels, People
from crowdseg_dist.analytics.scoring import score


def boxes(*lefts):
    return np.array([[left, 10, 20, 40] for left in lefts], float).reshape(-1, 4)


def found(*lefts, ids=None):
    return People(boxes(*lefts), np.array(ids or [-1] * len(lefts), np.int64))


def truth(*lefts, ignored=()):
    return FrameLabels(boxes(*lefts), np.arange(len(lefts)), boxes(*ignored))


def test_a_double_is_false_and_a_box_on_an_ignored_person_is_left_out():
    frames = [found(10, 12, 100, 160), found()]
    scores = score(frames, [truth(10, 60, ignored=[100]), truth(10, 60)], 200, 100)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((1 / 3, 1 / 4, 2 / 7))
    assert (scores.count_mae, scores.count_bias, scores.true_mean_count) == (1.5, -0.5, 2)


@pytest.mark.parametrize(("shift", "f1"), [(6, 1), (7, 0)])
def test_boxes_match_from_half_their_union(shift, f1):
    assert score([found(10 + shift)], [truth(10)], 200, 100).f1 == f1


def test_the_match_is_the_largest_not_the_greediest():
    assert score([found(15, 10)], [truth(15, 20)], 200, 100).f1 == 1


def test_a_track_that_breaks_on_a_line_loses_identity_and_that_crossing():
    lefts = range(0, 180, 10)  # the feet pass x = 60, 100 and 140
    frames = [found(left, ids=[5 if left < 90 else 6]) for left in lefts]
    scores = score(frames, [truth(left) for left in lefts], 200, 300)
    assert (scores.f1, scores.idf1) == (1, 0.5)
    assert (scores.crossings_wrong, scores.true_crossings) == (1, 3)


def test_finding_nobody_scores_zero_and_labels_without_ids_give_no_track_figures():
    scores = score([found()], [truth(10)], 200, 100)
    assert (scores.f1, scores.idf1, scores.crossings_wrong) == (0, 0, 0)
    scores = score([found(10)], [replace(truth(10), ids=np.array([-1]))], 200, 100)
    assert (scores.f1, scores.idf1, scores.crossings_wrong) == (1, None, None)
