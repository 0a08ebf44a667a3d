"""pydantic's errors as one line in users' words."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from crowdseg_dist.errors import UsageError
from crowdseg_dist.spelling import suggestion


@contextmanager
def as_value_error() -> Iterator[None]:
    """Let pydantic add the name of the setting to a UsageError."""
    try:
        yield
    except UsageError as error:
        raise ValueError(str(error)) from None


def describe(error: ValidationError, sections: Mapping[int, type[BaseModel]]) -> str:
    """The problem to fix first. `sections` gives the model whose keys lie at each depth."""
    # A newer format explains unknown settings, and a misspelt one explains a missing one.
    problem = min(
        error.errors(),
        key=lambda item: (item["loc"] != ("version",), item["type"] != "extra_forbidden"),
    )
    path, kind = problem["loc"], problem["type"]
    where = _dotted(path)
    if kind == "extra_forbidden":
        name = str(path[-1])
        if len(path) > 1 and name in sections[0].model_fields:
            return f"{where} is a setting of the whole job: move it above the first [section]"
        if len(path) == 1 and name in sections[2].model_fields:
            return f"{name} is a setting of one camera: put it under [cameras.NAME]"
        section = sections.get(len(path) - 1)
        advice = f": {suggestion(name, section.model_fields)}" if section else ""
        return f"{where} is not a setting{advice}"
    if kind == "missing" and len(path) == 1:
        return f"no {where} was given: name SOURCE and OUTPUT, or set them in a job file"
    if kind == "value_error":
        return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
    if kind == "missing":
        return f"{where} is missing"
    expected = problem["msg"].removeprefix("Input ").replace(" after validation", "")
    if kind in ("model_type", "dict_type"):
        expected = "should be a [section]"
    expected = re.sub(r", unable to .*|, got a .*", "", expected).replace("tuple", "list")
    expected = re.sub(r"^(Tuple|String|Dictionary) ", "", expected)
    return f"{where or 'the settings'} {expected} (got {problem['input']!r:.80})"


def _dotted(path: Sequence[str | int]) -> str:
    """A setting's place as TOML would write it, with items of lists counted from 1."""
    text = ""
    for part in path:
        if isinstance(part, int):
            text += f"[{part + 1}]"
        elif part != "points":  # job files hold bare lists of corners
            bare = re.fullmatch(r"[\w-]+", part, re.ASCII)
            text += f".{part if bare else json.dumps(part, ensure_ascii=False)}"
    return text.removeprefix(".")
