"""A run's results for one video, scored against labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.analytics.labels import NO_ID, FrameLabels, LabelOptions, People, read_labels
from crowdseg_dist.analytics.scoring import STANDARD_LINES, Scores, score
from crowdseg_dist.errors import UsageError
from crowdseg_dist.regions import Line
from crowdseg_dist.results.reading import frames_dataset
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location

_COLUMNS = ["frame", "status", "people", "frame_width", "frame_height"]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    video: str
    frames_not_counted: int  # their status is not `ok`: their people are scored as missed
    frames_not_analysed: int  # labelled but without a row, as `--fps` leaves them: not scored


def evaluate(
    output: Location,
    labels: Location,
    *,
    video: str | None = None,
    camera: str | None = None,
    from_frame: int = 0,
    to_frame: int | None = None,
    unlabelled_is_empty: bool = False,
    lines: Sequence[Line] = STANDARD_LINES,
    label_options: LabelOptions | None = None,
) -> Evaluation:
    """Score the labelled frames from `from_frame` up to `to_frame`, both counted from 0.

    `video` is a key in the results, needed if they hold several; naming its `camera` saves
    reading the others. With `unlabelled_is_empty`, frames without labels are scored as empty.
    """
    marks = read_labels(labels, label_options)
    video, rows = _video_rows(output, video, camera)
    width, height = (pc.max(rows[side]).as_py() for side in ("frame_width", "frame_height"))

    def in_range(number: int) -> bool:
        return from_frame <= number and (to_frame is None or number < to_frame)

    truth = {n: frame for n, frame in marks.by_frame(width, height).items() if in_range(n)}
    numbers = rows["frame"].to_pylist()
    places = [
        place
        for place, number in enumerate(numbers)
        if number in truth or (unlabelled_is_empty and in_range(number))
    ]
    scored = [numbers[place] for place in places]
    if truth.keys().isdisjoint(scored):
        raise UsageError(
            f"no frame to score: {video} has results for frames {numbers[0]} to {numbers[-1]}, and "
            f"{marks.file} labels {min(marks.marks)} to {max(marks.marks)} (all counted from 0)"
        )

    rows = rows.take(places)
    in_sequence = len(places) > 1 and np.median(np.diff(places)) == 1
    true = [truth.get(number, FrameLabels()) for number in scored]
    return Evaluation(
        **asdict(score(people_in(rows), true, width, height, lines if in_sequence else ())),
        video=video,
        frames_not_counted=sum(status != "ok" for status in rows["status"].to_pylist()),
        frames_not_analysed=len(truth.keys() - set(scored)),
    )


def people_in(rows: pa.Table) -> list[People]:
    """Those in each row of the frames table."""
    lists = rows["people"].combine_chunks()
    people = lists.flatten()
    sides = [people.field(side).to_numpy() for side in ("left", "top", "width", "height")]
    boxes, ids = np.column_stack(sides), people.field("track_id").fill_null(NO_ID).to_numpy()
    edges = np.r_[0, lists.value_lengths().fill_null(0).to_numpy().cumsum()]
    return [People(boxes[start:stop], ids[start:stop]) for start, stop in pairwise(edges)]


def _video_rows(output: Location, video: str | None, camera: str | None) -> tuple[str, pa.Table]:
    frames = frames_dataset(output, cameras=camera)
    videos: set[str] = set()
    for batch in frames.to_batches(columns=["video"]):
        videos.update(batch["video"].unique().to_pylist())
    if video is None:
        if len(videos) != 1:
            raise UsageError(f"name the labelled video with --video: {suggestion('', videos)}")
        (video,) = videos
    if video not in videos:
        raise UsageError(f"{output} has no video {video!r}: {suggestion(video, videos)}")
    return video, frames.to_table(_COLUMNS, filter=pc.field("video") == video).sort_by("frame")
