"""The cells of a picture where something differs, and what the network is told about them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.tiles import ROWS
from crowdseg_dist.method.views import Planes

CELL_PX = 8
FEATURES = 16  # for each 2 x 2 pixels
REACH = (3, 1)  # the furthest neighbour that a layer reads, in cells down and across
LEAST_CHANGE = 5.0  # grey levels, as the mean over a quarter of a cell, at usual contrast
USUAL_CONTRAST = 45.0  # standard deviation of grey levels

Indices = NDArray[np.int32]


@dataclass(frozen=True)
class Layer:
    """One scale of a frame. Its sides are whole cells."""

    image: Planes
    background: Planes
    before: Pixels  # the luma of a moment earlier


@dataclass(frozen=True)
class Cells:
    features: Floats  # cells, then a few blank ones, x 16 squares of 2 x 2 pixels x FEATURES
    neighbours: Indices  # for whole tiles of cells: the index of each within REACH, or of a blank
    places: Indices  # cells x 3: layer, row, column


def exposure(background: Pixels) -> tuple[float, float]:
    """The mean grey level, and the gain that brings a dim or flat scene to usual contrast."""
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(background[::4]))
    return mean, min(max(USUAL_CONTRAST / (max(deviation, mean / 3) + 1), 0.8), 2.5)


def changed_cells(layer: Layer, gain: float) -> Pixels:
    """Cells that differ from the background, with a margin of one. The rest cost nothing."""
    rows, columns = (side // CELL_PX for side in layer.image.luma.shape)
    planes = (layer.image, layer.background)
    chromas = (read_only(one.chroma).reshape(len(one.chroma), -1) for one in planes)
    change = _quarter_changes(*(read_only(one.luma) for one in planes), *chromas)
    sparse = change[::3, ::3].ravel()
    noise = float(np.partition(sparse, len(sparse) // 4)[len(sparse) // 4])
    strong = (change > LEAST_CHANGE / gain + 2.5 * noise).view(np.uint8)
    if not cv2.countNonZero(strong):
        return np.zeros((rows, columns), np.uint8)
    # A lone quarter is noise, as a person covers a dozen.
    strong &= cv2.boxFilter(strong, -1, (3, 5), normalize=False) >= 4
    grown = cv2.dilate(strong, np.ones((3, 3), np.uint8))
    return np.asarray(cv2.resize(grown * 255, (columns, rows), interpolation=cv2.INTER_AREA))


def gather_cells(
    layers: Sequence[Layer], active: Sequence[Pixels], exposures: Sequence[tuple[float, float]]
) -> Cells:
    """The active cells of several layers, as one batch."""
    counts = [cv2.countNonZero(mask) for mask in active]
    total = sum(counts)
    blank = -(-total // ROWS) * ROWS
    cells = Cells(
        np.empty((blank + 1, 16, FEATURES), np.float32),
        np.full((blank, (2 * REACH[0] + 1) * (2 * REACH[1] + 1)), blank, np.int32),
        np.empty((total, 3), np.int32),
    )
    cells.features[total:] = 0
    first = 0
    for index, (layer, mask, count) in enumerate(zip(layers, active, counts, strict=True)):
        own = slice(first, first + count)
        cells.places[own, 0] = index
        _link(mask, first, cells.places[own], cells.neighbours[own])
        _describe(
            read_only(layer.image.luma),
            read_only(layer.background.luma),
            read_only(layer.before),
            read_only(layer.image.chroma),
            read_only(layer.background.chroma),
            *exposures[index],
            cells.places[own],
            cells.features[own],
        )
        first += count
    return cells


@kernel
def _quarter_changes(luma: Pixels, background: Pixels, chroma: Pixels, behind: Pixels) -> Pixels:
    """The mean difference in each quarter of a cell: of Y, U or V, whichever is largest."""
    change = np.empty((luma.shape[0] // 4, luma.shape[1] // 4), np.uint8)
    greys, tints = np.empty(luma.shape[1], np.int32), np.empty(luma.shape[1], np.int32)
    for row in range(len(change)):
        for x in range(len(greys)):
            grey = tint = np.int32(0)
            for y in range(4):
                grey += abs(np.int32(luma[4 * row + y, x]) - np.int32(background[4 * row + y, x]))
            for y in range(2):
                tint += abs(np.int32(chroma[2 * row + y, x]) - np.int32(behind[2 * row + y, x]))
            greys[x], tints[x] = grey, tint
        for column in range(change.shape[1]):
            x = 4 * column
            grey = greys[x] + greys[x + 1] + greys[x + 2] + greys[x + 3]
            tint = max(tints[x] + tints[x + 2], tints[x + 1] + tints[x + 3])
            change[row, column] = (max(grey, 4 * tint) + 12) >> 4
    return change


@kernel
def _link(active: Pixels, first: int, places: Indices, neighbours: Indices) -> None:
    rows, columns = active.shape
    index = np.full((rows + 2 * REACH[0], columns + 2 * REACH[1]), -1, np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if active[row, column]:
                index[row + REACH[0], column + REACH[1]] = first + count
                places[count, 1], places[count, 2] = row, column
                count += 1
    across = 2 * REACH[1] + 1
    for cell in range(count):
        for slot in range(neighbours.shape[1]):
            row, column = places[cell, 1] + slot // across, places[cell, 2] + slot % across
            if index[row, column] >= 0:
                neighbours[cell, slot] = index[row, column]


@kernel
def _describe(
    luma: Pixels,
    background: Pixels,
    before: Pixels,
    chroma: Pixels,
    background_chroma: Pixels,
    mean: float,
    gain: float,
    places: Indices,
    features: Floats,
) -> None:
    """Brightness, difference and motion of each pixel; colour and its difference of each 2 x 2."""
    # Differences saturate, so that a faint person and a stark one look much alike.
    soft = np.empty(511, np.float32)
    bright = np.empty(256, np.float32)
    for level in range(511):
        change = (level - 255) * gain
        soft[level] = 2.5 * change / (abs(change) + 30)
    for level in range(256):
        bright[level] = (np.sqrt(level + 8.0) - np.sqrt(mean + 8)) * np.sqrt(gain) / 2.5
    for cell in range(len(places)):
        for pair in range(16):
            y, x = places[cell, 1] * 4 + pair // 4, places[cell, 2] * 4 + pair % 4
            out = features[cell, pair]
            total = np.float32(0)
            for pixel in range(4):
                row, column = 2 * y + pixel // 2, 2 * x + pixel % 2
                grey = np.int64(luma[row, column])
                out[pixel] = bright[grey]
                out[4 + pixel] = soft[255 + grey - background[row, column]]
                out[8 + pixel] = abs(soft[255 + grey - before[row, column]])
                total += abs(out[4 + pixel])
            u, v = np.int64(chroma[y, x, 0]), np.int64(chroma[y, x, 1])
            tint = abs(u - background_chroma[y, x, 0]) + abs(v - background_chroma[y, x, 1])
            out[12], out[13] = soft[127 + u], soft[127 + v]
            out[14], out[15] = soft[255 + min(2 * tint, 255)], total / 4
