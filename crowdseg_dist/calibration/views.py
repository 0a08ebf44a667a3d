"""Which model each stretch of a camera's footage needs: a camera may be turned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdseg_dist.calibration.dated import DatedModel, entry_spans
from crowdseg_dist.calibration.footage import gather_evidence
from crowdseg_dist.calibration.signature import same_view, signature
from crowdseg_dist.method.frames import SECOND_US, Floats, Integers, Span
from crowdseg_dist.method.health import Status, exposure_status, thumbnail
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.thinning import evenly
from crowdseg_dist.video.timeline import Timeline

PROBE_S, LEAST_PROBES = 300, 16
LASTING_PROBES = 3  # a new view must hold this long, unlike a passing lorry
MOST_CALIBRATIONS = 4  # in one call; a camera on patrol is not a fixed one
_EVER = Span(-(2**62), 2**62)


@dataclass(frozen=True)
class _Stretch:
    span: Span
    view: Floats


def update_models(
    timeline: Timeline, span: Span, known: Sequence[DatedModel], options: Options
) -> list[DatedModel]:
    """The entries to append to a camera's list, so that each view in the span has its model."""
    entries, calibrations = list(known), 0
    for stretch in _stretches(timeline, span):
        suited = [entry for entry in entries if same_view(entry.model.view, stretch.view)]
        current = _in_force(entries, stretch.span.start_us)
        current = current if current in suited else None
        model = suited[-1].model if suited else None
        model = current.model if current else model
        if (model is None or model.provisional) and calibrations < MOST_CALIBRATIONS:
            model, calibrations = _improve(model, timeline, stretch, options), calibrations + 1
        if model is None or (current and model is current.model):
            continue
        from_us = current.from_us if current else stretch.span.start_us
        entries += [DatedModel(from_us, model), *_later(entries, from_us)]
    return entries[len(known) :]


def _in_force(entries: Sequence[DatedModel], time_us: int) -> DatedModel | None:
    if not entries:
        return None
    starts = [entry.from_us for entry in entries]
    return entries[entry_spans(starts, Span(time_us, time_us + 1))[0][1]]


def _later(entries: Sequence[DatedModel], time_us: int) -> list[DatedModel]:
    """The entries that a new one at this time would hide, unless they are appended again."""
    parts = entry_spans([entry.from_us for entry in entries], _EVER) if entries else []
    return [entries[index] for _, index in parts if entries[index].from_us > time_us]


def _improve(old: Model | None, timeline: Timeline, stretch: _Stretch, options: Options) -> Model:
    """A new model if the footage has clearly more to teach than the old one was taught."""
    evidence = gather_evidence(timeline, stretch.span, options)
    new = evidence.model
    if old and new.provisional and new.evidence <= 2 * old.evidence:
        newly_unfit = new.source == "unfit" and old.source == "builtin"
        if not newly_unfit:
            return old
    return replace(evidence.learn(), view=stretch.view)


def _stretches(timeline: Timeline, span: Span) -> list[_Stretch]:
    """The span, cut where the view changes for good."""
    keyframes = timeline.keyframe_times(span)
    filmed_s = sum(part.duration_s for part in timeline.coverage(span))
    probes = _signatures(timeline, evenly(keyframes, max(LEAST_PROBES, int(filmed_s / PROBE_S))))
    runs: list[list[int]] = []
    for time_us, view in probes.items():
        if runs and same_view(probes[runs[-1][-1]], view):
            runs[-1].append(time_us)
        else:
            runs.append([time_us])
    lasting = [run for run in runs if len(run) >= LASTING_PROBES] or [list(probes)]

    stretches: list[_Stretch] = []
    last_us = span.start_us
    for run in lasting:
        alike = [probes[time] for time in run] or [np.zeros((0, 2), np.float32)]
        view = np.median(alike, axis=0).astype(np.float32)
        if not stretches:
            stretches.append(_Stretch(span, view))
        elif not same_view(stretches[-1].view, view):
            between = keyframes[(keyframes > last_us) & (keyframes <= run[0])]
            turn_us = _first_showing(timeline, between, view) // SECOND_US * SECOND_US
            before = stretches.pop()
            if turn_us > before.span.start_us:
                stretches.append(_Stretch(Span(before.span.start_us, turn_us), before.view))
            stretches.append(_Stretch(Span(turn_us, span.stop_us), view))
        last_us = max(run, default=last_us)
    return stretches


def _signatures(timeline: Timeline, times: Integers) -> dict[int, Floats]:
    smalls = ((frame.time_us, thumbnail(frame.planes()[0])) for frame in timeline.keyframes(times))
    return {time: signature(small) for time, small in smalls if exposure_status(small) == Status.OK}


def _first_showing(timeline: Timeline, times: Integers, view: Floats) -> int:
    """Bisect for the first of these keyframes to show a view that the last one shows."""
    low, high = 0, len(times) - 1
    while low < high:
        middle = (low + high) // 2
        seen = _signatures(timeline, times[middle : middle + 1]).values()
        if any(same_view(view, other) for other in seen):
            high = middle
        else:
            low = middle + 1
    return int(times[low])
