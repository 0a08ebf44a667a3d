"""Which keys are taken for videos. Only the content decides how one is decoded."""

VIDEO_EXTENSIONS = frozenset({
    "264", "265", "3g2", "3gp", "asf", "av1", "avi", "dav", "divx", "f4v", "flv", "fmp4", "h264",
    "h265", "hevc", "ivf", "m2t", "m2ts", "m2v", "m4v", "mjpeg", "mjpg", "mkv", "mov", "mp4",
    "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "ps", "qt", "ts", "vob", "webm", "wmv", "y4m",
})  # fmt: skip


def extension(key: str) -> str:
    """In lower case, without the dot; empty if there is none."""
    _, dot, ending = key.rpartition(".")
    return ending.lower() if dot and "/" not in ending else ""


def is_hidden(key: str) -> bool:
    """Unfinished uploads, macOS's "._" companions, waste bins and a NAS's own previews."""
    path = f"/{key}"
    return "/." in path or "/@eaDir/" in path or "/#recycle/" in path or "/__MACOSX/" in path


def is_video(key: str) -> bool:
    return extension(key) in VIDEO_EXTENSIONS and not is_hidden(key)
