"""Templates such as '{camera}/%Y-%m-%d_%H-%M-%S.mp4', as regular expressions."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta, timezone

from crowdseg_dist.archive.file_kinds import VIDEO_EXTENSIONS
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import MONTHS, YEARS, utc_offset
from crowdseg_dist.spelling import suggestion

MAX_TEMPLATE_LENGTH = 500
_MOST_FREE_PARTS = 3  # in one name; matching takes time that grows as this power of its length
_TOKEN = re.compile(r"%.?|\{[^{}/]*\}|\*+|[^%{*]+|\{", re.DOTALL)
_FIELDS = {  # token: the name of its group, and what it matches
    "{camera}": ("camera", "[^/]+"),
    "{dst}": ("dst", "(?:DST)?"),
    "{stream}": ("stream", "[MS]"),
    "%Y": ("Y", "[0-9]{4}"),
    "%y": ("y", "[0-9]{2}"),
    "%m": ("m", "[0-9]{2}"),
    "%b": ("b", f"(?i:{'|'.join(MONTHS)})"),
    "%d": ("d", "[0-9]{2}"),
    "%j": ("j", "[0-9]{3}"),
    "%H": ("H", "[0-9]{2}"),
    "%I": ("I", "0?[1-9]|1[0-2]"),
    "%p": ("p", "[AaPp][Mm]"),
    "%M": ("M", "[0-5][0-9]"),
    "%S": ("S", "[0-5][0-9]|60"),
    "%f": ("f", "[0-9]{1,9}"),
    "%s": ("s", "[0-9]{10}"),
    "%z": ("z", "Z|[+-][0-9]{2}(?:[-:]?[0-9]{2})?"),
}
_UNNAMED = {"{ext}": f"(?i:{'|'.join(sorted(VIDEO_EXTENSIONS))})", "{end}": "", "%%": "%"}
_SHORTHANDS = {"%F": ["%Y", "-", "%m", "-", "%d"], "%T": ["%H", ":", "%M", ":", "%S"]}


def tokenise(template: str) -> list[list[str]]:
    """The tokens of each folder name and of the file name. Raises UsageError."""
    if len(template) > MAX_TEMPLATE_LENGTH:
        raise UsageError(f"a layout may be {MAX_TEMPLATE_LENGTH} characters long at most")
    template = template.removeprefix("./").strip("/")
    if template.endswith(".*"):
        template = template.removesuffix(".*")
    if not re.search(r"\.(\w+|\{ext\})$", template):
        template += ".{ext}"  # so that a wildcard never takes in the thumbnails
    names = [
        [part for token in _TOKEN.findall(name) for part in _SHORTHANDS.get(token, [token])]
        for name in template.split("/")
    ]
    known = [*_FIELDS, *_UNNAMED]
    for tokens in names:
        for token in tokens:
            if token[0] in "%{" and token not in known:
                choices = [choice for choice in known if choice[0] == token[0]]
                raise UsageError(f"a layout cannot hold {token!r}: {suggestion(token, choices)}")
        if sum(map(_is_free, tokens)) > _MOST_FREE_PARTS:
            raise UsageError(f"a name in a layout may hold {_MOST_FREE_PARTS} wildcards at most")
    _require_a_time(template, {token for tokens in names for token in tokens})
    return names


def compile_names(names: Sequence[Sequence[str]]) -> re.Pattern[str]:
    """A pattern with a group for each field. A repeated field is read from its last place,
    but the parts of a camera's name are all kept, as camera0, camera1 and so on."""
    tokens = [token for name in names for token in (*name, "/")][:-1]
    pattern = ""
    for at, token in enumerate(tokens):
        if token in _FIELDS:
            group, matches = _FIELDS[token]
            if group == "camera":
                group += str(tokens[:at].count(token))
            elif token in tokens[at + 1 :]:
                group = ""
            pattern += f"(?P<{group}>{matches})" if group else f"(?:{matches})"
        elif token[0] == "*":
            pattern += "[^/]*"
        elif at == len(tokens) - 1 and (ending := re.fullmatch(r"(.*)(\.\w+)", token)):
            pattern += f"{re.escape(ending[1])}(?i:{re.escape(ending[2])})"
        else:
            pattern += _UNNAMED.get(token, re.escape(token))
    return re.compile(pattern)


def shown_time(fields: Mapping[str, str]) -> datetime:
    """The start of the period that the fields name, to the second. Raises ValueError."""
    if "s" in fields:
        return datetime.fromtimestamp(int(fields["s"]), UTC)
    year = int(fields["Y"]) if "Y" in fields else 2000 + int(fields["y"])
    if year not in YEARS:
        raise ValueError(year)
    if "j" in fields:
        day = datetime(year, 1, 1) + timedelta(days=int(fields["j"]) - 1)
        if day.year != year:
            raise ValueError(day)
    else:
        month = MONTHS.index(fields["b"].lower()) + 1 if "b" in fields else int(fields.get("m", 1))
        day = datetime(year, month, int(fields.get("d", 1)))
    hour = int(fields.get("H", 0))
    if "I" in fields and "p" in fields:
        hour = int(fields["I"]) % 12 + (12 if fields["p"].upper() == "PM" else 0)
    zone = None
    if offset := fields.get("z"):
        zone = UTC if offset == "Z" else timezone(utc_offset(offset[:3], offset[3:].lstrip("-:")))
    rest = timedelta(minutes=int(fields.get("M", 0)), seconds=int(fields.get("S", 0)))
    return day.replace(hour=hour, tzinfo=zone) + rest


def _is_free(token: str) -> bool:
    return token == "{camera}" or token[0] == "*"


def _require_a_time(template: str, tokens: set[str]) -> None:
    """Videos that seemed to start together would be taken for copies, and all but one dropped."""
    if "%s" in tokens:
        return
    needs = {
        "year (%Y)": bool(tokens & {"%Y", "%y"}),
        "month (%m)": bool(tokens & {"%m", "%b", "%j"}),
        "day (%d)": bool(tokens & {"%d", "%j"}),
        "hour (%H)": "%H" in tokens or {"%I", "%p"} <= tokens,
        "minute (%M)": "%M" in tokens
        or not any(token[0] == "*" or token == "%S" for token in tokens),
    }
    for part, present in needs.items():
        if not present:
            raise UsageError(
                f"the layout {template!r} has no {part}; where names lack the time, use --manifest"
            )
