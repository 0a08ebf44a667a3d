import cv2
import numpy as np
import pytest

from crowdseg_dist import Settings, UsageError, render_frame, render_stages, render_video
from crowdseg_dist.cli.main import main
from crowdseg_dist.drawing.marks import GREEN, YELLOW
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.single import open_video
from crowdseg_dist.video.writing import write_video
from tests.support.tables import frames, person, write_frames

GREY = 100


@pytest.fixture
def video(tmp_path):
    """Plain grey, so that whatever else is in a picture was drawn."""
    write_video(tmp_path / "door/a.mp4", [np.full((600, 800, 3), GREY, np.uint8)] * 10, 10)
    return tmp_path / "door/a.mp4"


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    folder, street = tmp_path_factory.mktemp("street"), Street(3, seconds=6, people=2)
    write_video(folder / "street.mp4", street.frames(), street.fps)
    (folder / "model").write_bytes(street.model().to_bytes())
    return folder / "street.mp4", Settings(model=folder / "model")


def pictures(video):
    timeline = open_video(video)
    return [frame.bgr() for frame in timeline.read(timeline.span)]


def drawn(pixels):
    return np.abs(pixels.astype(int) - GREY).max(axis=-1) > 40


def test_a_stretch_has_each_frames_own_boxes_from_its_own_video(video, tmp_path):
    walk = [[person(0.2 + 0.05 * number, 0.8)] for number in range(10)]
    write_frames(tmp_path / "out", frames(walk))
    write_frames(tmp_path / "out", frames([[person(0.9, 0.8)]] * 10, camera="a", video="a.mp4"))

    render_video(video, tmp_path / "x.mp4", start_s=0.3, seconds=0.4, results=tmp_path / "out")

    middles = [np.flatnonzero(drawn(each[440])).mean() for each in pictures(tmp_path / "x.mp4")]
    assert middles == pytest.approx([280, 320, 360, 400], abs=2)


def test_the_grid_zones_lines_and_mask_are_where_the_job_puts_them(video, tmp_path):
    (tmp_path / "job.toml").write_text(
        "[cameras.door]\n"
        "mask = [[0.7, 0.1], [0.9, 0.1], [0.9, 0.4], [0.7, 0.4]]\n"
        "zones.queue = [[0.15, 0.55], [0.45, 0.55], [0.45, 0.95], [0.15, 0.95]]\n"
        "lines.gate = [[0.15, 0.25], [0.55, 0.25]]\n"
    )
    out = tmp_path / "grid.png"
    assert main(["render", str(video), "--job", str(tmp_path / "job.toml"), "--out", str(out)]) == 0

    picture = cv2.imread(str(out))
    assert np.flatnonzero(drawn(picture[590]))[::2].tolist() == list(range(80, 800, 80))
    assert tuple(picture[500, 120]) == GREEN
    assert tuple(picture[150, 380]) == tuple(picture[165, 280]) == YELLOW  # `in` is downwards
    assert not drawn(picture[135, 280])
    assert drawn(picture[210, 600])


def test_without_results_the_stretch_is_counted(street, tmp_path):
    video, settings = street
    render_video(video, tmp_path / "x.mp4", start_s=3, seconds=0.5, settings=settings)

    first, *others = pictures(tmp_path / "x.mp4")
    plain = cv2.resize(pictures(video)[30], first.shape[1::-1])
    marked = cv2.absdiff(first, plain).max(axis=2) > 50
    _, boxes = Street(3, seconds=6, people=2).truth(30)
    assert len(others) == 4 and len(boxes)
    for left, top, width, height in (boxes * len(first) / 240).astype(int):
        assert marked[top + height // 2, max(0, left - 20) : left + width + 20].any()


def test_the_stages_are_six_panels_with_boxes_in_the_last_three(street, tmp_path):
    video, settings = street
    render_stages(video, tmp_path / "stages.png", start_s=3.4, settings=settings)
    figure = cv2.imread(str(tmp_path / "stages.png"))
    panels = [panel for row in np.vsplit(figure, 2) for panel in np.hsplit(row, 3)]
    assert [(panel == GREEN).all(axis=2).any() for panel in panels] == [False] * 3 + [True] * 3


def test_wrong_requests_are_refused_and_the_video_is_never_overwritten(video, tmp_path):
    write_frames(tmp_path / "out", frames([[]], video="other.mp4"))
    two, picture = Settings(cameras={"door": {}, "hall": {}}), tmp_path / "x.png"
    for render, out, options, message in [
        (render_video, video, {}, "would be lost"),
        (render_video, tmp_path / "x.gif", {}, r"must end in one of \.mp4"),
        (render_video, tmp_path / "x.mp4", {"seconds": 0}, "--seconds"),
        (render_frame, picture, {"start_s": 5}, "lasts 1 s"),
        (render_frame, picture, {"results": tmp_path / "out"}, "has no results for"),
        (render_frame, picture, {"settings": two}, "--camera: choose from 'door', 'hall'"),
        (render_frame, picture, {"settings": two, "camera": "dor"}, "did you mean 'door'"),
    ]:
        with pytest.raises(UsageError, match=message):
            render(video, out, **options)
    assert len(pictures(video)) == 10
    assert not picture.exists()
