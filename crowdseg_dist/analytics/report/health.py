"""How much of the period a camera counted, and what kept it from the rest."""

import base64
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.analytics.reasons import FAILED, NO_FOOTAGE, PURGED
from crowdseg_dist.method.frames import Integers

COLOURS = {"counted": "#5b9bd0", "unusable footage": "#e8a33d", "no frames": "#d5d9df"}
_STRIP_PIXELS = 240
_WORTH_A_MENTION_S = 1.0


@dataclass(frozen=True)
class Health:
    coverage: float
    mean: float | None
    peak: int | None
    lost_s: dict[str, float]  # by reason, the longest first
    strip: str  # a picture of the coverage over time, as a data URI


def health(view: pa.Table, troubles: pa.Table, edges_us: Integers) -> Health:
    observed_s, length_s = view["observed_s"].to_numpy(), view["length_s"].to_numpy()
    unusable_s = np.bincount(troubles["bin"], troubles["seconds"], minlength=len(view))
    by_status = troubles.group_by("status").aggregate([("seconds", "sum")]).to_pydict()
    lost_s = dict(zip(by_status["status"], by_status["seconds_sum"], strict=True))
    for reason in (FAILED, PURGED):
        lost_s[reason] = length_s[pc.equal(view["status"], reason).to_numpy()].sum()
    lost_s[NO_FOOTAGE] = length_s.sum() - observed_s.sum() - sum(lost_s.values())
    person_s = float((view["mean_count"].fill_null(0).to_numpy() * observed_s).sum())
    return Health(
        coverage=min(observed_s.sum() / length_s.sum(), 1),
        mean=person_s / observed_s.sum() if observed_s.any() else None,
        peak=pc.max(view["peak_count"]).as_py(),
        lost_s={why: s for why, s in Counter(lost_s).most_common() if s >= _WORTH_A_MENTION_S},
        strip=_strip(np.array([observed_s, unusable_s, length_s]), edges_us),
    )


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _strip(seconds: np.ndarray, edges_us: Integers) -> str:
    pixels_us = np.linspace(edges_us[0], edges_us[-1], _STRIP_PIXELS + 1)
    observed, unusable, length = (
        np.diff(np.interp(pixels_us, edges_us, np.append(0, row.cumsum()))) for row in seconds
    )
    shares = np.array([observed, unusable, length - observed - unusable]) / length.clip(1e-9)
    palette = np.array([list(bytes.fromhex(colour[1:]))[::-1] for colour in COLOURS.values()])
    row = (shares.clip(0, 1).T @ palette).clip(0, 255).astype(np.uint8)
    return data_uri("image/png", cv2.imencode(".png", row[None])[1].tobytes())
