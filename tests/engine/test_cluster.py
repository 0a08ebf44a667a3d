"""The command with a Ray of its own: private, tidy, and quick to stop."""

import os
import signal
import subprocess
import sys
import time

import pytest

from crowdseg_dist.results.runs import read_summaries
from tests.support.archives import assert_sound, street_video


def start(archive, home, *prelude):
    """None of the safeguards is preset, so the product must supply them."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return subprocess.Popen(
        [sys.executable, *prelude, *archive.command("--workers", "1")],
        env=env | {"HOME": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_private_ray_stops_on_a_signal_and_keeps_what_was_finished(archive, tmp_path, stop):
    import psutil  # Ray brings it

    (home := tmp_path / "home").mkdir()
    for hour in range(200):
        archive.put(3600 * hour, street_video(8))
    command = start(archive, home)
    try:
        while not archive.files():
            assert command.poll() is None, command.stderr.read()
            time.sleep(0.02)
        family = [driver := psutil.Process(command.pid), *driver.children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
        commands = [" ".join(process.cmdline()) for process in family]
        os.killpg(command.pid, stop) if stop == signal.SIGINT else command.send_signal(stop)
        _, errors = command.communicate(timeout=60)
    finally:
        command.kill()

    assert (command.returncode, errors.count("\n")) == (128 + stop, 1), errors
    assert "Finished hours are kept" in errors
    assert next(read_summaries(archive.output)).state == "interrupted"
    assert 0 < len(archive.files()) < 200
    assert_sound(archive.rows())

    addresses = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any("dashboard.py" in each for each in commands)  # it probes cloud metadata
    assert list(home.iterdir()) == []
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_run_whose_own_ray_is_killed_ends_rather_than_waits(archive, tmp_path):
    import psutil

    for hour in range(200):
        archive.put(3600 * hour, street_video(8))
    command = start(archive, tmp_path)
    try:
        while not archive.files():
            assert command.poll() is None, command.stderr.read()
            time.sleep(0.02)
        next(p for p in psutil.Process(command.pid).children() if p.name() == "raylet").kill()
        _, errors = command.communicate(timeout=60)
    finally:
        command.kill()
    assert (command.returncode, "Ray was killed" in errors) == (1, True), errors


def test_a_run_with_nothing_new_loads_neither_ray_nor_a_decoder(archive, tmp_path):
    archive.put(0)
    archive.run()
    text, imports = start(archive, tmp_path, "-X", "importtime").communicate(timeout=60)
    assert text.startswith("Nothing new")
    assert not {"ray", "av"} & {line.rpartition("| ")[2].strip() for line in imports.splitlines()}
