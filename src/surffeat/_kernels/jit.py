"""The two decorators that compile numba code: `kernel`, called from Python, and `step`, called from kernels.

With NUMBA_BOUNDSCHECK=1 in the environment, an index outside its array raises IndexError, in lanes too.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
from numba.core import codegen, config

from surffeat._kernels.machine_code import MachineCodeCache

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Full fastmath would delete NaN checks, and "arcp" would spoil correctly rounded divisions.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


@cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A hash of the module's source, and the modules of its own package that it imports names from."""
    loaded = sys.modules[module]
    source = cast(Any, loaded.__loader__).get_data(loaded.__file__)  # it may be inside a zip file
    imported = re.findall(rb"\nfrom (%b\.[\w.]+) import" % module.partition(".")[0].encode(), source)
    return hashlib.sha256(source).digest(), [name.decode() for name in imported]


@cache
def _source_digest(module: str) -> str:
    """Hash a module together with all of its package that it builds on."""
    modules = [module]
    for known in modules:
        modules += [name for name in _read_module(known)[1] if name not in modules and name in sys.modules]
    return hashlib.sha256(b"".join(_read_module(name)[0] for name in modules)).hexdigest()[:12]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial function that releases the GIL, on its first call, and keep the machine code on disk."""
    # numba's cache watches only the kernel's own file, but it files entries under the qualified name.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    compiled: Any = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError, OSError):  # no writable cache folder
        compiled._cache = MachineCodeCache(function)
    return cast(Function, compiled)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that is inlined into kernels. It cannot allocate, so it needs no reference counting."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, **options))


def compiles_for(feature: str) -> bool:
    """Whether kernels may use a processor feature, such as "avx512f". NUMBA_CPU_NAME=generic allows none."""
    chosen = cast(Any, config).CPU_FEATURES
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return f"+{feature}" in features.split(",")
