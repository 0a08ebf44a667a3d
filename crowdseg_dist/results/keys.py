"""Where things lie in the output. Hours are numbered from the start of camera time."""

import hashlib
import re
import string
import unicodedata
from datetime import date, timedelta

FRAMES_PREFIX = "frames/"
HOURS_A_DAY = 24
TRACKS_AN_HOUR = 10**9  # track_id = hour * TRACKS_AN_HOUR + the track's number in that hour

_FIRST_DAY = date(1970, 1, 1)
_READABLE_LETTERS = 40
_HASH_LETTERS = 10
_HOUR_KEY = re.compile(r"frames/cam=([^/]+)/date=(\d{4}-\d\d-\d\d)/([01]\d|2[0-3])\.parquet")


def camera_key(camera: str) -> str:
    """A readable folder name that differs for each camera, even where letter case is ignored.

    It ends in letters, so that no reader takes it for a number, a date or a null.
    """
    plain = unicodedata.normalize("NFKD", camera).encode("ascii", "ignore").decode()
    words = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    digest = hashlib.sha256(camera.encode(errors="surrogatepass")).digest()
    letters = "".join(string.ascii_lowercase[byte % 26] for byte in digest[:_HASH_LETTERS])
    return f"{words[-_READABLE_LETTERS:].strip('-') or 'camera'}-{letters}"


def camera_prefix(camera: str) -> str:
    return f"{FRAMES_PREFIX}cam={camera_key(camera)}/"


def day_prefix(camera: str, day: int) -> str:
    """The folder of a UTC day. A video without a clock begins on day 0, 1970-01-01."""
    return f"{camera_prefix(camera)}date={_FIRST_DAY + timedelta(days=day)}/"


def hour_key(camera: str, hour: int) -> str:
    """The file for `hour`, which is camera time in microseconds divided by HOUR_US."""
    day, hour_of_day = divmod(hour, HOURS_A_DAY)
    return f"{day_prefix(camera, day)}{hour_of_day:02d}.parquet"


def parse_hour_key(key: str) -> tuple[str, int] | None:
    """The camera's key and the hour of a file of the table, or None for any other key."""
    match = _HOUR_KEY.fullmatch(key)
    if match is None:
        return None
    day = (date.fromisoformat(match[2]) - _FIRST_DAY).days
    return match[1], day * HOURS_A_DAY + int(match[3])
