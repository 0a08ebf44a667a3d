"""What can be set, and what each setting allows."""

import os
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    field_validator,
    model_validator,
)

from crowdseg_dist.errors import UsageError
from crowdseg_dist.intervals import CountsSettings
from crowdseg_dist.method.options import Method, Options
from crowdseg_dist.moments import Window, parse_age, parse_moment, time_zone
from crowdseg_dist.regions import MAX_REGIONS, Line, Regions, Zone
from crowdseg_dist.settings.messages import as_value_error, describe
from crowdseg_dist.spelling import suggestion

FORMAT_VERSION = 1
_CENTURY_S = 100 * 366 * 86400  # a recorder that lost its battery starts again from 1970 or 2000


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _moment_as_text(value: Any) -> Any:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, date) else value


def _zone_name(name: str) -> str:
    with as_value_error():
        return time_zone(name).key


Text = Annotated[str, Field(min_length=1)]
PathText = Annotated[Text, BeforeValidator(_path_as_text)]
MomentText = Annotated[str, BeforeValidator(_moment_as_text)]
ZoneName = Annotated[str, AfterValidator(_zone_name)]


class CameraSettings(Regions):
    """A `[cameras.NAME]` section."""

    timezone: ZoneName | None = None  # in place of the job's
    # Added to the times in the names: 90 for a clock that is 90 s slow.
    clock_offset_s: Annotated[float, Field(ge=-_CENTURY_S, le=_CENTURY_S)] = 0.0
    mask: Annotated[tuple[Zone, ...], Field(max_length=MAX_REGIONS)] = ()  # areas to ignore
    model: PathText | None = None  # in place of the job's

    @field_validator("mask", mode="before")
    @classmethod
    def _allow_one_bare_polygon(cls, mask: Any) -> Any:
        match mask:
            case [[int() | float(), *_], *_]:
                return [mask]
        return mask


class Settings(BaseModel):
    """All that a job file can hold. A wrong value raises UsageError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    version: int = FORMAT_VERSION
    source: PathText | None = None
    output: PathText | None = None

    layout: Text | None = None  # a preset, a template or "none"
    manifest: PathText | None = None
    camera_name: Text | None = None  # where the keys name no camera
    timezone: ZoneName | None = None  # of the times in the names, and of `since` and `until`

    since: MomentText | None = None
    until: MomentText | None = None  # not included
    catch_up: bool = False  # move `since` back to the last complete run
    full_listing_every: MomentText | None = None  # how often to look for uploads before `since`
    retry_failed: bool = False  # try the videos that failed before
    redo: bool = False  # count again the hours that were counted with other settings

    method: Method = "extended"
    model: PathText | None = None
    fps: Annotated[float, Field(ge=0.001, le=1000)] | None = None

    clip_seconds: Annotated[int, Field(ge=1, le=10**9)] | None = None
    workers: Annotated[int, Field(ge=1, le=100_000)] | None = None
    ray_address: Text | None = None

    counts: CountsSettings | None = None  # keep OUTPUT/counts/ up to date
    cameras: dict[Text, CameraSettings] = {}

    def camera(self, name: str) -> CameraSettings:
        """A camera's section, or the defaults if it has none."""
        return self.cameras.get(name, _DEFAULT_CAMERA)

    def options_for(self, camera: str) -> Options:
        return Options(self.method, tuple(area.points for area in self.camera(camera).mask))

    def model_for(self, camera: str) -> str | None:
        """The model file that the user gave for a camera, if any."""
        return self.camera(camera).model or self.model

    def timezone_for(self, camera: str) -> str | None:
        return self.camera(camera).timezone or self.timezone

    def window(self, now: datetime | None = None) -> Window:
        """`since` and `until`, widened to whole hours."""
        return Window.covering(*self._bounds(now))

    @property
    def full_listing_period(self) -> timedelta | None:
        return None if self.full_listing_every is None else parse_age(self.full_listing_every)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return self.model_validate({**dict(self), **changes})

    def _bounds(self, now: datetime | None) -> tuple[datetime | None, datetime | None]:
        now = now or datetime.now(UTC)
        since, until = (
            None if bound is None else parse_moment(bound, self.timezone, now=now)
            for bound in (self.since, self.until)
        )
        return since, until

    @field_validator("method", mode="before")
    @classmethod
    def _known_method(cls, method: Any) -> str:
        name = str(method).strip().lower()
        if name not in get_args(Method):
            raise ValueError(f"{method!r} is not a method: {suggestion(name, get_args(Method))}")
        return name

    @field_validator("full_listing_every")
    @classmethod
    def _is_an_age(cls, period: str | None) -> str | None:
        if period is not None and parse_age(period) is None:
            raise ValueError(f"{period!r} is not a length of time such as 7d or 12h")
        return period

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if not 1 <= version <= FORMAT_VERSION:
            raise ValueError(
                f"this release reads job files up to version {FORMAT_VERSION}, not {version}: "
                "upgrade crowdseg"
            )
        return version

    @model_validator(mode="wrap")
    @classmethod
    def _checked(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            settings = validate(values)
        except ValidationError as error:
            sections: dict[int, type[BaseModel]]
            sections = {0: cls, 1: CountsSettings, 2: CameraSettings, 4: Line}
            raise UsageError(describe(error, sections)) from None
        since, until = settings._bounds(None)
        if since and until and since >= until:
            raise UsageError(
                f"since ({settings.since}) must be before until ({settings.until}), "
                "which is not included"
            )
        if settings.manifest and (settings.layout or "manifest").lower() != "manifest":
            raise UsageError("give a layout or a manifest, not both")
        return settings


class Job(Settings):
    """Settings that can be run: they say where to read and where to write."""

    source: PathText
    output: PathText


_DEFAULT_CAMERA = CameraSettings()
