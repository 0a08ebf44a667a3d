"""The JSON that is stored beside the table and in its footers."""

from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from crowdseg_dist.errors import CrowdsegError


class DamagedResultError(CrowdsegError):
    """A file of the output is not as crowdseg wrote it."""


class _Header(BaseModel):
    format_version: int


class Document(BaseModel):
    """New fields need defaults, so that what is stored opens in every later release."""

    model_config = ConfigDict(frozen=True)
    NEWEST_FORMAT: ClassVar[int] = 1

    format_version: int = 1

    @classmethod
    def parse(cls, data: bytes, name: str) -> Self:
        try:
            if _Header.model_validate_json(data).format_version > cls.NEWEST_FORMAT:
                raise CrowdsegError(f"{name} was written by a newer crowdseg: upgrade this one")
            return cls.model_validate_json(data)
        except ValidationError:
            raise DamagedResultError(f"{name} is damaged: restore it or delete it") from None
