"""A source folder whose videos misbehave according to their names, in whichever process."""

import os
import resource
import signal
import time
from functools import cache
from pathlib import Path

from crowdseg_dist.storage import RefusedError, UnavailableError
from crowdseg_dist.storage.folder import FolderStore


def sabotage(monkeypatch, source):
    """Make runs read `source` through a SabotagedStore."""
    store = SabotagedStore(Path(source.uri))
    monkeypatch.setattr("crowdseg_dist.archive.listing.open_source", lambda _: (store, None))
    return store


class SabotagedStore(FolderStore):
    """A video named *crash* or *hang* does that to the decoder, and *odd* makes it raise.

    *fatal* crashes the probe. The store does not serve *down* or *denied*. At its second
    read, *swap* is replaced by the file of that name in `spares`.
    """

    spares = None

    def __setstate__(self, state):
        self.__dict__.update(state)
        _patch_decoder()

    def read(self, key, start=0, stop=None, etag=None):
        if "down" in key:
            raise UnavailableError(f"cannot read {key}: the server answered 503 SlowDown")
        if "denied" in key:
            raise RefusedError(f"cannot read {key}: access was denied to these credentials")
        if "fatal" in key:
            _crash()
        if "swap" in key and (spare := self.spares / Path(key).name).exists():
            seen = spare.with_suffix(".seen")
            if seen.exists():
                spare.replace(self.root / key)
            seen.touch()
        return super().read(key, start, stop, etag)


def _crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)
    time.sleep(60)


@cache
def _patch_decoder():
    from crowdseg_dist.video.decoding import Decoder

    begin = Decoder.__init__

    def sabotaged(self, fetcher, recording):
        name = recording.entry.key  # the patch stays in a shared worker, so match only the tags
        if name.endswith("crash.mp4"):
            _crash()
        while name.endswith("hang.mp4"):
            pass
        if name.endswith("odd.mp4"):
            raise ZeroDivisionError("nobody foresaw this")
        begin(self, fetcher, recording)

    Decoder.__init__ = sabotaged
