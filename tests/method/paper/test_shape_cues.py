import numpy as np
import pytest

from crowdseg_dist.method.paper.candidates import initial_candidates
from crowdseg_dist.method.paper.codebook import Codebook
from crowdseg_dist.method.paper.configuration import NOBODY, assign
from crowdseg_dist.method.paper.evidence import location_tables
from crowdseg_dist.method.paper.foreground import foreground_mask, foreground_share
from crowdseg_dist.method.paper.patches import hog, klt_points
from crowdseg_dist.method.paper.shape import first_pass, settle
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.views import Planes, View


def floats(values):
    return np.array(values, np.float32)


def flat(level=128):
    return Planes(np.full((120, 160), level, np.uint8), np.full((60, 80, 2), 128, np.uint8))


def test_foreground_is_what_changed_without_specks_or_masked_areas():
    image, allowed = flat(), np.full((120, 160), 255, np.uint8)
    image.luma[20:60, 20:40] = 30
    image.chroma[10:30, 30:40] = 170  # another colour, as bright as the background
    image.luma[100:102, 10:12] = 0
    image.luma[20:60, 120:140] = 30
    allowed[:, 100:] = 0
    expected = np.zeros((60, 80), np.uint8)
    expected[10:30, 10:20] = expected[10:30, 30:40] = 1

    mask = foreground_mask(View(0, False, image, flat(), allowed))

    assert np.array_equal(mask, expected)
    boxes = floats([[20, 20, 20, 40], [10, 20, 20, 40], [-20, 20, 60, 40]])
    assert foreground_share(mask, boxes) == pytest.approx([1, 1 / 2, 1 / 3])


def test_points_are_the_corners_in_the_foreground_only():
    image, background = flat(), flat()
    image.luma[20:60, 20:40] = image.luma[20:60, 100:120] = background.luma[20:60, 100:120] = 30
    points = klt_points(image.luma, foreground_mask(View(0, False, image, background)))
    assert sorted(points.tolist()) == [[20, 20], [20, 59], [39, 20], [39, 59]]


def test_hog_puts_an_edge_in_its_cells_and_orientation():
    luma = flat().luma
    luma[:, 84:] = 200
    cells = hog(luma, floats([[80, 60]])).reshape(2, 2, 9)
    expected = np.zeros((2, 2, 9))
    expected[:, 1, 0] = np.sqrt(1 / 2)
    assert cells == pytest.approx(expected, abs=1e-3)
    assert hog(255 - luma, floats([[80, 60]])).ravel() == pytest.approx(cells.ravel(), abs=0.02)


def test_equation_1_weighs_matched_entries_and_leaves_an_unmatched_patch_at_zero():
    centres = np.zeros((3, 36), np.float32)
    centres[:, 0] = [0.1, 0.3, 0.9]
    patches = np.zeros((2, 36), np.float32)
    patches[1, 5] = 1

    tables = location_tables(patches, Codebook(centres, np.eye(3, 9, dtype=np.float32)))

    weights = np.exp([-0.1, -0.3])
    assert tables[0] == pytest.approx([*weights / weights.sum(), *[0] * 7], abs=1e-5)
    assert not tables[1].any()


def test_blocks_count_down_the_columns_and_lower_feet_are_in_front():
    boxes = floats([[0, 0, 30, 90], [20, 10, 30, 90]])
    owners, blocks = assign(floats([[5, 5], [5, 85], [25, 5], [25, 50], [60, 5]]), boxes)
    assert owners.tolist() == [0, 0, 0, 1, NOBODY]
    assert blocks.tolist() == [0, 2, 6, 1, NOBODY]


def test_a_head_point_nominates_a_box_of_the_local_size_if_it_covers_foreground():
    size = PersonSize(0.5, 0.05, 0.05, 0.4, 0.1, 0.9)  # a head on row 40 of 200 is 60 high
    foreground = np.zeros((100, 100), np.uint8)
    foreground[20:50, 19:31] = 1
    points = floats([[50, 40], [50, 42], [150, 40]])
    tables = np.eye(9, dtype=np.float32)[[3, 5, 3]]  # a head, a foot, and a head over nothing
    boxes = initial_candidates(points, tables, foreground, size)
    assert boxes == pytest.approx(floats([[38, 40, 24, 60]]), abs=4)


def test_a_head_on_the_horizon_nominates_several_sizes():
    size = PersonSize(1.0, -0.2, 0.05, 0.4, 0.2, 0.7)
    head = np.eye(9, dtype=np.float32)[[3]]
    boxes = initial_candidates(floats([[100, 40]]), head, np.ones((100, 100), np.uint8), size)
    assert len(boxes) >= 5
    assert boxes[:, 3].min() < 45 and boxes[:, 3].max() > 115


def by_shape(people, candidates):
    """Every point of a grid knows for certain which block of its person it lies in."""
    grid = floats(np.mgrid[1:200:4, 1:200:4].reshape(2, -1).T)
    owners, blocks = assign(grid, floats(people))
    points, tables = grid[owners != NOBODY], np.eye(9, dtype=np.float32)[blocks[owners != NOBODY]]
    foreground = np.zeros((100, 100), np.uint8)
    for left, top, width, height in np.array(people) // 2:
        foreground[top : top + height, left : left + width] = 1
    crowd = settle(points, tables, foreground, first_pass(points, tables, floats(candidates)))
    return sorted(crowd.boxes.round().tolist())


def test_redundant_candidates_go_and_a_partly_hidden_person_stays():
    people = [[20, 20, 36, 90], [40, 40, 36, 90]]
    redundant = [[26, 28, 36, 90], [30, 60, 36, 90], [44, 36, 36, 90], [150, 20, 36, 90]]
    assert by_shape(people, redundant + people) == people


@pytest.mark.parametrize("height", [80, 90, 100])
def test_size_adjustment_keeps_the_top_and_width(height):
    assert by_shape([[20, 20, 36, height]], [[20, 20, 36, 100]]) == [[20, 20, 36, height]]


def test_a_few_points_do_not_support_a_person():
    assert by_shape([[20, 20, 12, 12]], [[20, 20, 36, 90]]) == []
