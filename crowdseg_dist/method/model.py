"""All that is known about one camera's people, and the file that holds it."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.network import CONVOLUTIONS, Weights
from crowdseg_dist.method.paper.codebook import Codebook
from crowdseg_dist.method.size import PersonSize

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 32 * 2**20  # packed or unpacked; a model takes under one megabyte

Source = Literal["labels", "footage", "builtin", "unfit"]


class _Version(BaseModel):
    format_version: int


class _Header(_Version, allow_inf_nan=False):
    source: Source
    note: str
    evidence: int
    size: PersonSize
    pace: int = Field(default=1, ge=1, le=100)


@dataclass(frozen=True, eq=False)
class Model:
    source: Source
    size: PersonSize
    weights: Weights
    codebook: Codebook
    note: str = ""  # for the user: why the camera is not calibrated, or only for now
    evidence: int = 0  # how many sightings of people it was made from
    pace: int = 1  # how many times faster than life the footage runs
    # The direction of the edges in a coarse grid: enough to know the view again, but no picture.
    view: Floats = field(default_factory=lambda: np.zeros((0, 2), np.float32))

    @property
    def provisional(self) -> bool:
        """Whether the camera should be calibrated again when there is more footage."""
        return bool(self.note)

    @cached_property
    def id(self) -> str:
        digest = hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values()))
        return f"{self.source}-{digest.hexdigest()[:12]}"

    def _arrays(self) -> dict[str, np.ndarray]:
        header = _Header(
            format_version=FORMAT_VERSION,
            source=self.source,
            note=self.note,
            evidence=self.evidence,
            size=self.size,
            pace=self.pace,
        )
        return {
            "header": np.frombuffer(header.model_dump_json().encode(), np.uint8),
            "view": self.view,
            "centres": self.codebook.centres,
            "votes": self.codebook.votes,
            **{f"weights_{index}": matrix for index, matrix in enumerate(self.weights)},
        }

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **self._arrays())
        return buffer.getvalue()

    @staticmethod
    def from_bytes(data: bytes, name: str) -> "Model":
        try:
            return _unpack(data, name)
        except ValidationError:
            cause = "its header is wrong"
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError):
            cause = "it is cut short, or another kind of file"
        except (KeyError, ValueError) as error:
            cause = str(error.args[0])
        raise CrowdsegError(
            f"{name} is damaged or not a model: {cause}. Make it again with `crowdseg train`."
        )


def _unpack(data: bytes, name: str) -> Model:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_MODEL_BYTES // 2**20} MB")

        def read(key: str) -> np.ndarray:
            return np.lib.format.read_array(io.BytesIO(archive.read(f"{key}.npy")))

        def matrix(key: str, rows: int | None, columns: int) -> Floats:
            array = read(key)
            fits = array.ndim == 2 and array.shape[1] == columns and rows in (None, len(array))
            if not fits or array.dtype != np.float32 or not np.isfinite(array).all():
                raise ValueError(f"its array {key} has the wrong shape or values")
            return array

        text = read("header").tobytes()
        if (version := _Version.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise CrowdsegError(
                f"{name} is a model of format {version}, and this crowdseg reads up to "
                f"{FORMAT_VERSION}. Upgrade crowdseg."
            )
        header, centres = _Header.model_validate_json(text), matrix("centres", None, 36)
        return Model(
            source=header.source,
            size=header.size,
            weights=tuple(matrix(f"weights_{i}", *c.shape) for i, c in enumerate(CONVOLUTIONS)),
            codebook=Codebook(centres, matrix("votes", len(centres), 9)),
            note=header.note,
            evidence=header.evidence,
            pace=header.pace,
            view=matrix("view", None, 2),
        )
