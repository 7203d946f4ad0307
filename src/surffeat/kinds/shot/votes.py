"""SHOT's histogram. Column `(4 sector + 2 shell + hemisphere) * 11 + cosine bin`, as in PCL."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import absolute, floor, load16, peek, sqrt, store, where
from surffeat._types import Floats, Ints
from surffeat.kinds.shot.frame import COSINE, DISTANCE, X, Y, Z

N_BINS = 352
_BATCH = 64
BALLOTS_SHAPE = (10, _BATCH)
_ONE_VOTE = 2.0**22  # sums of integers are quicker, and the same in any order


@step
def _eighths(rise: Any, run: Any) -> Any:
    """The angle of (run, rise), both >= 0, in eighths of a turn: an arctangent good to 1e-6."""
    is_steep = rise > run
    ratio = where(is_steep, run, rise) / (where(is_steep, rise, run) + 1e-30)
    square = ratio * ratio
    tail = 0.10161746 + square * (square * 0.0087119 - 0.04294002)
    angle = ratio * (1.27323526 + square * (square * (0.25226949 + square * (square * tail - 0.16867199)) - 0.42422179))
    return where(is_steep, 2 - angle, angle)


@step
def _write_ballots(x: Any, y: Any, z: Any, distance: Any, cosine: Any, ballots: Ints, at: int) -> None:
    """For 16 neighbours, write five bins each and the shares that they get."""
    azimuth = _eighths(absolute(y), absolute(x))
    azimuth = where(x < 0, 4 - azimuth, azimuth)
    azimuth = where(y < 0, azimuth + 4, 4 - azimuth)  # backwards from pi, so that an edge joins the lower sector
    backwards = floor(where(azimuth < 7.9999995, azimuth, 7.9999995))
    sector, past_sector = 7 - backwards, backwards + 0.5 - azimuth
    from_axis = sqrt(x * x + y * y)
    past_elevation = _eighths(absolute(z), from_axis) * 0.5 - 0.5
    past_shell = absolute(distance * 2 - 1) - 0.5
    is_known = absolute(cosine) < 2
    position = where(cosine > -1, where(cosine < 1, cosine * 5 + 5, 10), 0)
    cosine_bin = floor(position + 0.5)
    past_cosine = position - cosine_bin

    zero = cosine_bin * 0
    shell, hemisphere = where(distance > 0.5, zero + 22, 0), where(z > 0, zero + 11, 0)
    own = sector * 44 + shell + hemisphere + cosine_bin
    next_sector = own + where(
        past_sector > 0, where(sector > 6.5, -308, zero + 44), where(sector < 0.5, 308, zero - 44)
    )
    # PCL wraps the cosine bins at 10, not 11.
    next_cosine = where(past_cosine > 0, where(cosine_bin > 8.5, -9, zero + 1), where(cosine_bin < 0.5, 9, zero - 1))
    vote = where(is_known, zero + _ONE_VOTE, 0)
    azimuth_vote = where(from_axis > 0, vote, 0)
    kept = 3 - absolute(past_shell) - absolute(past_elevation) - absolute(past_cosine)
    store(ballots, (0, at), own)
    store(ballots, (0, at + _BATCH), kept * vote + (1 - absolute(past_sector)) * azimuth_vote)
    store(ballots, (0, at + 2 * _BATCH), next_sector)
    store(ballots, (0, at + 3 * _BATCH), absolute(past_sector) * azimuth_vote)
    store(ballots, (0, at + 4 * _BATCH), own + 22 - shell * 2)
    store(ballots, (0, at + 5 * _BATCH), where(past_shell < 0, absolute(past_shell) * vote, 0))
    store(ballots, (0, at + 6 * _BATCH), own + 11 - hemisphere * 2)
    store(ballots, (0, at + 7 * _BATCH), where(past_elevation < 0, absolute(past_elevation) * vote, 0))
    store(ballots, (0, at + 8 * _BATCH), own + next_cosine)
    store(ballots, (0, at + 9 * _BATCH), absolute(past_cosine) * vote)


@step
def _five_rows(ballots: Ints, at: int) -> Any:
    a, b, c = peek(ballots, (0, at)), peek(ballots, (0, at + 2 * _BATCH)), peek(ballots, (0, at + 4 * _BATCH))
    return a, b, c, peek(ballots, (0, at + 6 * _BATCH)), peek(ballots, (0, at + 8 * _BATCH))


@step
def write_histogram(local: Floats, count: int, signs: Any, ballots: Ints, tally: Ints, out: Floats) -> None:
    """Write the unit-length descriptor, or NaN if no neighbour has a normal. `tally` is zero before and after."""
    x_sign, z_sign = signs
    for first in range(0, count, _BATCH):
        n_voters = min(count - first, _BATCH)
        for i in range(0, n_voters, 16):
            x, y, z = load16(local, (X, first + i)), load16(local, (Y, first + i)), load16(local, (Z, first + i))
            distance, cosine = load16(local, (DISTANCE, first + i)), load16(local, (COSINE, first + i))
            _write_ballots(x * x_sign, y * (x_sign * z_sign), z * z_sign, distance, cosine * z_sign, ballots, i)
        for i in range(n_voters):
            # All five bins are read first: a load may have to wait until every earlier store's address is known.
            bins = _five_rows(ballots, i)
            shares = _five_rows(ballots, i + _BATCH)
            for axis in range(5):
                tally[np.uint32(bins[axis])] += shares[axis]
    squares, shift = np.float32(0), 0
    while count >> shift > 127:  # to fit 32 bits, which convert to float by whole vectors
        shift += 1
    for column in range(N_BINS):
        out[column], tally[column] = np.int32(tally[column] >> shift), 0
        squares += out[column] * out[column]
    scale = np.float32(1) / np.sqrt(squares)
    for column in range(N_BINS):
        out[column] *= scale
