"""Boxes round people, from MOTChallenge text or COCO JSON."""

from crowdseg_dist.analytics.labels.boxes import NO_ID, FrameLabels, LabelOptions, People
from crowdseg_dist.analytics.labels.files import MAX_LABELS_BYTES, Labels, read_labels

__all__ = [
    "MAX_LABELS_BYTES",
    "NO_ID",
    "FrameLabels",
    "LabelOptions",
    "Labels",
    "People",
    "read_labels",
]
