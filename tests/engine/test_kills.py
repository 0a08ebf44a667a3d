"""Promise 2 under kills. Set CROWDSEG_KILL_ROUNDS for more than one round of each kind."""

import os
import subprocess
import sys

from tests.support.cluster import ROOT

ROUNDS = int(os.environ.get("CROWDSEG_KILL_ROUNDS", 3))


def test_no_kill_leaves_a_duplicate_or_a_partial_file_and_a_rerun_ends_with_the_same_rows(tmp_path):
    command = [sys.executable, "-m", "tests.support.kills", tmp_path, str(ROUNDS)]
    done = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, timeout=300 + 60 * ROUNDS
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr[-4000:]
    assert done.stdout.count("round ") == ROUNDS
