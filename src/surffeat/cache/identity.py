"""Digests that change whenever a result could."""

import hashlib
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

_CHANGES_NO_RESULT = {"adapters", "batch", "cli", "examples", "plotting"}


class _OpaqueError(Exception):
    """A value whose effect on a result cannot be told by looking at it."""


def digest(*values: Any) -> str:
    """Hash plain values, arrays, containers of them, and kinds that have an identity."""
    hashed = hashlib.sha256()
    for part in _parts(values, ()):
        hashed.update(b"%d:" % len(part))
        hashed.update(part)
    return hashed.hexdigest()


def surface_identity(surface: Surface) -> str:
    """Hash all of a surface that a result can depend on."""
    return digest(surface.vertices, surface.faces, surface.normals, bool(surface.weld), bool(surface.orient))


def kind_identity(kind: Kind) -> str | None:
    """Hash a kind's version, options and code. None if that would not be enough to tell its results apart."""
    try:
        return digest(_library_digest(), kind)
    except _OpaqueError:
        return None


@cache
def _library_digest() -> str:
    """Hash surffeat's own source, so that no upgrade depends on someone having raised a `version`."""
    package = Path(__file__).parents[1]
    paths = sorted(path.relative_to(package).parts for path in package.rglob("*.py"))
    return digest([package.joinpath(*path).read_bytes() for path in paths if path[0] not in _CHANGES_NO_RESULT])


def _parts(value: Any, parents: tuple[int, ...]) -> Iterator[Any]:
    """Spell a value out as buffers, so that different values never give the same sequence."""
    yield f"{type(value).__module__}.{type(value).__qualname__}".encode()
    if id(value) in parents:
        yield b"cycle %d" % parents.index(id(value))
    elif type(value) is bytes:
        yield value
    elif value is None or value is ... or type(value) in (bool, int, float, complex, str, range, slice):
        yield ascii(value).encode()
    elif (type(value) is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    else:
        members = _members(value)
        yield b"%d" % len(members)
        for member in members:
            yield from _parts(member, (*parents, id(value)))


def _members(value: Any) -> list[Any]:
    if type(value) in (tuple, list):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if type(value) in (set, frozenset):
        return sorted(map(digest, value))
    if isinstance(value, Enum):
        return [value.name, value.value]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _function_members(value)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, ModuleType | MemberDescriptorType | np.ufunc):
        return [value.__name__]
    if isinstance(value, type):
        return [value.__module__, value.__qualname__]
    if isinstance(value, Kind):
        return _kind_members(value)
    raise _OpaqueError


def _kind_members(kind: Any) -> list[Any]:
    state = object.__getstate__(kind)
    own_classes = [cls for cls in type(kind).__mro__[:-1] if not cls.__module__.startswith("surffeat.")]
    definitions = [
        {name: value for name, value in vars(cls).items() if not name.startswith(("__", "_abc_"))}
        for cls in own_classes
    ]
    # A version inherited from a built-in kind says nothing about a subclass's own code.
    declares_version = any("version" in names for names in [*definitions, getattr(kind, "__dict__", {})])
    if (own_classes and not declares_version) or getattr(kind, "version", None) is None:
        raise _OpaqueError
    return [kind.version, state, definitions]


def _function_members(function: FunctionType) -> list[Any]:
    """Its code and the values that it reads. Functions of other modules count by name alone."""
    read = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
    for name, value in read.items():
        if isinstance(value, FunctionType | BuiltinFunctionType) and value.__module__ != function.__module__:
            read[name] = (value.__module__, value.__qualname__)
    try:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a variable not yet assigned
        raise _OpaqueError from None
    return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, read]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
