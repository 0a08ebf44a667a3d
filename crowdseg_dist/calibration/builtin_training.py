"""Trains the built-in network on rendered figures alone.

python -m crowdseg_dist.calibration.builtin_training crowdseg_dist/calibration/builtin.npz [STEPS]
"""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crowdseg_dist.method.compiled import use_one_thread
from crowdseg_dist.method.learning import Lesson, learn
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.network import Weights, initial_weights
from crowdseg_dist.method.paper.codebook import Codebook, Example, train_codebook
from crowdseg_dist.method.size import ANY_SIZE
from crowdseg_dist.method.views import Planes, View
from crowdseg_dist.synthetic.crowds import random_cast, random_lesson
from crowdseg_dist.synthetic.street import SIZE, Street

STEPS = 48_000
BATCH = 10
POOL = 12_000  # rendering a lesson takes longer than learning it, so each is used several times


def train_network(steps: int = STEPS) -> Weights:
    rng = np.random.default_rng(0)
    cast = random_cast(rng, min(steps, 8000))
    pool = deque((random_lesson(rng, cast) for _ in range(steps // 20 + 1)), POOL)

    def next_batch() -> list[Lesson]:
        pool.append(random_lesson(rng, cast))
        lessons = [pool[index] for index in rng.integers(len(pool), size=BATCH)]
        return [lesson.mirrored() if rng.random() < 0.5 else lesson for lesson in lessons]

    return learn(initial_weights(rng), next_batch, steps, rate=0.012)


def rendered_codebook() -> Codebook:
    def examples() -> Iterator[Example]:
        for seed in range(60):
            street = Street(seed, seconds=1, size=(432, 324), people=6)
            background = Planes.from_bgr(street.empty)
            view = View(0, True, Planes.from_bgr(street.frame(0)), background)
            yield Example(view, street.truth(0)[1])

    return train_codebook(examples(), SIZE)


def builtin_from(weights: Weights) -> Model:
    note = "the built-in model knows nothing of this camera"
    return Model("builtin", ANY_SIZE, weights, rendered_codebook(), note)


if __name__ == "__main__":
    use_one_thread()
    trained = builtin_from(train_network(*map(int, sys.argv[2:])))
    Path(sys.argv[1]).write_bytes(trained.to_bytes())
