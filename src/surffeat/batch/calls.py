"""One call, packed so that it can run in any process and report any failure."""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any, NamedTuple

from surffeat.errors import SurfaceError

_by_value_lock = threading.Lock()  # cloudpickle has one registry for all threads


class Outcome(NamedTuple):
    """What a call returned, or else what it raised."""

    value: Any
    error: BaseException | None = None


class Call:
    """`function(*arguments)`. It travels by cloudpickle, which carries classes from scripts and notebooks too.

    The classes of the modules in `by_value` are sent with their code instead of by name.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, by_value: Iterable[ModuleType] = ()) -> None:
        self._function = partial(function, *arguments)
        self._by_value = list(by_value)
        # Dask gives an equal call the stored result or error. This makes every call differ, so that each one runs.
        self._nonce = os.urandom(16)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        with ExitStack() as undo:
            if self._by_value:
                undo.enter_context(_by_value_lock)
            for module in self._by_value:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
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
    """A copy that survives pickling. Its traceback is only text, so it keeps no mesh in memory."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, SurfaceError | OSError):
        copy.add_note("".join(traceback.format_exception(error)))
    return copy


def unimportable_modules(classes: Iterable[type]) -> list[ModuleType]:
    """The modules of these classes that were loaded from a file which a worker's `import` would not find."""
    return [
        sys.modules[name]
        for name in {cls.__module__ for cls in classes}
        if (package := name.partition(".")[0]) not in ("surffeat", "__main__")
        and hasattr(sys.modules.get(name), "__file__")
        and not PathFinder.find_spec(package)
    ]
