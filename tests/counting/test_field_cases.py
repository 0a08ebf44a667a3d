"""What goes wrong in real footage, staged with known truth."""

import cv2
import numpy as np
import pytest

from crowdseg_dist.method.options import Options
from crowdseg_dist.synthetic.crowds import add_rain
from crowdseg_dist.synthetic.paint import place, smooth_noise
from crowdseg_dist.synthetic.scenery import draw_car
from crowdseg_dist.synthetic.street import Street
from tests.support.scenes import count, counts, film, scores, staged


def run(tmp_path, street, effect=None, **encoding):
    return count(film(tmp_path / "video.mp4", street, effect, **encoding), street.model())


def grain(picture, number, strength=4):
    return (
        picture
        + smooth_noise(np.random.default_rng(number), picture.shape, 2)[..., None] * strength
    )


def test_someone_who_stands_for_five_minutes_is_counted_and_leaves_no_ghost(tmp_path):
    path = [(10, -0.05, 0.8), (14, 0.5, 0.8), (314, 0.5, 0.8), (318, 1.05, 0.8)]
    people = run(tmp_path, staged(380, path, fps=2))
    assert set(people.status) == {"ok"}
    assert set(counts(people)[2 * 12 : 2 * 316]) == {1}
    assert not counts(people)[: 2 * 9].any() and not counts(people)[2 * 319 :].any()
    assert set(people.tracks) == {0}


@pytest.mark.parametrize("kind", ["shadow", "reflection"])
def test_what_people_cast_on_the_floor_is_not_counted(tmp_path, kind):
    street = Street(2, 15, people=3)

    def cast(picture, number):
        for _, sprite, (left, top, width, height) in street.figures(number):
            length, shear = (height, 0) if kind == "reflection" else (height / 2, height / 2)
            if patch := place(
                sprite, (left, top + height + length, width, -length), picture.shape, shear
            ):
                patch.paste(picture, 0.35) if kind == "reflection" else patch.darken(picture, 0.5)
        return picture

    assert scores(run(tmp_path, street, cast), street).f1 > 0.9


def door_light(picture, number):
    if 40 <= number < 70:
        lit = np.zeros(picture.shape[:2], np.float32)
        cv2.fillConvexPoly(lit, np.array([(150, 80), (175, 80), (200, 170), (140, 170)]), 0.5)
        picture *= 1 + cv2.blur(lit, (5, 5))[..., None]
    return picture


def clock(picture, number):
    ink = np.zeros(picture.shape, np.uint8)
    cv2.putText(ink, f"12:{number // 10:02}:{number * 7 % 60:02}", (60, 200), 0, 1.3, (255,) * 3, 3)
    return np.maximum(picture, ink)


def rain(picture, number):
    add_rain(np.random.default_rng(number), picture)
    return picture


def cars(picture, number):
    car = draw_car(np.random.default_rng(number // 25))
    if patch := place(car, car.box_at(number % 25 * 20 - 80, 190, 62), picture.shape):
        patch.paste(picture)
    return picture


def drifting_exposure(picture, number):
    return picture * (1 + 0.3 * np.sin(number / 12))


@pytest.mark.parametrize("effect", [None, grain, door_light, clock, rain, cars, drifting_exposure])
def test_a_scene_without_people_counts_zero(tmp_path, effect):
    people = run(tmp_path, staged(12), effect)
    assert set(people.status) == {"ok"}
    assert counts(people).tolist() == [0] * 120


def trembling(picture, number):
    """A pixel each way, and a little roll."""
    move = cv2.getRotationMatrix2D((160, 120), 0.3 * np.sin(number * 0.44), 1)
    move[:, 2] += np.sin(number * 0.71), np.sin(number * 0.53 + 2)
    return cv2.warpAffine(picture, move, (320, 240), borderMode=cv2.BORDER_REFLECT)


def test_things_shaped_like_people_do_not_come_alive_when_the_camera_trembles(tmp_path):
    posters = next(iter(Street(5, 12, people=5).frames())).astype(np.float32)
    people = run(tmp_path, staged(12), lambda _, number: trembling(posters, number))
    assert set(people.status) == {"ok"}
    assert counts(people).tolist() == [0] * 120


def test_people_are_counted_while_the_camera_trembles(tmp_path):
    street = Street(2, 15, people=3)
    assert scores(run(tmp_path, street, trembling), street).f1 > 0.9


def infrared(picture):
    rows, columns = np.ogrid[-1:1:240j, -1:1:320j]
    lamp = 0.85 - 0.25 * (rows**2 + columns**2)
    return np.dstack([(picture[..., 2] * 0.8 + 20) * lamp] * 3)


@pytest.mark.parametrize("switch", [infrared, lambda picture: picture * 0.4])
@pytest.mark.parametrize("at", [100, 192])
def test_a_switch_of_light_makes_no_burst_of_people(tmp_path, switch, at):
    street = Street(3, 20, people=2)
    people = run(tmp_path, street, lambda image, number: switch(image) if number >= at else image)
    truth = np.array([len(street.truth(frame)[0]) for frame in range(street.frame_count)])
    ok = people.status == "ok"
    assert (counts(people) - truth).max() <= 1
    assert ok[: at - 2].all() and (counts(people) == truth)[ok].mean() > 0.85


def test_dim_grey_noisy_footage_is_counted(tmp_path):
    street = Street(4, 15, people=3)
    people = run(tmp_path, street, lambda image, number: grain(infrared(image) * 0.3, number, 1.5))
    assert set(people.status) == {"ok"}
    assert scores(people, street).f1 > 0.85


def pan(picture, number):
    return np.roll(picture, (number * 3 + 20, number * 7 + 40), (0, 1))


@pytest.mark.parametrize(
    ("status", "fault"),
    [
        ("black", lambda picture, number: grain(picture * 0 + 3, number, 1)),
        ("blinded", lambda picture, number: picture * 0.05 + 245),
        ("blinded", lambda picture, number: picture * 0 + 90),
        ("blinded", lambda picture, number: cv2.blur(picture, (91, 91))),
        ("moving", pan),
    ],
)
def test_frames_that_cannot_be_counted_say_so(tmp_path, status, fault):
    street = Street(5, 20)
    people = run(
        tmp_path, street, lambda image, n: fault(image, n - 80) if 80 <= n < 130 else image
    )
    assert set(people.status[80:130]) == {status}
    assert not counts(people)[80:130].any()
    assert set(people.status[:78]) == set(people.status[132:]) == {"ok"}


def test_a_picture_that_freezes_with_people_in_it_is_frozen(tmp_path):
    street = Street(6, 25)
    stuck = street.frame(80)
    people = run(tmp_path, street, lambda image, n: stuck if 80 <= n < 160 else grain(image, n, 2))
    assert set(people.status[86:158]) == {"frozen"}
    assert set(people.status[:78]) == set(people.status[164:]) == {"ok"}


@pytest.mark.parametrize("thaws_at", [80, 200])
def test_footage_that_is_frozen_from_its_start_is_not_empty(tmp_path, thaws_at):
    street = Street(6, 20)
    stuck = street.frame(80)
    people = run(tmp_path, street, lambda image, n: stuck if n < thaws_at else grain(image, n, 2))
    assert set(people.status[2 : thaws_at - 2]) == {"frozen"}
    assert set(people.status[thaws_at + 2 :]) <= {"ok"}


def test_someone_running_keeps_one_track(tmp_path):
    people = run(tmp_path, staged(8, [(3, -0.05, 0.7), (5.6, 1.05, 0.7)], fps=25))
    assert set(counts(people)[82:133]) == {1} and set(people.tracks) == {0}


def test_an_empty_scene_repeated_after_people_have_left_is_not_frozen(tmp_path):
    paths = [[(0, -0.05, y), (5, 1.05, y)] for y in (0.6, 0.9)]
    people = run(tmp_path, staged(20, *paths))
    assert set(people.status) == {"ok"}
    assert counts(people)[25] == 2 and not counts(people)[55:].any()


def test_a_mask_hides_a_screen(tmp_path):
    street = staged(8, [(0, 0.05, 0.5), (8, 0.45, 0.5)], [(0, 0.55, 0.9), (8, 0.95, 0.9)])
    video = film(tmp_path / "video.mp4", street)
    mask = (((0, 0), (0.5, 0), (0.5, 0.6), (0, 0.6)),)
    assert set(counts(count(video, street.model()))) == {2}
    masked = count(video, street.model(), Options(mask=mask))
    assert set(counts(masked)) == {1} and masked.boxes[:, 0].min() > 150


def test_someone_is_carried_behind_a_pillar_with_the_same_id(tmp_path):
    def pillar(picture, _):
        picture[:, 135:185] = (90, 100, 110)
        return picture

    people = run(tmp_path, staged(8, [(0, 0.05, 0.8), (8, 0.95, 0.8)]), pillar)
    assert set(counts(people)) == {1} and set(people.tracks) == {0}


@pytest.mark.parametrize("fps", [2, 5, 30, 60])
def test_any_frame_rate_keeps_boxes_and_ids(tmp_path, fps):
    street = Street(7, 12, fps)
    found = scores(run(tmp_path, street), street)
    assert found.f1 > 0.9 and found.idf1 > 0.85


@pytest.mark.parametrize("fps", [0.2, 1])
def test_people_are_counted_where_frames_are_too_far_apart_to_track(tmp_path, fps):
    street = Street(7, 40 / fps, fps)
    assert scores(run(tmp_path, street), street).f1 > 0.9
