"""Why a file is not a whole video, in words for the user. FFmpeg is silent on most of these."""

from crowdseg_dist.video.index import MAX_FRAME_PIXELS

HEAD_BYTES = 1024
CUT_SHORT = "the file is cut short"
UNDECODABLE = "some frames are damaged and cannot be decoded"

_PLAYLISTS = (b"ffconcat", b"#extm3u", b"[playlist]", b"<mpd", b"<asx", b"<smil", b"v=0\r\n")
_MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"free", b"skip", b"wide")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def is_mp4(head: bytes) -> bool:
    return head[4:8] in _MP4_BOXES


def why_unreadable(head: bytes) -> str:
    """The cause, for a file that FFmpeg could not open."""
    if is_mp4(head):
        return "the MP4 has no usable index: it was cut short or never finished"
    if any(mark in head.lower() for mark in _PLAYLISTS):
        return "it is a playlist, not a video"
    return "it is not a video in a supported format"


def why_too_large(width: int, height: int) -> str | None:
    if width * height <= MAX_FRAME_PIXELS:
        return None
    return (
        f"its frames are {width}x{height}, and the limit is {MAX_FRAME_PIXELS:,} pixels "
        "(8192x4352); scale it down"
    )


def is_cut_short(container: str, head: bytes, size: int) -> bool:
    """Whether the container's own framing calls for more bytes than the file has."""
    if container == "mpegts":
        return not any(_fills_packets(head, size, length) for length in (188, 192, 204))
    if container == "avi":
        declared = int.from_bytes(head[4:8], "little")
        return declared != 0xFFFFFFFF and declared + 8 > size
    if container == "matroska" and (start := head.find(_MATROSKA_SEGMENT) + 4) >= 4:
        digits = 9 - head[start].bit_length()
        unknown = (1 << 7 * digits) - 1  # as a live recording leaves it
        declared = int.from_bytes(head[start : start + digits]) & unknown
        return declared != unknown and start + digits + declared > size
    return False


def _fills_packets(head: bytes, size: int, length: int) -> bool:
    """Whether whole transport packets of this length lie between some early byte and the end."""
    sync = size % length + (4 if length == 192 else 0)  # Blu-ray puts a time before each
    return set(head[sync::length]) == {0x47}
