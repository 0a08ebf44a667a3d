"""Frames tables made from known positions, with no video."""

import json
from datetime import datetime

import numpy as np
import pyarrow as pa

from crowdseg_dist.method.frames import HOUR_US
from crowdseg_dist.moments import to_us
from crowdseg_dist.results.commit import serialise
from crowdseg_dist.results.keys import TRACKS_AN_HOUR, hour_key
from crowdseg_dist.results.ledger import Ledger, Source, hour_span
from crowdseg_dist.results.records import CameraRecord, Origin, update_camera
from crowdseg_dist.results.schema import FRAMES, PERSON
from crowdseg_dist.storage import open_store

SIZE = (800, 600)
NINE = "2026-03-14T09:00:00Z"


def at(moment):
    return to_us(datetime.fromisoformat(moment))


def person(x, y, track=0, height=0.2):
    """Someone with their feet at a share of the picture's width and height."""
    tall = height * SIZE[1]
    box = (x * SIZE[0] - tall / 5, y * SIZE[1] - tall, 2 * tall / 5, tall)
    return dict(zip(PERSON.names, (*box, 0.9, track), strict=True))


def crowd(number):
    return [person(0.1 + 0.05 * track, 0.8, track) for track in range(number)]


def frames(people, start=NINE, *, fps=10, camera="door", video="door/a.mp4", size=SIZE):
    """A row for each item of `people`: a list of persons, or a status. `start` None is no clock."""
    offset_us = np.round(np.arange(len(people) + 1) * 1e6 / fps).astype(np.int64)
    columns = {
        "camera": [camera] * len(people),
        "video": [video] * len(people),
        "frame": np.arange(len(people)),
        "offset_s": offset_us[:-1] / 1e6,
        "time": pa.nulls(len(people)) if start is None else at(start) + offset_us[:-1],
        "duration_s": np.diff(offset_us) / 1e6,
        "status": [each if isinstance(each, str) else "ok" for each in people],
        "count": [None if isinstance(each, str) else len(each) for each in people],
        "people": [[] if isinstance(each, str) else each for each in people],
        "frame_width": [size[0]] * len(people),
        "frame_height": [size[1]] * len(people),
        "model_id": ["model"] * len(people),
    }
    return pa.table(columns, schema=FRAMES)


def write_frames(output, *tables, source="nowhere", failed=()):
    """Write one camera's rows as a run would: by the hour, with new track ids in each.

    `failed` holds the start, key and cause of videos that could not be read.
    """
    store, table = open_store(output), pa.concat_tables(tables)
    camera, clocked = table["camera"][0].as_py(), table["time"].null_count == 0
    record = CameraRecord(camera=camera, clocked=clocked, origin=Origin(str(source), "none"))
    update_camera(store, record, lambda stored: stored)
    if clocked:
        hours = table["time"].cast(pa.int64()).to_numpy() // HOUR_US
    else:
        hours = (table["offset_s"].to_numpy() // 3600).astype(int)
    bad = [Source(key, "etag", 0, *[at(start)] * 3, 0, error=why) for start, key, why in failed]
    for hour in {*hours.tolist(), *(video.start_us // HOUR_US for video in bad)}:
        ledger = Ledger(
            format_version=1,
            camera=camera,
            hour=hour,
            clocked=clocked,
            fingerprint="",
            reach=hour_span(hour),
            sources=[video for video in bad if video.start_us in hour_span(hour)],
        )
        rows = _with_ids_of_hour(table.filter(hours == hour), hour)
        store.write(hour_key(camera, hour), serialise(rows, ledger))


def _with_ids_of_hour(rows, hour):
    lists = rows["people"].combine_chunks()
    *boxes, tracks = lists.flatten().flatten()
    # Scrambled, so that nothing but the boxes can join tracks across hours.
    numbers = tracks.fill_null(0).to_numpy() * (2 * (hour % 97) + 1) + hour % 7
    ids = pa.array(hour * TRACKS_AN_HOUR + numbers, mask=np.asarray(tracks.is_null()))
    people = pa.StructArray.from_arrays([*boxes, ids], fields=list(PERSON))
    offsets = np.append(0, lists.value_lengths().to_numpy().cumsum()).astype(np.int32)
    index = FRAMES.get_field_index("people")
    return rows.set_column(index, "people", pa.ListArray.from_arrays(offsets, people))


def truth_frames(dataset, start=NINE):
    """A data set's labelled tracks as frames."""
    info = json.loads((dataset / "info.json").read_text())
    people = [[] for _ in range(info["frames"])]
    for frame, track, *box, flag in np.loadtxt(dataset / "gt.txt", delimiter=",")[:, :7]:
        if flag:
            people[int(frame) - 1].append(
                dict(zip(PERSON.names, (*box, 1, int(track)), strict=True))
            )
    return frames(people, start, fps=info["fps"], size=(info["width"], info["height"]))
