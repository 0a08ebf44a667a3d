"""A camera's models, each valid from some time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from crowdseg_dist.method.frames import Span

if TYPE_CHECKING:
    from crowdseg_dist.method.model import Model


@dataclass(frozen=True)
class DatedModel:
    from_us: int
    model: "Model"


def entry_spans(starts_us: Sequence[int], span: Span) -> list[tuple[Span, int]]:
    """The span cut by which entry of an append-only list holds: the last that has begun.

    Before any has begun, the earliest holds.
    """
    earliest = min(starts_us)
    edges = sorted({span.start_us, span.stop_us, *(time for time in starts_us if time in span)})
    parts: list[tuple[Span, int]] = []
    for start_us, stop_us in pairwise(edges):
        entry = max(i for i, time in enumerate(starts_us) if time <= max(start_us, earliest))
        if parts and parts[-1][1] == entry:
            start_us = parts.pop()[0].start_us
        parts.append((Span(start_us, stop_us), entry))
    return parts


def model_spans(known: Sequence[DatedModel], span: Span) -> list[tuple[Span, "Model"]]:
    parts = entry_spans([dated.from_us for dated in known], span)
    return [(part, known[entry].model) for part, entry in parts]
