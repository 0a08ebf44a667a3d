import cv2
import numpy as np
import pytest

from crowdseg_dist.method.paper.coherent_motion import remove_by_coherent_motion
from crowdseg_dist.method.paper.configuration import Configuration
from crowdseg_dist.method.paper.rigid_motion import mean_deviation, rigid_from_height
from crowdseg_dist.method.paper.trajectories import Shot, Trajectories, follow
from crowdseg_dist.method.paper.upper_body import remove_by_upper_body

FRAMES = np.arange(-15, 16)
HEIGHT = 90


def crowd(*boxes):
    boxes = np.array(boxes, np.float32)
    return Configuration(boxes, boxes[:, 3].copy(), np.ones(len(boxes), np.float32))


def walking(xs, ys, step):
    """A grid of points that all move `step` pixels to the right in each frame."""
    places = np.array([(x, y) for x in xs for y in ys])
    return (places[:, None] + np.c_[FRAMES * step, FRAMES * 0]).astype(np.float32)


def rigid_from(paths):
    return rigid_from_height(Trajectories(paths.astype(np.float32), FRAMES / 30))


def test_deviation_is_that_of_the_distance_between_points():
    paths = np.concatenate([walking([0], [0], 1), walking([100], [0], 3)])
    assert mean_deviation(paths, np.arange(2)) == pytest.approx(np.std(2 * FRAMES))
    assert mean_deviation(walking([0, 9], [0, 9], 2), np.arange(4)) == pytest.approx(0, abs=1e-5)
    assert np.isnan(mean_deviation(paths, np.arange(1)))


def test_steady_standing_and_repeated_frames_are_rigid_but_limbs_and_lost_points_are_not():
    steady = walking([0], [0], 2)[0]
    standing = np.random.default_rng(0).normal(0, 0.05, steady.shape)
    repeated = steady[np.arange(31) // 2 * 2]
    swinging = np.c_[8 * np.sin(FRAMES / 2), FRAMES * 0]
    lost = np.where(FRAMES[:, None] > 5, np.nan, steady)
    paths = np.stack([steady, standing, repeated, swinging, lost, steady * 6])
    assert (rigid_from(paths) < HEIGHT).tolist() == [True, True, True, False, False, False]


@pytest.mark.parametrize(("front_step", "left"), [(2, 1), (-2, 2)])
def test_two_boxes_that_move_apart_stay_two_people_and_one_rigid_body_becomes_one(front_step, left):
    behind, in_front = [10, 10, 40, HEIGHT], [24, 14, 40, HEIGHT]
    paths = np.concatenate(
        [walking([12, 18], [20, 40, 60], 2), walking([30, 40], [20, 40, 60], front_step)]
    )
    found = remove_by_coherent_motion(
        crowd(behind, in_front), paths[:, 15], paths, rigid_from(paths)
    )
    assert found.boxes.tolist() == [behind, in_front][:left]


def test_coherent_motion_keeps_people_who_walk_side_by_side_and_boxes_without_points():
    people = crowd([10, 10, 30, HEIGHT], [40, 10, 30, HEIGHT], [12, 5, 30, HEIGHT])
    paths = walking([15, 25, 45, 55], [20, 40, 60], 2)
    found = remove_by_coherent_motion(people, paths[:, 15], paths, rigid_from(paths))
    assert found.boxes.tolist() == people.boxes.tolist()


@pytest.mark.parametrize(("other_row", "heights"), [(80, [90]), (66, [81]), (30, [])])
def test_an_upper_body_that_comes_apart_shortens_or_removes_its_box(other_row, heights):
    paths = np.concatenate([walking([20, 30], [20], 6), walking([20, 30], [other_row], -6)])
    found = remove_by_upper_body(crowd([10, 10, 40, HEIGHT]), paths[:, 15], paths)
    assert found.boxes[:, 3].tolist() == pytest.approx(heights)


def test_the_upper_body_cue_abstains_without_points():
    paths = np.zeros((0, 31, 2), np.float32)
    assert len(remove_by_upper_body(crowd([10, 10, 40, HEIGHT]), paths[:, 15], paths).boxes) == 1


def panning(count, fps, gap_at=None):
    noise = np.random.default_rng(1).integers(0, 255, (48, 64 + count), np.uint8)
    texture, seeds = cv2.GaussianBlur(noise, None, 1.5), np.array([[64, 48]], np.float32)
    for number in range(count):
        picture = texture[:, number : number + 64].copy()
        yield Shot(number * 1_000_000 // fps, number == gap_at, picture, seeds, number)


def test_anchors_fall_on_ranks_0_15_30_of_each_second_and_follow_the_picture():
    slots = list(follow(panning(280, fps=40)))
    assert [frames[0] for _, frames in slots[:5]] == [0, 15, 30, 40, 55]
    assert [frame for _, frames in slots for frame in frames] == list(range(280))
    for trajectories, _ in slots[1:-1]:
        assert trajectories.paths == pytest.approx(walking([64], [48], -2), abs=0.5)


def test_trajectories_stop_at_a_gap_and_ranks_start_again():
    slots = list(follow(panning(40, fps=40, gap_at=20)))
    assert [frames[0] for _, frames in slots] == [0, 15, 20, 35]
    seen = [FRAMES[np.isfinite(trajectories.paths[0, :, 0])] for trajectories, _ in slots]
    assert [(frames[0], frames[-1]) for frames in seen] == [(0, 15), (-15, 4), (0, 15), (-15, 4)]
