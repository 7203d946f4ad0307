"""The two decorators that compile numba code: `kernel`, called from Python, and `step`, called from kernels."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Full fastmath would delete NaN checks, and "arcp" would spoil correctly rounded divisions.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


@cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A hash of the module's source, and the modules of its own package that it imports names from."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = re.findall(rb"\nfrom (%b\.[\w.]+) import" % module.partition(".")[0].encode(), source)
    return hashlib.sha256(source).digest(), [name.decode() for name in imported]


@cache
def _source_digest(module: str) -> str:
    """Hash a module together with all of its package that it builds on."""
    modules = [module]
    for known in modules:
        modules += [name for name in _read_module(known)[1] if name not in modules and name in sys.modules]
    return hashlib.sha256(b"".join(_read_module(name)[0] for name in modules)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, on its first call, and keep the machine code on disk."""
    # numba's cache watches only the kernel's own file, but it files entries under the qualified name.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    try:
        return cast(Function, numba.njit(function, nogil=True, cache=True, **_OPTIONS))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(function, nogil=True, **_OPTIONS))


def step(function: Function) -> Function:
    """Compile a helper that is inlined into kernels. It cannot allocate, so it needs no reference counting."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, **options))
