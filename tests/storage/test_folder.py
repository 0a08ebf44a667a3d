import subprocess
import sys

import pytest

from crowdseg_dist.storage import RefusedError, open_source, open_store


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(RefusedError, match=r"cannot read .*nowhere: No such file"):
        open_source(tmp_path / "nowhere")


def test_an_unwritable_output_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RefusedError, match=r"cannot write to .*file/out: Not a directory"):
        open_store(tmp_path / "file" / "out").check_writable()


def test_reading_leaves_a_folder_untouched(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"a")
    store, _ = open_source(tmp_path)
    assert [store.read(entry.key) for entry in store.list()] == [b"a"]
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    for folder in ("archive", "disk"):
        (tmp_path / folder).mkdir()
    (tmp_path / "disk/a.mp4").touch()
    (tmp_path / "archive/door").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "archive")
    (tmp_path / "archive/dangling.mp4").symlink_to(tmp_path / "gone")
    assert [entry.key for entry in open_store(tmp_path / "archive").list()] == ["door/a.mp4"]


def test_a_writer_killed_in_its_lock_leaves_the_old_file_and_no_lock(tmp_path):
    store = open_store(tmp_path)
    etag = store.write("frames/key", b"old")
    script = (
        "import os, pathlib, sys; from crowdseg_dist.storage import open_store\n"
        "pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)\n"
        "open_store(sys.argv[1]).write('frames/key', b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == -9
    assert [(entry.key, entry.etag) for entry in store.list()] == [("frames/key", etag)]
    store.write("frames/key", b"next", etag)
    assert store.read("frames/key") == b"next"
