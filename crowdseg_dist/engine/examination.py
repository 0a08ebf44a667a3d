"""Finding the video that killed or hung a task, by decoding each alone in a child process.

A dead worker proves nothing: it may have lost its node or its store. Only a child that ends by a
fault of its own making, while its parent lives to see it, is held against a video.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from crowdseg_dist import pulse
from crowdseg_dist.engine.guard import unexpected
from crowdseg_dist.errors import BadVideoError, CrowdsegError
from crowdseg_dist.method.frames import CONTEXT_FRAMES, Span
from crowdseg_dist.storage import Entry, Store, StoreError
from crowdseg_dist.video.index import Recording
from crowdseg_dist.video.timeline import Timeline

PATIENCE_S = 60  # for one packet
_BAD_VIDEO = 3
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}

Suspect = Entry | tuple[Recording, Span]  # to probe, or to decode in that span


@dataclass(frozen=True)
class Culprit:
    video: str
    cause: str
    certain: bool  # whether the video alone is at fault


class CulpritsError(CrowdsegError):
    """These videos must be left out before the work can succeed."""

    def __init__(self, culprits: Sequence[Culprit]) -> None:
        super().__init__(culprits)
        self.culprits = culprits

    def __str__(self) -> str:
        return f"{self.culprits[0].video}: {self.culprits[0].cause}"


def suspects_in(timeline: Timeline, span: Span) -> list[Suspect]:
    """All that a task on the span may have decoded."""
    read = timeline.widest_context(span, CONTEXT_FRAMES)
    return [(recording, read) for recording in timeline.sources(read)]


def examine(store: Store, suspects: Sequence[Suspect], patience_s: int) -> list[Culprit]:
    culprits = []
    while suspects:
        with pulse.waiting():
            child = subprocess.run(
                [sys.executable, "-m", __name__],
                input=pickle.dumps((store, suspects, patience_s)),
                capture_output=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                check=False,
            )
        lines = child.stdout.decode().splitlines()
        begun = [line for line in lines if not line]
        if child.returncode == 0 or not begun:
            break
        suspect = suspects[len(begun) - 1]
        key = suspect.key if isinstance(suspect, Entry) else suspect[0].entry.key
        if -child.returncode in pulse.SIGNALS:
            culprits.append(Culprit(key, "it hung the decoder", True))
        elif -child.returncode in _FAULTS:
            name = signal.Signals(-child.returncode).name
            culprits.append(Culprit(key, f"it crashed the decoder ({name})", True))
        elif child.returncode == -signal.SIGKILL:
            culprits.append(
                Culprit(key, "its decoder was killed, perhaps for lack of memory", False)
            )
        elif lines[-1]:
            culprits.append(Culprit(key, lines[-1], child.returncode == _BAD_VIDEO))
        else:
            break  # the store failed, which says nothing of any video
        suspects = suspects[len(begun) :]
    return culprits


def _child() -> None:
    """Prints an empty line before each suspect, and the cause if one raises."""
    from crowdseg_dist.video.probing import probe

    store, suspects, patience_s = pickle.load(sys.stdin.buffer)
    store.read = pulse.waiting()(store.read)  # a slow store is no hung decoder
    for suspect in suspects:
        print(flush=True)
        try:
            with pulse.watched(patience_s):
                if isinstance(suspect, Entry):
                    probe(store, suspect)
                else:
                    for frame in Timeline(store, suspect[:1]).read(suspect[1], context=0):
                        frame.planes()
        except StoreError:
            raise
        except BadVideoError as error:
            print(" ".join(str(error).split()), flush=True)
            sys.exit(_BAD_VIDEO)
        except Exception as error:
            print(unexpected(error), flush=True)
            raise


if __name__ == "__main__":
    _child()
