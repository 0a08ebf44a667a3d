"""Noticing that a manifest now gives a counted video another camera or hour.

A layout cannot do that, since a key has its time in it. So only manifests need this index.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowdseg_dist.archive.listing import Listing
from crowdseg_dist.moments import HOUR_US
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.ledger import read_ledger
from crowdseg_dist.storage import Store

_PLACES = pa.schema(
    {"key": pa.string(), "camera": pa.string(), "hour": pa.int64()}, {"format_version": "1"}
)


@dataclass(frozen=True)
class Move:
    key: str
    camera: str  # where its rows are
    hour: int


class ManifestPlaces:
    def __init__(self, listing: Listing, output: Store, key: str) -> None:
        self._output, self._key = output, key
        self._listed = pa.Table.from_batches(_listed_places(listing), _PLACES)
        entry = output.find(key)
        self._stored = (
            read_parquet(output, entry, pq.ParquetFile.read) if entry else _PLACES.empty_table()
        )

    def first_move(self) -> Move | None:
        both = self._stored.join(self._listed, "key", join_type="inner", right_suffix="_now")
        differs = (pc.field("camera") != pc.field("camera_now")) | (
            pc.field("hour") != pc.field("hour_now")
        )
        for row in both.filter(differs).sort_by("key").select(_PLACES.names).to_pylist():
            move = Move(**row)
            stored = read_ledger(self._output, self._output.find(hour_key(move.camera, move.hour)))
            if stored and any(s.video == move.key and s.frames for s in stored.ledger.sources):
                return move
        return None

    def store(self) -> None:
        unlisted = self._stored.join(self._listed.select(["key"]), "key", join_type="left anti")
        sink = pa.BufferOutputStream()
        pq.write_table(pa.concat_tables([self._listed, unlisted]), sink, compression="zstd")
        self._output.write(self._key, bytes(sink.getvalue()))


def _listed_places(listing: Listing) -> Iterator[pa.RecordBatch]:
    for camera, day in listing.camera_days():
        videos = listing.videos(camera, day)
        keys = [video.entry.key for video in videos]
        hours = [video.named_us // HOUR_US for video in videos]
        yield pa.record_batch([keys, [camera] * len(keys), hours], schema=_PLACES)
