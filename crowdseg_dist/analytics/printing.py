"""A table of counts as lines of text."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.analytics.saving import with_text

_NULL = "-"


def _printable(name: str) -> str:
    """A name, with any character that would act on the terminal spelt out."""
    return name if name.isprintable() else repr(name)


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "camera": ("camera", _printable),
    "kind": ("kind", str),
    "name": ("name", _printable),
    "start": ("start", lambda start: start.isoformat(" ", "seconds")),
    "offset_s": ("offset", lambda seconds: str(timedelta(seconds=seconds))),
    "status": ("status", str),
    "observed_s": ("observed_s", "{:.1f}".format),
    "mean_count": ("mean", "{:.2f}".format),
    "peak_count": ("peak", str),
    "crossings_in": ("in", str),
    "crossings_out": ("out", str),
    "visits": ("visits", str),
    "mean_dwell_s": ("dwell_s", "{:.1f}".format),
}
_LEFT_ALIGNED = ("camera", "kind", "name", "start", "status")


def text_lines(counts: pa.Table) -> Iterator[str]:
    """A header and a line for each row. Columns that hold nothing are left out."""
    names = [name for name in _COLUMNS if counts[name].null_count < len(counts)]
    if "name" not in names:
        names.remove("kind")
    columns = []
    for name in names:
        title, as_text = _COLUMNS[name]
        texts = with_text(counts, name, as_text)[name].fill_null(_NULL)
        texts = pa.chunked_array([[title], *texts.chunks])
        pad = pc.utf8_rpad if name in _LEFT_ALIGNED else pc.utf8_lpad
        columns.append(pad(texts, pc.max(pc.utf8_length(texts)).as_py()))
    for lines in pc.binary_join_element_wise(*columns, "  ").chunks:
        yield from lines.to_pylist()
