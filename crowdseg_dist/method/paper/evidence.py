"""Evidence collection (section 3.2.2): where on a person each patch is likely to lie."""

import numpy as np

from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.paper.codebook import Codebook, distances

MATCH_DISTANCE = 0.41  # the paper's `th`, which it does not give; measured


def location_tables(descriptors: Floats, codebook: Codebook) -> Floats:
    """Equation 1: each patch's chance of lying in each of the 9 blocks, or zeros if unmatched."""
    distance = distances(descriptors, codebook.centres)
    weights = np.exp(-distance) * (distance < MATCH_DISTANCE)
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(weights @ codebook.votes / total, np.float32)
