from crowdseg_dist.cli.main import main
from tests.support.tables import frames, person, write_frames


def export(output, *flags):
    return main(["export", str(output), *map(str, flags)])


def test_frames_and_ids_count_from_one_and_last_across_the_hour(tmp_path):
    people = [[person(0.5, 0.5, 7)], [person(0.5, 0.5, 7), person(0.1, 0.9, None)], "black"]
    write_frames(tmp_path, frames(people, "2026-03-14T09:59:59.9Z"))
    lines = [
        "1,1,376,180,48,120,0.9,-1,-1,-1",
        "2,1,376,180,48,120,0.9,-1,-1,-1",
        "2,-1,56,420,48,120,0.9,-1,-1,-1",
    ]
    assert export(tmp_path, "--out", tmp_path / "a.txt") == 0
    assert (tmp_path / "a.txt").read_text().split() == lines
    assert export(tmp_path, "--out", tmp_path / "a.txt", "--confirmed-only") == 0
    assert (tmp_path / "a.txt").read_text().split() == lines[:2]


def test_each_video_gets_a_file_inside_the_folder(tmp_path, capsys):
    write_frames(tmp_path, frames([[]]))
    write_frames(tmp_path, frames([[person(0.5, 0.5)]], None, camera="b", video="../b.mp4"))
    assert export(tmp_path, "--out", tmp_path / "mot") == 0
    files = {str(f.relative_to(tmp_path)): f.read_text()[:4] for f in tmp_path.rglob("*.txt")}
    assert files == {"mot/door/a.mp4.txt": "", "mot/%../b.mp4.txt": "1,1,"}
    assert export(tmp_path, "--out", tmp_path / "a.txt") == 2
    assert "there are 2 videos" in capsys.readouterr().err
    assert export(tmp_path, "--out", tmp_path / "a.txt", "--video", "door/a.mp") == 2
    assert "did you mean 'door/a.mp4'" in capsys.readouterr().err
