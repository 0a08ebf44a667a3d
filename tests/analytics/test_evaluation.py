import json

import pytest

from crowdseg_dist import UsageError, evaluate
from crowdseg_dist.cli.main import main
from tests.support.tables import frames, person, truth_frames, write_frames

SOMEONE = person(0.5, 0.5)


@pytest.fixture
def labels(tmp_path):
    """One person, labelled in frames 0, 1, 2 and 9."""
    box = ",".join(str(SOMEONE[side]) for side in ("left", "top", "width", "height"))
    (tmp_path / "gt.txt").write_text("".join(f"{frame},1,{box},1\n" for frame in (1, 2, 3, 10)))
    return tmp_path / "gt.txt"


@pytest.fixture
def output(tmp_path):
    write_frames(tmp_path / "out", frames([[SOMEONE], [SOMEONE], "dark", [SOMEONE], []]))
    return tmp_path / "out"


def test_labelled_frames_are_scored_and_the_uncounted_and_unanalysed_are_told(output, labels):
    found = evaluate(output, labels)
    assert (found.frames, found.precision, found.recall) == (3, 1, 2 / 3)
    assert (found.frames_not_counted, found.frames_not_analysed) == (1, 1)


def test_a_range_and_empty_frames_choose_what_is_scored(output, labels):
    found = evaluate(output, labels, from_frame=1, to_frame=4, unlabelled_is_empty=True)
    assert (found.frames, found.precision, found.recall) == (3, 1 / 2, 1 / 2)
    with pytest.raises(UsageError, match=r"results for frames 0 to 4, .* labels 0 to 9"):
        evaluate(output, labels, from_frame=3)


def test_one_of_several_videos_must_be_named(output, labels):
    write_frames(output, frames([[]], camera="hall", video="hall/b.mp4"))
    with pytest.raises(UsageError, match=r"--video: choose from 'door/a\.mp4', 'hall/b\.mp4'"):
        evaluate(output, labels)
    with pytest.raises(UsageError, match=r"did you mean 'hall/b\.mp4'"):
        evaluate(output, labels, video="hal/b.mp4")
    assert evaluate(output, labels, video="hall/b.mp4").recall == 0
    assert evaluate(output, labels, camera="door").recall == 2 / 3


def test_the_command_prints_text_or_json(output, labels, capsys):
    command = ["evaluate", str(output), "--labels", str(labels)]
    assert main(command) == 0
    assert "F1               0.800" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] == 0.8


def test_real_labels_agree_with_themselves(datasets, tmp_path):
    folder = datasets / "pets-s2l1"
    write_frames(tmp_path, truth_frames(folder))
    found = evaluate(tmp_path, folder / "gt.txt", from_frame=265)
    assert (found.frames, found.true_crossings, found.crossings_wrong) == (530, 83, 0)
    assert (found.f1, found.idf1) == pytest.approx((1, 1), abs=0.001)
