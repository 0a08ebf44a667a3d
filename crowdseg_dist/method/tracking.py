"""Boxes to tracks: first from look to look, then across the times when someone was hidden.

Distances are in body heights and times in seconds, so one set of values serves every camera and
frame rate. A cost is a negative log-likelihood.
"""

from dataclasses import dataclass

import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Doubles, Integers

# The columns of a sighting. X and Y are the middle of the box, in frame heights.
TIME, X, Y, LOG_WIDTH, LOG_HEIGHT, SCORE, COLOUR = range(7)
_SPEED_X, _SPEED_Y, _VAR_PLACE, _COVARIANCE, _VAR_SPEED, _STATE = range(COLOUR + 6, COLOUR + 12)

PLACE_ERROR = 0.05
ACCELERATION = 0.3
FIRST_SPEED = 0.52
HEIGHT_ERROR = 0.09
COLOUR_WEIGHT = 1.0
FOUNDING_SCORE = 0.3  # a weaker box may continue a track, but not begin one
FOLLOW_S, FOLLOW_COST = 0.55, 7.0
BRIDGE_S, BRIDGE_COST = 3.0, 9.0


@dataclass(frozen=True)
class Sightings:
    rows: Doubles  # in order of time
    stretch: Integers  # tracks never leave a stretch of countable footage
    look_s: float  # the usual time between looks


def track(sightings: Sightings) -> Integers:
    """A track number for each sighting, or -1."""
    rows = sightings.rows.copy()
    rows[:, TIME] += sightings.stretch * (10 * BRIDGE_S + 2 * sightings.look_s)
    pieces = _follow(rows, max(FOLLOW_S, 1.2 * sightings.look_s))
    kept = np.flatnonzero(pieces >= 0)
    order = kept[np.argsort(pieces[kept], kind="stable")]
    count = int(pieces.max(initial=-1)) + 1
    bounds = np.searchsorted(pieces[order], np.arange(count + 1))
    costs, ends, starts = _bridges(rows[order], bounds)
    best = np.argsort(costs, kind="stable")
    previous = _pair_up(starts[best], ends[best], count, count)
    root = np.where(previous < 0, np.arange(count), previous)
    while not np.array_equal(root, further := root[root]):
        root = further
    pieces[kept] = root[pieces[kept]]
    return pieces


@kernel
def _begin(state: Doubles, row: Doubles) -> None:
    for column in range(_STATE):
        state[column] = row[column] if column < _SPEED_X else 0.0
    state[_VAR_PLACE], state[_VAR_SPEED] = PLACE_ERROR**2, FIRST_SPEED**2


@kernel
def _place_variance(state: Doubles, elapsed: float) -> float:
    drift = state[_VAR_PLACE] + 2 * elapsed * state[_COVARIANCE] + elapsed**2 * state[_VAR_SPEED]
    return float(drift + ACCELERATION**2 * elapsed**3 / 3)


@kernel
def _update(state: Doubles, row: Doubles) -> None:
    """A Kalman step at constant speed. It runs backwards in time as well."""
    signed = row[TIME] - state[TIME]
    elapsed = abs(signed)
    place = _place_variance(state, elapsed)
    both = state[_COVARIANCE] + elapsed * state[_VAR_SPEED] + ACCELERATION**2 * elapsed**2 / 2
    total = place + PLACE_ERROR**2 / max(row[SCORE], 0.2)
    for axis in range(2):
        expected = state[X + axis] + state[_SPEED_X + axis] * signed
        state[X + axis] = expected + place / total * (row[X + axis] - expected)
        state[_SPEED_X + axis] += np.sign(signed) * both / total * (row[X + axis] - expected)
    state[_VAR_SPEED] += ACCELERATION**2 * elapsed - both**2 / total
    state[_VAR_PLACE], state[_COVARIANCE] = place * (1 - place / total), both * (1 - place / total)
    state[TIME] = row[TIME]
    for column in range(LOG_WIDTH, _SPEED_X):
        state[column] += (
            (0.5 if column < SCORE else 0.3) * row[SCORE] * (row[column] - state[column])
        )


@kernel
def _cost(state: Doubles, row: Doubles) -> float:
    signed = row[TIME] - state[TIME]
    variance = _place_variance(state, abs(signed)) + PLACE_ERROR**2
    height = np.exp(state[LOG_HEIGHT])
    dx = (row[X] - state[X] - state[_SPEED_X] * signed) / height
    dy = (row[Y] - state[Y] - state[_SPEED_Y] * signed) / height
    # The ground is seen at a slant, so people move less down the picture than across it.
    cost = (dx**2 / variance + dy**2 / (0.4 * variance + PLACE_ERROR**2)) / 2
    cost += np.log(variance / (2 * PLACE_ERROR**2))
    cost += (row[LOG_HEIGHT] - state[LOG_HEIGHT]) ** 2 / (HEIGHT_ERROR**2 + 0.03 * variance) / 2
    if cost < 20:
        for channel in range(6):
            step = (row[COLOUR + channel] - state[COLOUR + channel]) / (5 if channel % 3 else 18)
            cost += COLOUR_WEIGHT * np.log1p(step**2) / 2
    return float(cost)


@kernel
def _pair_up(firsts: Integers, seconds: Integers, first_count: int, second_count: int) -> Integers:
    """From possible pairs, the best first: each first's second, or -1."""
    partner, taken = np.full(first_count, -1), np.zeros(second_count, np.bool_)
    for pair in range(len(firsts)):
        if partner[firsts[pair]] < 0 and not taken[seconds[pair]]:
            partner[firsts[pair]], taken[seconds[pair]] = seconds[pair], True
    return partner


@kernel
def _follow(rows: Doubles, patience_s: float) -> Integers:
    """Pieces of track, each ending as soon as its person is missed for a moment."""
    pieces = np.full(len(rows), -1)
    states, names = np.empty((len(rows), _STATE)), np.empty(len(rows), np.int64)
    live = count = start = 0
    while start < len(rows):
        now, stop, kept = rows[start, TIME], start, 0
        while stop < len(rows) and rows[stop, TIME] == now:
            stop += 1
        for index in range(live):
            if now - states[index, TIME] <= patience_s:
                for column in range(_STATE):
                    states[kept, column] = states[index, column]
                names[kept] = names[index]
                kept += 1
        live = kept
        costs, pairs = np.empty(live * (stop - start)), np.empty(live * (stop - start), np.int64)
        possible = 0
        for box in range(stop - start):
            for index in range(live):
                cost = _cost(states[index], rows[start + box]) - 1.5 * np.log(
                    rows[start + box, SCORE]
                )
                if cost < FOLLOW_COST:
                    costs[possible] = cost - 1.5 * np.log(states[index, SCORE])
                    pairs[possible] = box * live + index
                    possible += 1
        best = pairs[np.argsort(costs[:possible])]
        owner = _pair_up(best // max(live, 1), best % max(live, 1), stop - start, live)
        for box in range(start, stop):
            if owner[box - start] >= 0:
                _update(states[owner[box - start]], rows[box])
                pieces[box] = names[owner[box - start]]
            elif rows[box, SCORE] >= FOUNDING_SCORE:
                _begin(states[live], rows[box])
                pieces[box] = names[live] = count
                live, count = live + 1, count + 1
        start = stop
    return pieces


@kernel
def _bridges(rows: Doubles, bounds: Integers) -> tuple[Doubles, Integers, Integers]:
    """The cost of each way in which one piece might continue another, judged from both ends."""
    count = len(bounds) - 1
    heads, tails = np.empty((count, _STATE)), np.empty((count, _STATE))
    for piece in range(count):
        first, last = bounds[piece], bounds[piece + 1] - 1
        _begin(tails[piece], rows[first])
        _begin(heads[piece], rows[last])
        for step in range(1, last - first + 1):
            _update(tails[piece], rows[first + step])
            _update(heads[piece], rows[last - step])
    costs, ends, starts = [0.0][:0], [0][:0], [0][:0]
    begins = heads[:, TIME].copy()  # pieces are numbered as they begin
    for end in range(count):
        for start in range(end + 1, count):
            gap_s = begins[start] - tails[end, TIME]
            if gap_s > BRIDGE_S:
                break
            if gap_s > 0:
                cost = (_cost(tails[end], heads[start]) + _cost(heads[start], tails[end])) / 2
                cost -= np.log(tails[end, SCORE] * heads[start, SCORE])
                if cost < BRIDGE_COST:
                    costs.append(cost)
                    ends.append(end)
                    starts.append(start)
    return np.array(costs), np.array(ends), np.array(starts)
