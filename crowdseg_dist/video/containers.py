"""Opening a file with FFmpeg, safely, and demuxing it."""

from collections.abc import Iterator
from typing import Any, BinaryIO, TypeAlias, cast

import av
from av.container import Flags, InputContainer
from av.stream import Discard

from crowdseg_dist.pulse import beat
from crowdseg_dist.video.fetching import RangedFile
from crowdseg_dist.video.index import MAX_FRAME_PIXELS

VideoPacket: TypeAlias = "av.Packet[Any]"

RAW_STREAMS = ("h264", "hevc", "m4v", "mjpeg", "mpegvideo")
BYTE_STREAMS = ("mpegts", "mpeg", *RAW_STREAMS)  # these can be entered at any byte
_FORMATS = ("mov", "matroska", "avi", "flv", "asf", "dhav", "ivf", "ogg", *BYTE_STREAMS)

# Playlists and scripts would have FFmpeg open other files and addresses, so they are not listed.
_SAFETY = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "none"}
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS), "threads": "1"}


def open_container(file: RangedFile, container: str | None, **options: str) -> InputContainer:
    """Open a file as the given format, or as whatever its content shows. Its name plays no part."""
    try:
        opened = av.open(
            cast("BinaryIO", file),
            mode="r",
            format=container,
            container_options={**_SAFETY, "skip_estimate_duration_from_pts": "1"},
            options={**DECODER_OPTIONS, **options},
            metadata_errors="replace",
        )
    finally:
        file.raise_failure()
    opened.flags &= ~cast("int", Flags.gen_pts.value)  # guessed timestamps would pass for real ones
    return opened


def demux(container: InputContainer, stream: int, file: RangedFile) -> Iterator[VideoPacket]:
    """One stream's packets from the current position. Raises FFmpegError where the file breaks."""
    for other in container.streams:
        if other.index != stream:
            other.discard = Discard.all
    try:
        for packet in container.demux(container.streams[stream]):
            file.raise_failure()
            beat()
            if packet.size:
                yield packet
    except IndexError:  # PyAV's, at the end of a file in which a new stream appeared
        return
    finally:
        file.raise_failure()
