"""Pictures from the footage behind the results. Nothing calls this unless the user asks."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from crowdseg_dist.errors import BadVideoError, CrowdsegError, UsageError
from crowdseg_dist.method.frames import SECOND_US, Pixels
from crowdseg_dist.method.options import Polygon
from crowdseg_dist.results.selection import CameraFiles
from crowdseg_dist.storage import Location, Store, open_source
from crowdseg_dist.video.single import open_video

_MASKED_GREY = (128, 128, 128)
_JPEG_QUALITY = 90


def footage_store(camera: CameraFiles, source: Location | None) -> Store:
    """Where a camera's videos are: `source` if given, or else where its run found them."""
    if source is None:
        if camera.record is None:
            raise UsageError(f"the results do not say where {camera.name!r} is: give its source")
        source = camera.record.origin.source
    return open_source(source)[0]


def pictures_at(store: Store, video: str, offsets_s: Sequence[float]) -> Iterator[Pixels]:
    """The frames at some rising offsets of a video, in BGR."""
    offsets_us = [round(offset_s * SECOND_US) for offset_s in offsets_s]
    frames = open_video(store.locate(video)).frames_at(offsets_us)
    for offset_us in offsets_us:
        frame = next(frames, None)
        if frame is None or frame.time_us != offset_us:
            raise BadVideoError(
                f"{store.locate(video)} has no frame at {offset_us / SECOND_US:.3f} s: "
                "it has changed since it was counted"
            )
        yield frame.bgr()


def jpeg(picture: Pixels, *, mask: Sequence[Polygon] = (), width: int | None = None) -> bytes:
    """A picture with its masked areas greyed out, and no wider than `width`."""
    rows, columns = picture.shape[:2]
    for polygon in mask:
        corners = np.rint(np.array(polygon) * (columns, rows)).astype(np.int32)
        cv2.fillPoly(picture, [corners], _MASKED_GREY)
    scale = min(1, (width or columns) / columns)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    is_encoded, data = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    if not is_encoded:
        raise CrowdsegError(f"cannot encode a picture of {columns} x {rows} pixels")
    return data.tobytes()
