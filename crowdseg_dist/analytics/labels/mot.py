"""MOTChallenge text: frame, id, left, top, width, height, then a flag or a score."""

import re
from collections.abc import Iterator

from crowdseg_dist.analytics.labels.boxes import NO_ID, Mark, box_fault
from crowdseg_dist.sheets import Row, read_sheet

_BOX = ("left", "top", "width", "height")
_UNSET = -1
_TITLES = {
    "frame": ("frame id", "frame number", "frame no", "frame index"),
    "id": ("track id", "track", "object id", "person id"),
    "left": ("bb left", "bbox left", "x", "x1", "xmin"),
    "top": ("bb top", "bbox top", "y", "y1", "ymin"),
    "width": ("bb width", "bbox width", "w"),
    "height": ("bb height", "bbox height", "h"),
    "flag": ("conf", "confidence", "score", "not ignored"),
    "class": ("class id", "category", "label"),
}


def read_mot(data: bytes, file: str, first_frame: int) -> Iterator[Mark]:
    for row in _rows(data, file):
        frame = row.integer("frame")
        if frame < first_frame:
            advice = ": if this file counts from 0, give --first-frame 0" if frame == 0 else ""
            raise row.error(f"frame {frame} is before the first, {first_frame}{advice}")
        box = tuple(row.number(name) for name in _BOX)
        if fault := box_fault(box):
            raise row.error(fault)
        flag = row.number("flag") if row["flag"] else _UNSET
        yield Mark(
            frame=frame,
            id=max(row.integer("id"), NO_ID) if row["id"] else NO_ID,
            box=box,
            # With ten columns, the last three are a place in the world and there is no class.
            category="" if row["z"] else re.sub(r"[.,]0+$", "", row["class"]),
            score=None if flag in (0, _UNSET) else flag,
            ignored=flag == 0,
            picture=None,
        )


def _rows(data: bytes, file: str) -> Iterator[Row]:
    header = _header(data)
    if header is None:
        optional = ("flag", "class", "visibility", "z")
        return read_sheet(data, file, ("frame", "id", *_BOX), optional, headerless=True)
    # The benchmark's own header ends with x, y and z, which are not the box's.
    taken = {"x", "y"} if "left" in header else set()
    aliases = {
        title: name for name, titles in _TITLES.items() for title in titles if title not in taken
    }
    return read_sheet(data, file, ("frame", *_BOX), ("id", "flag", "class"), aliases=aliases)


def _header(data: bytes) -> str | None:
    """A row of titles, which must be understood: its columns may be in any order, or corners."""
    for line in data[:10_000].decode(errors="replace").casefold().splitlines():
        cells = re.split(r"[,;\t|]", line)
        if "frame" in line and sum(bool(re.search("[a-z]", cell)) for cell in cells) > len(_BOX):
            return line
    return None
