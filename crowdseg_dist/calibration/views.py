"""Which model each stretch of a camera's footage needs."""

from collections.abc import Sequence

from crowdseg_dist.calibration.dated import DatedModel
from crowdseg_dist.calibration.footage import calibrate
from crowdseg_dist.method.frames import Span
from crowdseg_dist.method.options import Options
from crowdseg_dist.video.timeline import Timeline


def update_models(
    timeline: Timeline, span: Span, known: Sequence[DatedModel], options: Options
) -> list[DatedModel]:
    """The entries to append to a camera's list, so that it has a model for the whole span."""
    if known and not known[-1].model.provisional:
        return []
    model = calibrate(timeline, span, options)
    if known and model.provisional:
        return []
    return [DatedModel(known[-1].from_us if known else span.start_us, model)]
