from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.accuracy import measure
from benchmarks.copies import original
from crowdseg_dist.calibration import tuning
from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.dated import DatedModel, entry_spans, model_spans
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.calibration.training import train_model
from crowdseg_dist.calibration.views import update_models
from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.synthetic.figures import Pose, draw_figure, random_look
from crowdseg_dist.synthetic.paint import place
from crowdseg_dist.synthetic.street import SIZE, Street
from crowdseg_dist.video.single import numbered_frames, open_video
from crowdseg_dist.video.writing import write_video
from tests.counting.test_field_cases import cars, infrared
from tests.support.scenes import DEFAULTS, HOUR, count, counts, film, scores, staged


@pytest.fixture(autouse=True)
def brief_learning(monkeypatch):
    monkeypatch.setattr(tuning, "STEPS", 15)


def seconds(start, stop):
    return Span(start * SECOND_US, stop * SECOND_US)


def test_the_size_line_ignores_wrong_boxes():
    rng = np.random.default_rng(0)
    feet = rng.uniform(0.4, 0.95, 300)
    heights = (0.25 * feet + 0.04) * rng.normal(1, 0.05, 300)
    heights[:80] = rng.uniform(0.03, 0.38, 80)
    size = fit_size(np.column_stack([feet, feet - heights, heights * 0.4, heights]))
    np.testing.assert_allclose((size.slope, size.intercept), (0.25, 0.04), atol=0.015)


def test_the_last_entry_that_has_begun_holds():
    parts = entry_spans([10, 30, 10, 30], Span(0, 50))
    assert parts == [(Span(0, 30), 2), (Span(30, 50), 3)]


def test_a_camera_learns_its_size_and_keeps_its_model_by_night(tmp_path):
    street = Street(1, 100, fps=5)
    video = film(tmp_path / "v.mp4", street, lambda image, n: infrared(image) if n > 350 else image)
    (dated,) = update_models(video, seconds(0, 70), [], DEFAULTS)
    assert dated.model.source == "footage" and not dated.model.provisional
    rows = np.array([120.0, 220.0])
    np.testing.assert_allclose(
        dated.model.size.height_px(rows, 240), SIZE.height_px(rows, 240), 0.06
    )
    assert scores(count(video, dated.model), street).f1 > 0.9
    assert update_models(video, seconds(71, 100), [dated], DEFAULTS) == []


def test_an_empty_night_falls_back_until_there_are_people(tmp_path):
    street = Street(2, 100, fps=5)
    video = film(tmp_path / "v.mp4", street, lambda image, n: street.empty if n < 150 else image)
    (fallback,) = update_models(video, seconds(0, 15), [], DEFAULTS)
    assert fallback.model.source == "builtin" and "too few" in fallback.model.note
    assert update_models(video, seconds(15, 30), [fallback], DEFAULTS) == []
    (better,) = update_models(video, seconds(30, 100), [fallback], DEFAULTS)
    assert better.from_us == fallback.from_us and not better.model.provisional


def test_a_turned_camera_gets_a_new_model_from_that_time(tmp_path):
    street, other = Street(3, 60, fps=5), Street(4, 60, fps=5)

    def turn(picture, number):
        return picture if number < 150 else cv2.resize(other.frame(number)[50:, 60:], (320, 240))

    video = film(tmp_path / "v.mp4", street, turn)
    known = update_models(video, HOUR, [], DEFAULTS)
    (before, first), (after, second) = model_spans(known, HOUR)
    assert before.stop_us == after.start_us == 30 * SECOND_US
    foot = np.array([200.0])
    assert second.size.height_px(foot, 240) > 1.2 * first.size.height_px(foot, 240)

    # Footage of the first view that arrives late must not hide the second view's model.
    only_second = [DatedModel(after.start_us, replace(second, note=""))]
    added = update_models(video, before, only_second, DEFAULTS)
    assert model_spans(only_second + added, HOUR) == [
        (before, added[0].model),
        (after, only_second[0].model),
    ]


def overhead(picture, number):
    for lane in range(4):
        look = random_look(np.random.default_rng([lane, (number + lane * 9) // 40]))
        sprite = draw_figure(look, Pose(0, 1.5, number * 1.2, 0.35))
        box = sprite.box_at((number + lane * 9) % 40 * 8, 60 + 55 * lane, 30)
        place(sprite, box, picture.shape).paste(picture)
    return picture


def sideways(picture, number):
    return np.rot90(Street(5, 20, fps=5).frame(number))


@pytest.mark.parametrize("effect", [overhead, sideways])
def test_people_who_are_not_upright_never_pass_as_calibrated(tmp_path, effect):
    video = film(tmp_path / "v.mp4", staged(20, fps=5), effect)
    (dated,) = update_models(video, HOUR, [], DEFAULTS)
    assert dated.model.source == "unfit" and "not upright" in dated.model.note
    assert set(count(video, dated.model).status) == {"unfit"}


def test_a_road_with_only_cars_counts_zero(tmp_path):
    video = film(tmp_path / "v.mp4", staged(20), cars)
    (dated,) = update_models(video, HOUR, [], DEFAULTS)
    people = count(video, dated.model)
    assert dated.model.source == "builtin"
    assert set(people.status) == {"ok"} and not counts(people).any()


def test_labels_give_a_model_that_finds_the_rest(tmp_path):
    street = Street(6, 20, fps=5)
    video = film(tmp_path / "v.mp4", street)
    times = video.frame_times(HOUR).tolist()
    model = train_model(video, {times[frame]: street.truth(frame)[1] for frame in range(0, 30, 2)})
    assert model.source == "labels" and not model.provisional
    assert scores(count(video, model), street).f1 > 0.9
    with pytest.raises(UsageError, match="no person"):
        train_model(video, {times[0]: np.zeros((0, 4))})


def test_footage_that_runs_faster_than_life_is_followed_at_its_own_pace(tmp_path):
    street = Street(8, 60, fps=7)
    write_video(tmp_path / "v.mp4", street.frames(), fps=30)
    video = open_video(tmp_path / "v.mp4")
    (dated,) = update_models(video, HOUR, [], DEFAULTS)
    assert dated.model.pace in (4, 5)
    people = count(video, dated.model)
    assert scores(people, street).idf1 > 0.85
    np.testing.assert_equal(vars(count(video, dated.model, clip_s=3)), vars(people))


@pytest.mark.parametrize(
    ("size", "frames"), [((2, 2), 3), ((640, 8), 20), ((16, 400), 20), ((320, 240), 1)]
)
@pytest.mark.parametrize("method", ["extended", "paper"])
def test_the_smallest_videos_give_a_row_for_each_frame(tmp_path, size, frames, method):
    pictures = (cv2.resize(Street(1, 2).frame(number), size) for number in range(frames))
    write_video(tmp_path / "v.mp4", pictures, fps=10)
    video = open_video(tmp_path / "v.mp4")
    (dated,) = update_models(video, HOUR, [], DEFAULTS)
    assert len(count(video, dated.model, Options(method)).status) == frames


@pytest.mark.parametrize(
    "box", [(100, 100, 25, 70), (-50, -50, 500, 900), (9, 9, 1, 2), (900, 9, 20, 60)]
)
def test_one_odd_label_still_gives_a_model_that_can_be_stored(tmp_path, box):
    video = film(tmp_path / "v.mp4", Street(1, 2))
    model = train_model(video, {0: np.array([box, (5, 5, 0, 0)])})
    assert len(count(video, Model.from_bytes(model.to_bytes(), "odd")).status) == 20


@pytest.mark.parametrize("name", ["caviar-corridor", "tud-stadtmitte"])
def test_real_footage_is_counted_well_with_no_labels(datasets, name):
    footage = original(datasets / name)
    video = open_video(footage.video)
    (dated,) = update_models(video, HOUR, [], DEFAULTS)
    assert dated.model.source == "footage" and dated.model.pace == 1
    assert measure(footage, dated.model, "extended")[0].f1 > 0.9


def test_a_real_picture_that_never_changes_is_frozen_though_its_keyframes_differ(
    datasets, tmp_path
):
    ((_, frame),) = numbered_frames(open_video(original(datasets / "pets-s2l1").video), [100])
    write_video(tmp_path / "v.mp4", [frame.bgr()] * 70, fps=7)
    assert set(count(open_video(tmp_path / "v.mp4"), builtin_model()).status) == {"frozen"}


def test_real_people_who_stand_in_heavily_compressed_video_are_not_frozen(datasets, tmp_path):
    def twice_and_small(frame):
        small = cv2.resize(frame.bgr(), (256, 144), interpolation=cv2.INTER_AREA)
        return np.pad(
            np.hstack([small, small]), ((100, 116), (64, 64), (0, 0)), constant_values=120
        )

    frames = numbered_frames(open_video(datasets / "unlabelled/intel-one-by-one.mp4"), range(700))
    write_video(tmp_path / "v.mp4", (twice_and_small(frame) for _, frame in frames), 10, crf=36)
    people = count(open_video(tmp_path / "v.mp4"), builtin_model())
    assert set(people.status) == {"ok"} and np.median(counts(people)[270:420]) == 2
