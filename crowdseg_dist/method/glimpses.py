"""Which frames are looked at, shrunk to the scale of analysis."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from crowdseg_dist.method.frames import CONTEXT_FRAMES, SECOND_US, Frame, Pixels, Span
from crowdseg_dist.method.views import Planes, resized

_ROUNDING_US = 1000  # some containers keep times to the millisecond


@dataclass(frozen=True)
class Glimpse:
    time_us: int
    after_gap: bool
    width: int  # of the source frame
    height: int
    image: Planes | None = None  # None if the frame is not looked at
    before: Pixels | None = None  # the luma of the previous look


def glimpses(
    frames: Iterable[Frame], span: Span, shape: tuple[int, int], rate: Fraction
) -> Iterator[Glimpse]:
    """The frames in a span, with a picture for the first in each fixed slot of camera time.

    A look is compared with the one before only if that lies inside the context, short of its
    first frame, which no clip can tell to be first in its slot. So clips do not show.
    """
    slot, age = None, 0
    earlier: Frame | Pixels | None = None
    for frame in frames:
        time_us = frame.time_us
        if time_us >= span.stop_us:
            continue
        own_slot = slot_of(time_us, rate)
        age += 1
        if frame.after_gap or age >= CONTEXT_FRAMES:
            earlier = None
        image = before = None
        if own_slot != slot or frame.after_gap:
            if time_us >= span.start_us:
                image = Planes.from_frame(frame, *shape)
                before = image.luma if earlier is None else _luma(earlier, shape)
            slot, age, earlier = own_slot, 0, frame if image is None else image.luma
        if time_us >= span.start_us:
            yield Glimpse(time_us, frame.after_gap, frame.width, frame.height, image, before)


def slot_of(time_us: int, rate: Fraction) -> int:
    return (time_us + _ROUNDING_US) * rate.numerator // (SECOND_US * rate.denominator)


def _luma(earlier: Frame | Pixels, shape: tuple[int, int]) -> Pixels:
    return resized(earlier.planes()[0], *shape) if hasattr(earlier, "planes") else earlier
