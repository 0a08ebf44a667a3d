"""A random sample of a camera's frames, in which every second has the same chance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowdseg_dist.analytics.estimate import chances, priorities
from crowdseg_dist.method.frames import Span
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.reading import within
from crowdseg_dist.results.selection import ALL_TIME, CameraFiles
from crowdseg_dist.results.threads import read_each

_COLUMNS = ["video", "frame", "offset_s", "time", "duration_s", "count"]


@dataclass(frozen=True)
class Sample:
    frames: pa.Table  # in random order, each with its `chance` of having been drawn
    observed_s: float  # of all the frames that could have been
    mean_count: float


def countable_frames(camera: CameraFiles, span: Span) -> Iterator[pa.Table]:
    wanted = pc.field("count").is_valid() & (pc.field("duration_s") > 0)
    if span != ALL_TIME:
        wanted &= within("time", span)

    def read(file: pq.ParquetFile) -> pa.Table:
        return file.read(_COLUMNS, use_threads=False).filter(wanted)

    reader = partial(read_parquet, camera.store, read=read)
    return read_each(camera.store, reader, camera.hours.values())


def sample_frames(
    tables: Iterable[pa.Table], size: int, random: np.random.Generator
) -> Sample | None:
    """One pass, which holds no more than the sample. None if there are no frames."""
    best: list[pa.Table] = []
    cutoff = observed_s = person_s = 0.0
    for table in tables:
        duration_s = table["duration_s"].to_numpy()
        observed_s += duration_s.sum()
        person_s += (duration_s * table["count"].to_numpy()).sum()
        priority = priorities(duration_s, random)
        merged = pa.concat_tables(
            [*best, table.append_column("priority", pa.array(priority)).filter(priority > cutoff)]
        )
        priority = merged["priority"].to_numpy()
        order = np.argsort(-priority)
        if len(order) > size:
            cutoff = priority[order[size]]
        best = [merged.take(order[:size])]
    if not observed_s:
        return None
    frames = best[0].drop_columns("priority").take(random.permutation(len(best[0])))
    chance = chances(frames["duration_s"].to_numpy(), cutoff)
    frames = frames.append_column("chance", pa.array(chance))
    return Sample(frames, float(observed_s), float(person_s / observed_s))
