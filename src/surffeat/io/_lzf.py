"""LZF, the compression in PCD files."""

from typing import Any

import numpy as np

from surffeat._kernels.jit import kernel
from surffeat._types import Ints

BEST_RATIO = 88  # three bytes stand for at most 264


@kernel
def decompress(packed: Ints, out: Ints) -> bool:
    """Fill `out`, and return whether `packed` held exactly that many bytes.

    Each run starts with a byte LLLDDDDD. If L is 0, D + 1 literal bytes follow. Otherwise L + 2 earlier bytes repeat:
    an L of 7 has the next byte added to it, and D and one more byte give the distance back, less 1.
    """
    at = size = 0
    while at < len(packed):
        control: Any = np.int64(packed[at])
        length, distance = control >> 5, control & 31
        if length == 0:
            length = distance + 1
            if at + 1 + length > len(packed) or size + length > len(out):
                return False
            for i in range(length):
                out[size + i] = packed[at + 1 + i]
            at += 1 + length
        else:
            n_bytes = 3 if length == 7 else 2
            if at + n_bytes > len(packed):
                return False
            length += 2 + (np.int64(packed[at + 1]) if length == 7 else 0)
            distance = (distance << 8) + np.int64(packed[at + n_bytes - 1]) + 1
            if distance > size or size + length > len(out):
                return False
            for i in range(size, size + length):
                out[i] = out[i - distance]
            at += n_bytes
        size += length
    return size == len(out)
