"""Refusing a change of source, layout or clock, which would count the same footage twice."""

import hashlib
import shlex
import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from pydantic import TypeAdapter

from crowdseg_dist.archive.clocks import UnplacedError
from crowdseg_dist.archive.layouts import Layout
from crowdseg_dist.archive.listing import Listing
from crowdseg_dist.archive.placing import KeyPlacer
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import HOUR_US, from_us
from crowdseg_dist.results.documents import Document
from crowdseg_dist.results.keys import camera_prefix
from crowdseg_dist.results.records import CameraRecord, Origin, read_camera
from crowdseg_dist.settings import Job, Settings
from crowdseg_dist.storage import Store

_ORIGIN = TypeAdapter(Origin)


class Naming(Document):
    """One way in which a source's keys have been turned into cameras."""

    layout: str
    camera_name: str | None

    def camera_of(self, key: str, source: str) -> str | None:
        if self.layout == "none":
            return self.camera_name or key
        if self.layout == "manifest":
            return None
        settings = Settings(camera_name=self.camera_name, timezone="UTC")
        try:
            place = KeyPlacer(Layout(self.layout), settings, source).place(key)
        except UnplacedError:
            return None
        return place.camera if place else None


class Origins:
    def __init__(self, job: Job, listing: Listing, output: Store) -> None:
        self._listing, self._output = listing, output
        self._naming = Naming(
            layout=str(listing.placement("")["layout"]), camera_name=job.camera_name
        )
        named = listing.videos(job.camera_name, 0) if job.camera_name else []
        self._named_video = named[0].entry.key if named else None
        self._prefix = f"sources/{_digest(listing.store.uri)}/"
        stored = [
            Naming.parse(output.read(entry.key), output.locate(entry.key))
            for entry in output.list(self._prefix)
            if entry.key.endswith(".json")
        ]
        self._others = [naming for naming in stored if naming != self._naming]
        self._unstored: list[Callable[[], object]] = []
        self._storing = threading.Lock()
        if self._naming not in stored:
            text = self._naming.model_dump_json()
            key = f"{self._prefix}{_digest(text)}.json"
            self._unstored.append(partial(output.write, key, text.encode()))
        if job.manifest:
            self._check_manifest()

    def record(self, camera: str) -> CameraRecord:
        """The camera's stored record, or a blank one. Raises UsageError if its origin changed."""
        origin = self._origin(camera)
        record = read_camera(self._output, camera)
        if record is not None and record.origin == origin:
            return record
        if record is not None and self._has_results(record):
            before, now = asdict(record.origin), asdict(origin)
            changes = (
                f"{name} {before[name]!r}, not {now[name]!r}"
                for name in now
                if before[name] != now[name]
            )
            raise self._refusal(camera, f"camera {camera!r} was counted with {'; '.join(changes)}")
        return CameraRecord(camera=camera, clocked=self._listing.clocked, origin=origin)

    def check_not_renamed(self, camera: str) -> None:
        """Raise UsageError if the camera's videos were counted under another camera's name."""
        listing = self._listing
        for naming in self._others:
            key = listing.videos(camera, listing.days(camera)[0])[0].entry.key
            other = naming.camera_of(key, listing.store.uri)
            record = read_camera(self._output, other) if other and other != camera else None
            if record is None or record.origin.source != listing.store.uri:
                continue
            if record.origin.video in (None, key) and self._has_results(record):
                raise self._refusal(
                    record.camera,
                    f"{key!r} belongs to camera {record.camera!r} of an earlier run with layout "
                    f"{naming.layout!r}, not to {camera!r}",
                )

    def store_naming(self) -> None:
        """Call before the first result is written."""
        with self._storing:
            while self._unstored:
                self._unstored.pop()()

    def _check_manifest(self) -> None:
        from crowdseg_dist.archive.moves import ManifestPlaces

        places = ManifestPlaces(self._listing, self._output, f"{self._prefix}manifest.parquet")
        if move := places.first_move():
            hour = f"{from_us(move.hour * HOUR_US):%Y-%m-%dT%H:%MZ}"
            raise self._refusal(
                move.camera,
                f"the manifest has moved {move.key!r}, which was counted for camera "
                f"{move.camera!r} in the hour from {hour}",
            )
        self._unstored.append(places.store)

    def _origin(self, camera: str) -> Origin:
        video = None if self._listing.clocked else self._named_video or camera
        return _ORIGIN.validate_python(self._listing.placement(camera) | {"video": video})

    def _has_results(self, record: CameraRecord) -> bool:
        first = next(self._output.list(camera_prefix(record.camera)), None)
        return first is not None or bool(record.purges)

    def _refusal(self, camera: str, cause: str) -> UsageError:
        purge = ["crowdseg", "purge", self._output.uri, f"--camera={camera}", "--forget"]
        return UsageError(
            f"{cause}. Its rows would be duplicated: go back to those settings, use another "
            f"OUTPUT, or remove the old rows with: {shlex.join(purge)}"
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
