"""Each operation on lanes, against NumPy."""

import numba
import numpy as np
import pytest

from surffeat._kernels import lanes
from surffeat._kernels.lanes import (
    absolute,
    bits_of,
    convert,
    count_set,
    floor,
    load4,
    load8,
    load16,
    mask_of_bits16,
    peek,
    permute,
    repeat4,
    sqrt,
    store,
    total,
    where,
)


def arithmetic(a, b):
    return a + b, a - b, a * b, a / b, 2 - a, a / 3, 0.5 * a


def comparisons(a, b):
    return a < b, a <= b, a > b, a >= b, (a < b) & (a > 0), (a < b) | (a > 0), (a < b) ^ (a > 0)


def whole_numbers(a, b):
    return a + b, a - b, a * b, a & b, a | b, a ^ b, a * 2 + 1


def samples(dtype, width):
    """Two (50, width) arrays with ties, zeros, infinities and NaNs."""
    rng = np.random.default_rng(0)
    values, special = rng.normal(size=(2, 50, width)) * 10, rng.choice([0, 1, -1, np.inf, np.nan], (2, 50, width))
    return np.where(rng.random(values.shape) < 0.4, special, values).astype(dtype)


@pytest.mark.parametrize(("load", "width", "dtype"), [(load4, 4, "f8"), (load8, 8, "f8"), (load16, 16, "f4")])
def test_floating_point_lanes_give_numpys_bits(load, width, dtype):
    calculate, compare = numba.njit(arithmetic), numba.njit(comparisons)

    @numba.njit
    def apply(left, right, values, masks):
        for i in range(len(left)):
            a, b = load(left, i), load(right, i)
            for k, value in enumerate(calculate(a, b) + (sqrt(a), absolute(a), floor(a), where(a < b, a, 7))):  # noqa: RUF005
                store(values, (k, i), value)
            for k, mask in enumerate(compare(a, b)):
                masks[:, k, i] = bits_of(mask), count_set(mask)

    (a, b), values, masks = samples(dtype, width), np.empty((11, 50, width), dtype), np.empty((2, 7, 50), int)
    apply(a, b, values, masks)

    with np.errstate(all="ignore"):
        expected = [*arithmetic(a, b), np.sqrt(a), np.abs(a), np.floor(a), np.where(a < b, a, 7)]
    np.testing.assert_array_equal(values, expected)
    np.testing.assert_array_equal(masks, [comparisons(a, b) @ 2 ** np.arange(width), np.sum(comparisons(a, b), -1)])


def test_whole_number_lanes_match_numpy():
    calculate = numba.njit(whole_numbers)

    @numba.njit
    def apply(a, b, out):
        for k, value in enumerate(calculate(load16(a, 0), load16(b, 0))):
            store(out, k, value)
        store(out, 7, where(mask_of_bits16(0b1000_0000_0000_0110), load16(a, 0), load16(b, 0)))
        return bits_of(load16(a, 0) != load16(b, 0))

    (a, b), out = np.random.default_rng(0).integers(-2, 3, (2, 16), np.int32), np.empty((8, 16), np.int32)
    assert apply(a, b, out) == (a != b) @ 2 ** np.arange(16)
    np.testing.assert_array_equal(out, [*whole_numbers(a, b), np.where(np.isin(np.arange(16), [1, 2, 15]), a, b)])


def test_lanes_are_addressed_like_the_flat_array_and_converted_like_astype():
    @numba.njit
    def apply(block, narrow, whole):
        store(narrow, 0, load4(block, (1, 2, 3)))  # runs on into the next rows
        store(narrow, 1, convert(convert(load4(block, 1), np.float32), np.float64) - load4(block, 1))
        store(narrow, 2, repeat4(peek(block, (0, 1))))
        store(whole, 0, load4(block, (0, 2)))
        return total(load16(block, 0))

    block = np.random.default_rng(0).normal(size=(3, 3, 4)) * 100
    flat, narrow, whole = block.ravel(), np.empty((3, 4), np.float32), np.empty(4, np.int32)
    assert apply(block, narrow, whole) == pytest.approx(flat[:16].sum(), rel=1e-13)
    rounding = flat[12:16].astype(np.float32) - flat[12:16]
    np.testing.assert_array_equal(narrow, np.float32([flat[23:27], rounding, flat[[4] * 4]]))
    np.testing.assert_array_equal(whole, flat[8:12].astype(np.int32))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_permuting_by_the_table_packs_the_set_lanes_of_every_mask(dtype):
    @numba.njit
    def pack(values, table, out):
        for bits in range(256):
            store(out, bits, permute(load8(values, 0), load8(table, bits)))

    values, out = np.arange(10, 18, dtype=dtype), np.empty((256, 8), dtype)
    pack(values, lanes.SET_LANES_FIRST, out)
    for bits, packed in enumerate(out):
        is_set = np.unpackbits(np.uint8(bits), bitorder="little") == 1
        np.testing.assert_array_equal(packed, [*values[is_set], *values[~is_set]])


def test_a_strided_array_is_refused():
    with pytest.raises(TypeError, match="C-contiguous"):
        numba.njit(lambda array: total(load4(array, 0)))(np.zeros(8)[::2])


def test_aligned_arrays_start_on_a_cache_line():
    arrays = [lanes.aligned_empty((n, 3), np.float32) for n in range(1, 20)]
    assert [(array.shape, array.ctypes.data % 64) for array in arrays] == [((n, 3), 0) for n in range(1, 20)]
