"""The training stage (section 3.1): a codebook of patches and its block-based shape model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crowdseg_dist.method.frames import Floats, Integers
from crowdseg_dist.method.paper.configuration import BLOCKS, assign
from crowdseg_dist.method.paper.foreground import foreground_mask
from crowdseg_dist.method.paper.patches import DESCRIPTOR_LENGTH, hog, klt_points
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.thinning import evenly
from crowdseg_dist.method.views import View

CLUSTERS = 300  # measured: 150 and 500 do about as well
PATCHES_PER_CLUSTER = 4  # at least, on average
VOTE_REACH = 0.02  # a patch's vote falls by a factor e for each such step of distance
WHOLE_PERSON = 0.7  # of the usual height

# These bound the time that training takes.
MAX_EXAMPLES = 64
MAX_CLUSTERED_PATCHES = 3000
MAX_VOTING_PATCHES = 20_000


@dataclass(frozen=True)
class Codebook:
    centres: Floats  # entries x 36; there are no entries if training saw no points
    votes: Floats  # entries x 9: the chance that such a patch lies in each block of a person


@dataclass(frozen=True)
class Example:
    view: View  # at the scale of `segmentation.analysis_rows`
    boxes: Floats  # people x 4: left, top, width and height in the view's pixels


def train_codebook(examples: Iterable[Example], size: PersonSize) -> Codebook:
    """Cluster the patches on the examples' people, and count where on a person each kind lies."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and only needed here

    descriptors, blocks = _sample_patches(examples, size)
    if len(descriptors) < 2:
        return Codebook(
            np.zeros((0, DESCRIPTOR_LENGTH), np.float32), np.zeros((0, BLOCKS), np.float32)
        )
    sample = evenly(descriptors, MAX_CLUSTERED_PATCHES)
    wanted = min(CLUSTERS, max(1, len(sample) // PATCHES_PER_CLUSTER))
    clusters = fcluster(linkage(sample, "ward"), wanted, "maxclust")
    centres = np.array([sample[clusters == name].mean(axis=0) for name in np.unique(clusters)])

    voters = evenly(np.arange(len(descriptors)), MAX_VOTING_PATCHES)
    distance = distances(descriptors[voters], centres)
    weights = np.exp((distance.min(axis=1, keepdims=True) - distance) / VOTE_REACH)
    votes = weights.T @ np.eye(BLOCKS)[blocks[voters]]
    # Every block gets the same say, or a crowd's hidden legs would make every patch a head.
    votes /= np.maximum(votes.sum(axis=0), 1e-9)
    return Codebook(centres, (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32))


def distances(descriptors: Floats, centres: Floats) -> Floats:
    """The Euclidean distance from each patch to each entry."""
    squared = descriptors @ (-2 * centres.T)
    squared += np.square(descriptors).sum(axis=1, keepdims=True)
    squared += np.square(centres).sum(axis=1)
    return np.asarray(np.sqrt(np.abs(squared, out=squared), out=squared), np.float32)


def _sample_patches(examples: Iterable[Example], size: PersonSize) -> tuple[Floats, Integers]:
    """The descriptors and blocks of examples spread evenly over a stream of unknown length."""
    kept: list[tuple[Floats, Integers]] = []
    stride = 1
    for number, example in enumerate(examples):
        if number % stride == 0:
            kept.append(_patches_on_people(example, size))
        if len(kept) == MAX_EXAMPLES:
            kept, stride = kept[::2], 2 * stride
    kept.append((np.zeros((0, DESCRIPTOR_LENGTH), np.float32), np.zeros(0, np.int64)))
    descriptors, blocks = zip(*kept, strict=True)
    return np.concatenate(descriptors), np.concatenate(blocks)


def _patches_on_people(example: Example, size: PersonSize) -> tuple[Floats, Integers]:
    luma, boxes = example.view.image.luma, example.boxes.reshape(-1, 4)
    points = klt_points(luma, foreground_mask(example.view))
    owners, blocks = assign(points, boxes)
    # A box round part of a person hides those behind it, but its blocks mean something else.
    usual = size.height_px(boxes[:, 1] + boxes[:, 3], len(luma))
    whole = boxes[:, 3] >= WHOLE_PERSON * np.exp(-size.spread) * usual
    chosen = np.isin(owners, np.flatnonzero(whole))
    return hog(luma, points[chosen]), blocks[chosen]
