"""Finding the value of a given rank without sorting: by bisection, counting 16 values at a time."""

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import count_set, load16
from surffeat._types import Floats


@step
def bracket_rank(values: Floats, size: int, rank: int, above_all: float, tolerance: float) -> tuple[float, float]:
    """A bound with exactly `rank` of the positive values at or below it, twice; or else one on each side of a tie.

    Values tie within the relative `tolerance`. The 16 that follow the first `size` must exceed `above_all`.
    """
    low, high, n_low, n_high = 0.0, above_all, 0, size
    while n_high > rank and high - low > tolerance * high:
        middle, n_middle = low + (high - low) * min(max((rank - n_low) / (n_high - n_low), 0.2), 0.8), 0
        for i in range(0, size, 16):
            n_middle += count_set(load16(values, i) <= middle)
        low, n_low, high, n_high = (
            (middle, n_middle, high, n_high) if n_middle < rank else (low, n_low, middle, n_middle)
        )
    return (low if n_high > rank else high), high
