import cv2
import numpy as np
import pytest

from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.method.paper import coherent_motion, upper_body
from crowdseg_dist.method.paper.codebook import Example, train_codebook
from crowdseg_dist.method.paper.segmentation import analysis_rows, segment
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.views import Planes, View

ROWS, COLUMNS, FPS = 160, 240, 20
SIZE = PersonSize(slope=0, intercept=0.5, spread=0.05, aspect=0.4, smallest=0.45, largest=0.55)
EMPTY = Planes(
    np.full((ROWS, COLUMNS), 210, np.uint8), np.full((ROWS // 2, COLUMNS // 2, 2), 128, np.uint8)
)
ALL_TIME = Span(0, 1000 * SECOND_US)
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 160, (80, 32), np.uint8), None, 1)


def scene(corners, number=0):
    """Textured blocks of 32 x 80 with their top left at these corners."""
    luma = EMPTY.luma.copy()
    for left, top in corners:
        luma[top : top + 80, left : left + 32] = TEXTURE
    view = View(number * SECOND_US // FPS, False, Planes(luma, EMPTY.chroma), EMPTY)
    return Example(view, np.array([(*corner, 32, 80) for corner in corners], np.float32))


def passing(number):
    return scene([(10 + number, 20), (190 - number, 50)], number)


@pytest.fixture(scope="module")
def codebook():
    return train_codebook(map(passing, range(20)), SIZE)


@pytest.mark.parametrize("method", ["shape", "coherent", "paper"])
def test_two_figures_are_found_where_they_are(codebook, method):
    examples = [passing(number) for number in range(30, 60)]
    found = list(segment((each.view for each in examples), ALL_TIME, codebook, SIZE, method))
    for example, (boxes, scores) in zip(examples, found, strict=True):
        assert boxes[np.argsort(boxes[:, 0])] == pytest.approx(example.boxes, abs=8)
        assert ((scores >= 0.5) & (scores < 1)).all()


def test_clips_of_one_second_give_the_boxes_of_the_whole(codebook, monkeypatch):
    # Touchy cues, so that a trajectory that differed would show in the boxes.
    monkeypatch.setattr(upper_body, "LARGE_DEVIATION", 0.02)
    monkeypatch.setattr(coherent_motion, "HANDED_SHARE", 0.1)
    views = [passing(number).view for number in range(160)]

    def boxes(views, span, method="paper"):
        return [found.tolist() for found, _ in segment(views, span, codebook, SIZE, method)]

    clips = []
    for second in range(8):
        with_context = views[max(0, second * FPS - 15) : (second + 1) * FPS + 15]
        clips += boxes(with_context, Span(second * SECOND_US, (second + 1) * SECOND_US))
    assert clips == boxes(views, ALL_TIME) != boxes(views, ALL_TIME, "shape")


def test_an_empty_scene_has_nobody(codebook):
    views = [scene([], number).view for number in range(3)]
    found = list(segment(views, ALL_TIME, codebook, SIZE, "paper"))
    assert [(boxes.shape, scores.shape) for boxes, scores in found] == [((0, 4), (0,))] * 3


def test_training_is_repeatable_and_each_entry_has_one_vote_in_all(codebook):
    again = train_codebook(map(passing, range(20)), SIZE)
    assert np.array_equal(again.centres, codebook.centres)
    assert np.array_equal(again.votes, codebook.votes)
    assert codebook.votes.sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("examples", [[], [scene([])]])
def test_a_codebook_that_saw_no_points_finds_nobody(examples):
    codebook = train_codebook(examples, SIZE)
    ((boxes, _),) = segment([passing(0).view], ALL_TIME, codebook, SIZE, "paper")
    assert codebook.centres.shape == (0, 36)
    assert len(boxes) == 0


@pytest.mark.parametrize(("frame_rows", "rows"), [(2160, 160), (170, 170), (100, 160), (50, 100)])
def test_the_scale_of_analysis_follows_the_people_not_the_video(frame_rows, rows):
    assert analysis_rows(SIZE, frame_rows) == rows
