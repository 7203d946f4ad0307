"""One call, packed so that it can run in any process and report any failure."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from surffeat.errors import SurfaceError


class Outcome(NamedTuple):
    """What a call returned, or else what it raised."""

    value: Any
    error: BaseException | None = None


class Call:
    """`function(*arguments)`. It travels by cloudpickle, which carries classes from scripts and notebooks too."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function = partial(function, *arguments)
        self._nonce = os.urandom(16)  # Dask would answer an equal call from memory, though the file may have changed

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return partial, (_unpack_and_call, cloudpickle.dumps(self._function), self._nonce)

    def __call__(self) -> Any:
        return self._function()


def _unpack_and_call(packed: bytes, _nonce: bytes) -> Any:
    return pickle.loads(packed)()


def attempt(call: Callable[[], Any]) -> Outcome:
    """Make the call, and catch what it raises."""
    try:
        return Outcome(call())
    except Exception as error:
        return Outcome(None, _portable(error))


def _portable(error: Exception) -> Exception:
    """A copy that survives pickling, and that keeps no frames alive."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, SurfaceError | OSError):
        copy.add_note("".join(traceback.format_exception(error)))
    return copy


def send_by_value(cls: type) -> None:
    """Let a class travel whole if its module was loaded from a file that a worker's `import` would not find."""
    from importlib.machinery import PathFinder

    import cloudpickle

    package = cls.__module__.partition(".")[0]
    module = sys.modules.get(cls.__module__)
    if package not in ("surffeat", "__main__") and hasattr(module, "__file__") and not PathFinder.find_spec(package):
        cloudpickle.register_pickle_by_value(module)
