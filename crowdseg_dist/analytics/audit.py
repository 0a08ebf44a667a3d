"""Check the counts against a person's, on a random sample of frames."""

import csv
import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import numpy as np

from crowdseg_dist.analytics.estimate import Estimate, estimate
from crowdseg_dist.analytics.sampling import countable_frames, sample_frames
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.options import Polygon
from crowdseg_dist.moments import Moment, time_zone
from crowdseg_dist.results.documents import Document
from crowdseg_dist.results.selection import as_names, open_output, period, select
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.sheets import Row, as_text_cell, read_sheet
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import (
    Location,
    MissingError,
    Store,
    open_file,
    open_store,
    read_file,
    write_file,
)

SHEET_NAME = "sheet.csv"
KEY_NAME = "audit.json"
FEWEST_FRAMES = 10
MOST_FRAMES = 5000
_MOST_PEOPLE = 10_000
_MAX_SHEET_BYTES = 20_000_000
_SKIP = "skip"


@dataclass(frozen=True)
class _Drawn:
    picture: str
    video: str
    frame: int
    offset_s: float
    time: datetime | None
    duration_s: float
    count: int
    chance: float


class _Key(Document):
    """crowdseg's own counts, kept off the sheet so that they cannot sway whoever fills it in."""

    camera: str
    observed_s: float
    mean_count: float
    frames: tuple[_Drawn, ...]


@dataclass(frozen=True)
class Audit:
    camera: str
    observed_s: float  # the footage that the estimate speaks for
    drawn: int
    estimate: Estimate


def draw_audit(
    output: Location,
    out: Location,
    *,
    camera: str | None = None,
    frames: int = 100,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    source: Location | None = None,
    masks: Mapping[str, Sequence[Polygon]] | None = None,
    seed: int | None = None,
) -> str:
    """Write pictures without boxes and a sheet into the folder `out`. Returns the sheet's path.

    `source` is needed only if the videos have moved. `masks` are greyed out, by camera.
    """
    from crowdseg_dist.analytics.pictures import footage_store, jpeg, pictures_at

    if not FEWEST_FRAMES <= frames <= MOST_FRAMES:
        raise UsageError(f"an audit takes {FEWEST_FRAMES} to {MOST_FRAMES:,} frames, not {frames}")
    if seed is not None and seed < 0:
        raise UsageError(f"the seed cannot be negative, as {seed} is")
    span, folder = period(since, until, timezone), open_store(out)
    files, *others = select(open_output(output), as_names(camera), span)
    if others:
        names = [each.name for each in (files, *others)]
        raise UsageError(f"an audit is of one camera: {suggestion('', names)}")
    if folder.find(SHEET_NAME) or folder.find(KEY_NAME):
        raise UsageError(f"{folder.uri} already holds an audit: name another folder")
    footage = footage_store(files, source)
    sample = sample_frames(countable_frames(files, span), frames, np.random.default_rng(seed))
    if sample is None:
        raise UsageError(f"{files.name!r} has no frame that was counted in that period")

    rows = sample.frames.to_pylist()
    # In the pictures' names, so that a sheet is never scored against another audit's key.
    label = hashlib.sha256(repr(rows).encode()).hexdigest()[:6]
    drawn = [_Drawn(f"{label}-{n:04d}.jpg", **row) for n, row in enumerate(rows, start=1)]
    _check_footage(footage, drawn)
    mask = (masks or {}).get(files.name, ())
    for video, group in groupby(
        sorted(drawn, key=lambda frame: (frame.video, frame.offset_s)), lambda frame: frame.video
    ):
        own = list(group)
        pictures = pictures_at(footage, video, [frame.offset_s for frame in own])
        for frame, picture in zip(own, pictures, strict=True):
            write_file(folder.locate(frame.picture), jpeg(picture, mask=mask))
    key = _Key(
        camera=files.name,
        observed_s=sample.observed_s,
        mean_count=sample.mean_count,
        frames=tuple(drawn),
    )
    write_file(folder.locate(KEY_NAME), key.model_dump_json().encode())
    write_file(folder.locate(SHEET_NAME), _sheet(drawn, timezone))
    return folder.locate(SHEET_NAME)


def score_audit(sheet: Location, *, folder: Location | None = None) -> Audit:
    """Score a filled sheet, which lies in its audit's folder unless `folder` is given."""
    data = read_file(sheet, max_bytes=_MAX_SHEET_BYTES, what="sheet")
    store = open_file(sheet)[0] if folder is None else open_store(folder)
    try:
        key = _Key.parse(store.read(KEY_NAME), store.locate(KEY_NAME))
    except MissingError:
        raise UsageError(
            f"there is no {KEY_NAME} in {store.uri}: put the sheet back in its audit's folder"
        ) from None
    people = _read_people(data, str(sheet), key)
    fewest = max(min(FEWEST_FRAMES, len(key.frames)), 2)
    if len(people) < fewest:
        raise UsageError(f"{sheet} has {len(people)} rows filled in, and needs at least {fewest}")
    done = [frame for frame in key.frames if frame.picture in people]
    result = estimate(
        key.mean_count,
        errors=np.array([frame.count - people[frame.picture] for frame in done], dtype=float),
        duration_s=np.array([frame.duration_s for frame in done]),
        chance=np.array([frame.chance for frame in done]) * (len(done) / len(key.frames)),
    )
    return Audit(key.camera, key.observed_s, len(key.frames), result)


def _check_footage(footage: Store, drawn: Sequence[_Drawn]) -> None:
    """Leaving out frames whose video has expired would tilt the sample, so that is refused."""
    entries = read_each(footage, footage.find, [frame.video for frame in drawn])
    if gone := [frame for frame, entry in zip(drawn, entries, strict=True) if entry is None]:
        latest = max(gone, key=lambda frame: frame.time or 0)
        later = f"audit a period after {latest.time:%Y-%m-%d %H:%M} UTC, or " if latest.time else ""
        raise CrowdsegError(
            f"{footage.locate(latest.video)} is gone: {later}give the source where it is now"
        )


def _sheet(drawn: Sequence[_Drawn], timezone: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["picture", "video", "frame", "time", "people"])
    for frame in drawn:
        time = frame.time and frame.time.astimezone(time_zone(timezone)).isoformat("T", "seconds")
        writer.writerow([frame.picture, as_text_cell(frame.video), frame.frame, time, ""])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents


def _read_people(data: bytes, name: str, key: _Key) -> dict[str, int]:
    known = {frame.picture for frame in key.frames}
    rows: dict[str, Row] = {}
    for row in read_sheet(data, name, ["picture", "people"]):
        picture = row.text("picture").lower()
        if picture not in known:
            example = key.frames[0].picture
            raise row.error(f"{picture!r} is not one of this audit's pictures, such as {example}")
        if picture in rows:
            raise row.error(f"{picture} is already on line {rows[picture].line}")
        rows[picture] = row

    people = {}
    blank = None
    for picture, row in sorted(rows.items()):
        if not row["people"]:
            blank = blank or row
        elif blank:  # stopping early leaves a random sample, but a blank in between may mean 0
            raise blank.error(f"people is empty: write 0 for nobody, or {_SKIP} to leave it out")
        elif row["people"].lower() != _SKIP:
            people[picture] = row.integer("people")
            if not 0 <= people[picture] <= _MOST_PEOPLE:
                raise row.error(f"people should be 0 to {_MOST_PEOPLE:,}, not {row['people']}")
    return people
