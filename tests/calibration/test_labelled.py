import numpy as np
import pytest

from crowdseg_dist import UsageError, train
from crowdseg_dist.calibration import training
from crowdseg_dist.cli.main import main
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.synthetic.street import SIZE, Street
from crowdseg_dist.video.single import open_video
from tests.support.scenes import count, film, scores

STREET = Street(5, seconds=12, people=3)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    film(folder / "street.mp4", STREET)
    rows = [
        [frame + 1, name, *box, 1]
        for frame in range(0, 60, 3)
        for name, box in zip(*STREET.truth(frame), strict=True)
    ]
    np.savetxt(folder / "gt.txt", rows, "%g", ",")
    return folder / "street.mp4", folder / "gt.txt"


def test_labels_give_the_size_and_a_codebook_that_finds_people(files, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "tune", lambda weights, *_: weights)  # slow, and tested apart
    video, labels = files
    assert main(["train", str(video), "--labels", str(labels), "--out", str(tmp_path / "m")]) == 0

    model = Model.from_bytes((tmp_path / "m").read_bytes(), "m")
    feet = np.array([160.0, 200.0])
    assert model.size.height_px(feet, 240) == pytest.approx(SIZE.height_px(feet, 240), rel=0.1)
    assert scores(count(open_video(video), model, Options("paper")), STREET).f1 > 0.75


def test_labels_that_do_not_fit_and_an_out_that_is_an_input_are_refused(files, tmp_path):
    video, labels = files
    (tmp_path / "late.txt").write_text("121,1,10,100,20,50,1\n")
    with pytest.raises(UsageError, match=r"labels frame 120, .* ends before it"):
        train(video, tmp_path / "late.txt")
    with pytest.raises(UsageError, match="labels nobody between"):
        train(video, labels, from_frame=60)
    with pytest.raises(UsageError, match="would be lost"):
        train(video, labels, labels)
