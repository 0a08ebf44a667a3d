"""From a video and its label file to a model file."""

from crowdseg_dist.analytics.labels import LabelOptions, read_labels
from crowdseg_dist.calibration.training import train_model
from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.model import Model
from crowdseg_dist.overwriting import refuse_overwriting
from crowdseg_dist.storage import Location, write_file
from crowdseg_dist.video.single import numbered_frames, open_video


def train(
    video: Location,
    labels: Location,
    out: Location | None = None,
    *,
    from_frame: int = 0,
    to_frame: int | None = None,
    label_options: LabelOptions | None = None,
) -> Model:
    """Learn from the labelled frames from `from_frame` up to `to_frame`, both counted from 0.

    Everybody in a labelled frame must have a box. The model is written to `out`, if given.
    """
    if out is not None:
        refuse_overwriting(out, video, labels)
    marks = read_labels(labels, label_options)
    timeline = open_video(video)
    index = timeline.pieces[0].recording.index
    frames = {
        number: frame
        for number, frame in marks.by_frame(index.width, index.height).items()
        if len(frame.boxes) and from_frame <= number and (to_frame is None or number < to_frame)
    }
    if not frames:
        raise UsageError(f"{marks.file} labels nobody between --from-frame and --to-frame")
    times_us = {number: frame.time_us for number, frame in numbered_frames(timeline, frames)}
    if missing := frames.keys() - times_us.keys():
        raise UsageError(
            f"{marks.file} labels frame {min(missing)}, counted from 0, but {video} ends before "
            "it: check that they belong together, and see --first-frame and --to-frame"
        )
    model = train_model(
        timeline,
        {times_us[number]: frame.boxes.astype("float32") for number, frame in frames.items()},
        {times_us[number]: frame.ignored.astype("float32") for number, frame in frames.items()},
    )
    if out is not None:
        write_file(out, model.to_bytes())
    return model
