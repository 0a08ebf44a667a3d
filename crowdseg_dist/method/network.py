"""A very small convolutional network that runs only on the cells that changed.

Values are held as cells x positions in a cell x channels. A convolution looks each position's
neighbours up in a table, so an empty part of the picture costs nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdseg_dist.method.cells import FEATURES, REACH, Cells, Indices
from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.frames import Floats, Integers
from crowdseg_dist.method.tiles import LANES, ROWS, add_tile

# The score, the offset to the box's centre, the logarithms of its sides, and a score for someone
# who is not upright.
OUTPUTS = 6

Weights = tuple[Floats, ...]  # a matrix for each convolution, with the bias as its last row


@dataclass(frozen=True)
class Convolution:
    inputs: int
    outputs: int
    side_in: int  # positions along a cell's side
    side_out: int
    down: tuple[int, ...] = (-1, 0, 1)  # the taps, in input positions
    across: tuple[int, ...] = (-1, 0, 1)
    adds: int | None = None  # the earlier value that it is added to; 0 is the features
    rectified: bool = True

    @cached_property
    def taps(self) -> Indices:
        """For each output position and tap: the neighbouring cell, and the position in it."""
        side, step = self.side_in, self.side_in // self.side_out
        y, x, dy, dx = np.meshgrid(
            *[np.arange(self.side_out) * step] * 2, self.down, self.across, indexing="ij"
        )
        (cell_y, y), (cell_x, x) = np.divmod(y + dy, side), np.divmod(x + dx, side)
        slot = (cell_y + REACH[0]) * (2 * REACH[1] + 1) + cell_x + REACH[1]
        taps = np.stack([slot, y * side + x], axis=-1)
        return taps.reshape(self.side_out**2, -1, 2).astype(np.int32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.down) * len(self.across) * self.inputs + 1, self.outputs


_POINT = (0,)
CONVOLUTIONS = (
    Convolution(FEATURES, 16, 4, 4, (0, 1), (0, 1)),
    Convolution(16, 32, 4, 2),
    Convolution(32, 32, 2, 2, adds=2),
    Convolution(32, 48, 2, 1),
    Convolution(48, 48, 1, 1, adds=4),
    Convolution(48, 48, 1, 1, (-2, 0, 2), adds=5),
    Convolution(48, 48, 1, 1, (-3, 0, 3), adds=6),
    Convolution(48, 48, 1, 1, adds=7),
    Convolution(48, 4 * 32, 1, 1, _POINT, _POINT, adds=3),  # read on as 2 x 2 positions of 32
    Convolution(32, 32, 2, 2),
    Convolution(32, LANES, 2, 2, _POINT, _POINT, rectified=False),
)


def initial_weights(rng: np.random.Generator) -> Weights:
    weights = []
    for convolution in CONVOLUTIONS:
        scale = 1.4 if convolution.adds is None and convolution.rectified else 0.3
        matrix = rng.standard_normal(convolution.shape, np.float32) * scale
        matrix[-1] = 0
        weights.append(matrix / len(matrix) ** 0.5)
    weights[-1][-1, [0, 5]] = -3  # most cells hold nobody
    return tuple(weights)


def forward(weights: Weights, cells: Cells) -> list[Floats]:
    """The features, then the value after each convolution."""
    values = [cells.features]
    for convolution, matrix in zip(CONVOLUTIONS, weights, strict=True):
        shape = (len(cells.features), convolution.side_out**2, convolution.outputs)
        if convolution.adds is None:
            out = np.empty(shape, np.float32)
            out[:] = matrix[-1]
        else:
            out = values[convolution.adds].reshape(shape) + matrix[-1]
        source = values[-1].reshape(len(out), -1, convolution.inputs)
        _convolve(source, cells.neighbours, convolution.taps, read_only(matrix), out)
        if convolution.rectified:
            np.maximum(out, 0, out=out)
        out[len(cells.places) :] = 0
        values.append(out)
    return values


def answers(values: list[Floats], cells: Cells) -> Floats:
    """The part of the last value that means something: cells x 4 positions x OUTPUTS."""
    return values[-1][: len(cells.places), :, :OUTPUTS]


def backward(weights: Weights, cells: Cells, values: list[Floats], error: Floats) -> Weights:
    """The loss's gradient by each weight, from its gradient by the answers."""
    errors = [np.zeros_like(value) for value in values]
    answers(errors, cells)[:] = error
    gradients = tuple(np.zeros_like(matrix) for matrix in weights)
    count = len(cells.features)
    for index, convolution in reversed(list(enumerate(CONVOLUTIONS))):
        error = errors[index + 1]
        if convolution.rectified:
            error *= values[index + 1] > 0
        if convolution.adds is not None:
            errors[convolution.adds] += error.reshape(errors[convolution.adds].shape)
        shape = (count, -1, convolution.inputs)
        rows = error.reshape(-1, convolution.outputs)
        gradients[index][-1] = np.ones(len(rows), np.float32) @ rows
        _convolve_back(
            values[index].reshape(shape),
            cells.neighbours,
            convolution.taps,
            np.ascontiguousarray(weights[index][:-1].T),
            rows,
            gradients[index],
            errors[index].reshape(shape)[: count if index else 0],
        )
    return gradients


@kernel
def _locate(
    source: Floats, neighbours: Indices, taps: Indices, cell: int, cells: int, starts: Integers
) -> None:
    """Where each tap of each position of some cells begins in the flat source."""
    positions, size, channels = len(taps), source.shape[1] * source.shape[2], source.shape[2]
    for tap in range(taps.shape[1]):
        for position in range(positions):
            slot, within = taps[position, tap, 0], taps[position, tap, 1] * channels
            for offset in range(cells):
                other = neighbours[cell + offset, slot]
                starts[tap, offset * positions + position] = other * size + within


@kernel
def _convolve(
    source: Floats, neighbours: Indices, taps: Indices, matrix: Floats, out: Floats
) -> None:
    positions, inputs, outputs = len(taps), source.shape[2], matrix.shape[1]
    starts = np.empty((taps.shape[1], ROWS * positions), np.int64)
    channels, rows = np.arange(inputs), np.arange(ROWS) * outputs
    for cell in range(0, len(neighbours), ROWS):
        _locate(source, neighbours, taps, cell, ROWS, starts)
        for tap in range(len(starts)):
            for row in range(0, ROWS * positions, ROWS):
                own, first = starts[tap, row:], (cell * positions + row) * outputs
                for lane in range(0, outputs, LANES):
                    at = tap * inputs * outputs + lane
                    add_tile(out, rows, first + lane, source, own, channels, matrix, at, outputs)


@kernel
def _convolve_back(
    source: Floats,
    neighbours: Indices,
    taps: Indices,
    transposed: Floats,
    error: Floats,
    gradient: Floats,
    source_error: Floats,
) -> None:
    positions, inputs, outputs = len(taps), source.shape[2], error.shape[1]
    chunk = max(ROWS, 64 // positions)
    starts = np.empty((taps.shape[1], chunk * positions), np.int64)
    rows, channels, lanes = np.arange(ROWS) * outputs, np.arange(inputs), np.arange(outputs)
    error_rows = np.arange(chunk * positions) * outputs
    for cell in range(0, len(neighbours), chunk):
        cells = min(chunk, len(neighbours) - cell)
        _locate(source, neighbours, taps, cell, cells, starts)
        own = error[cell * positions :]
        for tap in range(len(starts)):
            steps = starts[tap, : cells * positions]
            for channel in range(0, inputs, ROWS):
                some, first = channels[channel:], (tap * inputs + channel) * outputs
                for lane in range(0, outputs, LANES):
                    add_tile(gradient, rows, first + lane, source, some, steps, own, lane, outputs)
            for row in range(0, len(steps) if len(source_error) else 0, ROWS):
                to, some, stride = steps[row:], error_rows[row:], transposed.shape[1]
                for lane in range(0, inputs, LANES):
                    at = tap * inputs + lane
                    add_tile(source_error, to, lane, own, some, lanes, transposed, at, stride)
