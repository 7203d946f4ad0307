"""Digests that change whenever a result could."""

import hashlib
from collections.abc import Iterator
from enum import Enum
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any, cast

import numpy as np

from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

_CHANGES_NO_RESULT = {"adapters", "batch", "cli", "examples", "plotting"}

# The distributions that do the work, by a built-in kind's `method` or name.
_LIBRARIES = {"libigl": ("libigl",), "reference": ("robust-laplacian", "scipy"), "fpfh": ("open3d", "open3d-cpu")}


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
    return digest(surface.definition)


def kind_identity(kind: Kind) -> str | None:
    """Hash a kind's class name, version and options. None if it has no version, or an option that is not plain data."""
    try:
        return digest(_library_digest(), kind)
    except _OpaqueError:
        return None


@cache
def _library_digest() -> str:
    """Hash surffeat's own source, so that no upgrade depends on someone having raised a `version`."""
    return digest(list(_sources(resources.files("surffeat"))))


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.read_bytes()
        elif entry.is_dir() and entry.name not in {"__pycache__", *_CHANGES_NO_RESULT}:
            yield from _sources(entry)


@cache
def _installed_version(distribution: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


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
    if isinstance(value, type):
        return [value.__module__, value.__qualname__]
    if isinstance(value, Kind) and _has_own_version(value):
        return [value.name, cast(Any, value).version, object.__getstate__(value), _library_versions(value)]
    raise _OpaqueError


def _has_own_version(kind: Kind) -> bool:
    """A version inherited from a built-in kind says nothing about a subclass's own code."""
    users_classes = [cls for cls in type(kind).__mro__[:-1] if not cls.__module__.startswith("surffeat.")]
    is_declared = any("version" in getattr(owner, "__dict__", ()) for owner in (kind, *users_classes))
    return getattr(kind, "version", None) is not None and (is_declared or not users_classes)


def _library_versions(kind: Kind) -> list[str | None]:
    if not isinstance(kind, BuiltinKind):
        return []
    names = (getattr(kind, "method", None), *(vars(cls).get("name") for cls in type(kind).__mro__))
    return [_installed_version(library) for key in _LIBRARIES if key in names for library in _LIBRARIES[key]]
