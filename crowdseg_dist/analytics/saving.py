"""A table of counts as a Parquet, CSV or JSON file."""

import json
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from crowdseg_dist.errors import UsageError
from crowdseg_dist.sheets import as_text_cell
from crowdseg_dist.storage import Location, write_file


def save_counts(table: pa.Table, out: Location) -> None:
    """Write a .parquet, .csv or .json file, here or on S3, whole or not at all."""
    write_file(out, encoder_for(out)(table))


def encoder_for(out: Location) -> Callable[[pa.Table], bytes]:
    encoders = {".parquet": parquet_bytes, ".csv": csv_bytes, ".json": json_bytes}
    suffix = PurePath(os.fspath(out)).suffix.lower()
    if suffix not in encoders:
        raise UsageError(f"{out} must end in one of {', '.join(encoders)}")
    return encoders[suffix]


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def csv_bytes(table: pa.Table) -> bytes:
    for name in ("camera", "name", "video"):
        table = with_text(table, name, as_text_cell)
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(with_text(table, "start", datetime.isoformat), sink)
    return bytes(sink.getvalue())


def json_bytes(table: pa.Table) -> bytes:
    batches = with_text(table, "start", datetime.isoformat).to_batches(10_000)
    parts = (json.dumps(batch.to_pylist())[1:-1].encode() for batch in batches if len(batch))
    return b"[" + b", ".join(parts) + b"]\n"


def with_text(table: pa.Table, column: str, as_text: Callable[[Any], str]) -> pa.Table:
    """The table with a column turned into text, once for each distinct value. Nulls stay."""
    distinct = pc.unique(table[column]).drop_null()
    texts = pa.array(map(as_text, distinct.to_pylist()), pa.string())
    values = texts.take(pc.index_in(table[column], distinct))
    return table.set_column(table.schema.get_field_index(column), column, values)
