"""Job files."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from crowdseg_dist.errors import UsageError
from crowdseg_dist.settings.models import Job, Settings
from crowdseg_dist.storage import Location, MissingError, is_uri, open_file, read_file

MAX_JOB_BYTES = 10_000_000
_PATH_SETTINGS = ("source", "output", "model", "manifest")


def load_settings(file: Location | None = None, /, **overrides: Any) -> Settings:
    """The settings in a job file (TOML or JSON), if any, under the overrides that are not None.

    Paths in the file are relative to the file.
    """
    return Settings.model_validate(_merged(file, overrides))


def load_job(file: Location | None = None, /, **overrides: Any) -> Job:
    """As `load_settings`, for a job that must have a source and an output."""
    return Job.model_validate(_merged(file, overrides))


def _merged(file: Location | None, overrides: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in overrides.items() if value is not None}
    if file is None:
        return given
    values = _read(file)
    if "layout" in given or "manifest" in given:  # each takes the other's place
        values.pop("layout", None)
        if str(given.get("layout")).lower() != "manifest":
            values.pop("manifest", None)
    return values | given


def _read(file: Location) -> dict[str, Any]:
    is_json = os.fspath(file).lower().endswith(".json")
    try:
        data = read_file(file, max_bytes=MAX_JOB_BYTES, what="job file")
    except MissingError as error:
        raise UsageError(str(error)) from None
    try:
        parse = json.loads if is_json else tomllib.loads
        values: dict[str, Any] = _with_plain_keys(parse(data.decode("utf-8-sig")))
        Settings.model_validate(values)
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    folder = open_file(file)[0]
    for section in (values, *values.get("cameras", {}).values()):
        for name in section.keys() & _PATH_SETTINGS:
            path = section[name]
            if path and not is_uri(path) and not Path(path).expanduser().is_absolute():
                joined = folder.locate(path.removeprefix("./"))
                section[name] = os.path.normpath(joined) if folder.is_local else joined
    return values


def _with_plain_keys(table: Any, *, holds_names: bool = False) -> Any:
    """Accept settings in any letter case and spelt as flags, but keep users' own names."""
    if not isinstance(table, dict):
        return table
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key if holds_names else key.lower().replace("-", "_")
        if name in plain:
            raise UsageError(f"{name} is set twice")
        named = not holds_names and name in ("cameras", "zones", "lines")
        plain[name] = _with_plain_keys(value, holds_names=named)
    return plain
