"""The columns of the frames table."""

import pyarrow as pa

FORMAT_VERSION = 1

PERSON = pa.struct(
    [
        ("left", pa.float32()),
        ("top", pa.float32()),
        ("width", pa.float32()),
        ("height", pa.float32()),
        ("score", pa.float32()),
        ("track_id", pa.int64()),
    ]
)

FRAMES = pa.schema(
    [
        ("camera", pa.string()),
        ("video", pa.string()),
        ("frame", pa.int64()),
        ("offset_s", pa.float64()),
        ("time", pa.timestamp("us", tz="UTC")),
        ("duration_s", pa.float64()),
        ("status", pa.string()),
        ("count", pa.int32()),
        ("people", pa.list_(PERSON)),
        ("frame_width", pa.int32()),
        ("frame_height", pa.int32()),
        ("model_id", pa.string()),
    ]
)
