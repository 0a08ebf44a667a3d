import numpy as np
from scipy.signal import correlate

from crowdseg_dist.method.cells import changed_cells, gather_cells
from crowdseg_dist.method.network import answers, backward, forward, initial_weights
from crowdseg_dist.synthetic.crowds import random_cast, random_lesson


def some_cells(rng, everywhere=False):
    layer = random_lesson(rng, random_cast(rng, 4)).layer
    active = changed_cells(layer, 1.0) | everywhere
    return gather_cells([layer], [active], [(100.0, 1.0)])


def test_a_convolution_over_every_cell_is_an_ordinary_one():
    rng = np.random.default_rng(0)
    cells, weights = some_cells(rng, everywhere=True), initial_weights(rng)
    values = forward(weights, cells)

    def picture(value):
        return value[: 16 * 24].reshape(16, 24, 2, 2, 32).swapaxes(1, 2).reshape(32, 48, 32)

    source, taps = picture(values[2]), weights[2][:-1].reshape(3, 3, 32, 32)
    padded = np.pad(source, ((1, 1), (1, 1), (0, 0)))
    plain = np.dstack([correlate(padded, taps[..., out], "valid") for out in range(32)])
    np.testing.assert_allclose(picture(values[3]), np.maximum(source + plain, 0), atol=1e-3)


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(1)
    cells, weights = some_cells(rng), initial_weights(rng)
    values = forward(weights, cells)
    gradients = backward(weights, cells, values, np.ones_like(answers(values, cells)))
    for index, gradient in enumerate(gradients):
        step = (2e-3 * gradient / np.linalg.norm(gradient)).astype(np.float32)

        def loss(change, index=index):
            moved = tuple(w + change if i == index else w for i, w in enumerate(weights))
            return answers(forward(moved, cells), cells).sum(dtype=np.float64)

        np.testing.assert_allclose(
            (loss(step) - loss(-step)) / 2, (gradient * step).sum(), rtol=0.03
        )
