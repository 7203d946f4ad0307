"""Decimal text to float64, inside kernels. The text must end with a line end, which stops every loop here."""

import math

import numpy as np

from surffeat._kernels.jit import step
from surffeat._kernels.lanes import peek
from surffeat._types import Ints

_PLUS, _MINUS, _POINT, _ZERO, _NINE, _HASH, _E = b"+-.09#e"
_LOWER_CASE = 32
_NAN, _INF = int.from_bytes(b"nan"), int.from_bytes(b"inf")
_LOWEST, _HIGHEST = -345, 310  # past these powers of ten, every number is 0 or infinite
_0, _1, _10, _32, _LOW_HALF, _FULL, _EXACT, _TOP_BIT = map(np.uint64, (0, 1, 10, 32, 2**32 - 1, 10**18, 2**53, 2**63))


def _leading_bits(power: int) -> tuple[int, int, int]:
    """10**power as (high + low / 2**64) * 2**exponent, with the top bit of the 64 in `high` set."""
    scaled = 10 ** max(power, 0) * 2**1400 // 10 ** max(-power, 0)
    spare = scaled.bit_length() - 128
    return *divmod(scaled >> spare, 2**64), spare + 64 - 1400


_POWERS = [_leading_bits(power) for power in range(_LOWEST, _HIGHEST + 1)]
_POWER_BITS = np.array([power[:2] for power in _POWERS], np.uint64)
_POWER_EXPONENTS = np.array([power[2] for power in _POWERS])
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])


@step
def _high_product(a: np.uint64, b: np.uint64) -> np.uint64:
    """The upper 64 bits of a * b."""
    middle = (a >> _32) * (b & _LOW_HALF) + ((a & _LOW_HALF) * (b & _LOW_HALF) >> _32)
    carry = (middle & _LOW_HALF) + (a & _LOW_HALF) * (b >> _32)
    return (a >> _32) * (b >> _32) + (middle >> _32) + (carry >> _32)


@step
def _times_power_of_ten(digits: np.uint64, power: int) -> float:
    if digits < _EXACT and -22 <= power <= 22:  # both factors are exact, so there is one rounding
        return float(digits) / _EXACT_POWERS[-power] if power < 0 else float(digits) * _EXACT_POWERS[power]
    if digits == _0 or power < _LOWEST:
        return 0.0
    if power > _HIGHEST:
        return math.inf
    row = power - _LOWEST
    exponent = _POWER_EXPONENTS[row] + 64
    while digits < _TOP_BIT:
        digits <<= _1
        exponent -= 1
    carried = _high_product(digits, _POWER_BITS[row, 1])
    low = digits * _POWER_BITS[row, 0] + carried
    high = _high_product(digits, _POWER_BITS[row, 0]) + (_1 if low < carried else _0)
    return math.ldexp(float(high | (_1 if low else _0)), exponent)  # the last bit tells a tie from a little more


@step
def _append_digits(text: Ints, at: int, digits: np.uint64) -> tuple[np.uint64, int, int]:
    """Return the longer number, where the digits that it had room for end, and where all end."""
    while _ZERO <= peek(text, at) <= _NINE and digits < _FULL:
        digits, at = digits * _10 + np.uint64(peek(text, at) - _ZERO), at + 1
    kept_to = at
    while _ZERO <= peek(text, at) <= _NINE:
        at += 1
    return digits, kept_to, at


@step
def read_number(text: Ints, start: int) -> tuple[float, int]:
    """Return the number at `start` and where it ends, which is `start` if there is none."""
    sign = -1.0 if text[start] == _MINUS else 1.0
    at = first = start + (text[start] == _MINUS or text[start] == _PLUS)
    digits, kept_to, at = _append_digits(text, at, _0)
    power, past_point = at - kept_to, text[at] == _POINT and text[at + 1] != _HASH  # 1.#INF is not 1 and a comment
    if past_point:
        digits, kept_to, end = _append_digits(text, at + 1, digits)
        power, at = power - (kept_to - at - 1), end
    if at == first + past_point:
        word = 0
        while at < first + 3 and text[at] > _NINE:
            word = word << 8 | text[at] | _LOWER_CASE
            at += 1
        if past_point or (word != _NAN and word != _INF):
            return 0.0, start
        return math.nan if word == _NAN else sign * math.inf, at
    if text[at] | _LOWER_CASE == _E:
        direction = -1 if text[at + 1] == _MINUS else 1
        at = first = at + 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
        written = 0
        while _ZERO <= text[at] <= _NINE:
            if written < 10**12:
                written = written * 10 + text[at] - _ZERO
            at += 1
        if at == first:
            return 0.0, start
        power += direction * written
    return sign * _times_power_of_ten(digits, power), at
