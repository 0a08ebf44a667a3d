"""The columns of a table of counts."""

import pyarrow as pa

FORMAT_VERSION = 1
FORMAT_KEY = b"crowdseg.counts.format"


def counts_schema(timezone: str = "UTC") -> pa.Schema:
    return pa.schema(
        [
            ("camera", pa.string()),
            ("kind", pa.string()),  # view, zone or line
            ("name", pa.string()),
            ("start", pa.timestamp("us", tz=timezone)),
            ("offset_s", pa.float64()),  # instead of `start`, for a video without a clock
            ("length_s", pa.float64()),
            ("observed_s", pa.float64()),
            ("status", pa.string()),
            ("mean_count", pa.float64()),
            ("peak_count", pa.int64()),
            ("crossings_in", pa.int64()),
            ("crossings_out", pa.int64()),
            ("visits", pa.int64()),
            ("mean_dwell_s", pa.float64()),
            ("video", pa.string()),
            ("video_offset_s", pa.float64()),
        ],
        metadata={FORMAT_KEY: str(FORMAT_VERSION)},
    )
