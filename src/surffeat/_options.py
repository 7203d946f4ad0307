"""Checks on options that are lengths, counts and the like."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np


def positive_number(value: Any, option: str) -> float:
    """Check an option that is a length, a time or the like."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{option} must be a positive, finite number, not {value!r}")
    return float(value)


def positive_integer(value: Any, option: str) -> int:
    """Check an option that is a count."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{option} must be a positive integer, not {value!r}")
    return int(value)


def settle(kind: object, option: str, check: Callable[[Any, str], Any], *, several: bool = False) -> None:
    """Check an option of a frozen kind and store it in a plain, hashable form. None stays if it is the default."""
    value = getattr(kind, option)
    if value is None and getattr(type(kind), option) is None:
        return
    if several and np.ndim(value) == 1:
        if not len(value):
            raise ValueError(f"{option} is empty")
        value = tuple(check(item, option) for item in value)
    else:
        value = check(value, option)
    object.__setattr__(kind, option, value)
