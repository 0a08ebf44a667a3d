"""A video's frames with what was found in them, as a video or a picture.

In each function, `settings` gives the `camera`'s zones, lines and mask, and the model and method
to count with. Without a model the video calibrates itself.
"""

import math
from pathlib import PurePath

import cv2
import numpy as np

from crowdseg_dist.counting.clips import views
from crowdseg_dist.drawing.marks import draw_grid, draw_people, draw_regions, draw_text
from crowdseg_dist.drawing.sightings import (
    Sighting,
    count_sightings,
    model_at,
    read_sightings,
    sighting_at,
)
from crowdseg_dist.drawing.stages import stages_figure
from crowdseg_dist.errors import BadVideoError, UsageError
from crowdseg_dist.method.frames import SECOND_US, Pixels, Span
from crowdseg_dist.method.paper.segmentation import stages
from crowdseg_dist.overwriting import refuse_overwriting
from crowdseg_dist.settings import CameraSettings, Settings
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location, is_uri, write_file
from crowdseg_dist.video.pictures import VideoFrame
from crowdseg_dist.video.single import open_video
from crowdseg_dist.video.timeline import Timeline
from crowdseg_dist.video.writing import SUFFIXES, write_video

MAX_SECONDS = 3600
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MIN_ROWS, MAX_ROWS = 540, 1080  # frames are scaled into this range, so that the text can be read


def render_video(
    video: Location,
    out: Location,
    *,
    start_s: float = 0,
    seconds: float = 30,
    results: Location | None = None,
    settings: Settings | None = None,
    camera: str | None = None,
) -> None:
    """Write a stretch with boxes and ids: those in a run's `results`, or else counted here."""
    if not 0 < seconds <= MAX_SECONDS:
        raise UsageError(f"--seconds must be above 0 and at most {MAX_SECONDS}, not {seconds:g}")
    if is_uri(out):
        raise UsageError(f"{out}: a video can be written only to a local file")
    settings = settings or Settings()
    name = _section(settings, camera)
    timeline, first = _open(video, out, SUFFIXES, start_s)
    span = Span(first.time_us, first.time_us + math.ceil(seconds * SECOND_US))
    if results is None:
        options = settings.options_for(name)
        model = model_at(timeline, span.start_us, settings.model_for(name), options)
        sightings = count_sightings(open_video(video, settings.fps), span, model, options)
    else:
        sightings = read_sightings(results, video, camera, span)
    frames = timeline.read(span, context=0)
    pictures = (_drawn(frame, settings.camera(name), sightings) for frame in frames)
    write_video(out, pictures, timeline.pieces[0].recording.index.fps)


def render_frame(
    video: Location,
    out: Location,
    *,
    start_s: float = 0,
    results: Location | None = None,
    settings: Settings | None = None,
    camera: str | None = None,
) -> None:
    """Write one frame under a grid from 0 to 1, with the people in `results` if it is given."""
    settings = settings or Settings()
    regions = settings.camera(_section(settings, camera))
    _, frame = _open(video, out, PICTURE_SUFFIXES, start_s)
    span = Span(frame.time_us, frame.time_us + SECOND_US)
    sightings = None if results is None else read_sightings(results, video, camera, span)
    _write_picture(out, _drawn(frame, regions, sightings, grid=True))


def render_stages(
    video: Location,
    out: Location,
    *,
    start_s: float = 0,
    settings: Settings | None = None,
    camera: str | None = None,
) -> None:
    """Write one frame at each stage of the paper's method, side by side."""
    settings = (settings or Settings()).replace(method="paper")
    name = _section(settings, camera)
    timeline, frame = _open(video, out, PICTURE_SUFFIXES, start_s, settings.fps)
    options = settings.options_for(name)
    model = model_at(timeline, frame.time_us, settings.model_for(name), options)
    span = Span(frame.time_us // SECOND_US * SECOND_US, frame.time_us + 1)  # anchored as in a run
    *_, found = stages(
        views(timeline, span, model, options), span, model.codebook, model.size, "paper"
    )
    _write_picture(out, stages_figure(frame.bgr(), found))


def _section(settings: Settings, camera: str | None) -> str:
    """The name of the job's section for the camera."""
    known = list(settings.cameras)
    if camera is None and len(known) > 1:
        raise UsageError(f"name the video's camera with --camera: {suggestion('', known)}")
    if camera is not None and known and camera not in known:
        raise UsageError(f"the job has no camera {camera!r}: {suggestion(camera, known)}")
    return camera or "".join(known)


def _open(
    video: Location,
    out: Location,
    suffixes: tuple[str, ...],
    start_s: float,
    fps: float | None = None,
) -> tuple[Timeline, VideoFrame]:
    """The video and its first frame from `start_s` on, once `out` is known to be fit to write."""
    if PurePath(out).suffix.lower() not in suffixes:
        raise UsageError(f"{out}: the name must end in one of {', '.join(suffixes)}")
    refuse_overwriting(out, video)
    timeline = open_video(video, fps)
    whole = timeline.span
    if not 0 <= start_s < whole.duration_s:
        raise UsageError(
            f"--start {start_s:g} is outside {video}, which lasts {whole.duration_s:g} s"
        )
    start_us = min(round(start_s * SECOND_US), timeline.pieces[-1].last_us)
    frame = next(iter(timeline.read(Span(start_us, whole.stop_us), context=0)), None)
    if frame is None:
        raise BadVideoError(f"{video} has no frame to draw from {start_s:g} s on")
    return timeline, frame


def _drawn(
    frame: VideoFrame, camera: CameraSettings, sightings: list[Sighting] | None, grid: bool = False
) -> Pixels:
    scale = min(max(frame.height, MIN_ROWS), MAX_ROWS) / frame.height
    blend = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    picture = np.asarray(
        cv2.resize(frame.bgr(), None, fx=scale, fy=scale, interpolation=blend), np.uint8
    )
    if grid:
        draw_grid(picture)
    draw_regions(picture, camera)
    if sightings is not None:
        seen = sighting_at(sightings, frame.time_us)
        draw_people(picture, seen.people, scale)
        count = f"count {len(seen.people.ids)}" if seen.status == "ok" else seen.status
        draw_text(picture, f"{frame.time_us / SECOND_US:.1f} s: {count}", 0, len(picture))
    return picture


def _write_picture(out: Location, picture: Pixels) -> None:
    write_file(out, cv2.imencode(PurePath(out).suffix.lower(), picture)[1].tobytes())
