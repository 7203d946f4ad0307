"""The built-in kinds, and how a `kinds=` argument is read."""

from collections.abc import Iterable, Mapping

from surffeat.kinds.angle_defect import AngleDefect
from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.coordinates import XYZ, Normals
from surffeat.kinds.covariance import Covariance
from surffeat.kinds.curvature import (
    Curvature,
    Curvedness,
    GaussianCurvature,
    MeanCurvature,
    PrincipalDirections,
    ShapeIndex,
)
from surffeat.kinds.fpfh import FPFH
from surffeat.kinds.multiscale import Multiscale
from surffeat.kinds.protocol import Kind
from surffeat.kinds.shot import SHOT, SHOT16, SHOT64
from surffeat.kinds.spectral import HKS, SIHKS, WKS

type Kinds = str | Kind | Iterable[str | Kind] | Mapping[str, str | Kind]

_BUILTIN: tuple[type[BuiltinKind], ...] = (
    Curvature,
    GaussianCurvature,
    MeanCurvature,
    ShapeIndex,
    Curvedness,
    PrincipalDirections,
    AngleDefect,
    HKS,
    SIHKS,
    WKS,
    SHOT,
    SHOT64,
    SHOT16,
    FPFH,
    Covariance,
    Multiscale,
    XYZ,
    Normals,
)
BUILTIN_KINDS = {kind.name: kind for kind in _BUILTIN}


def resolve_kinds(kinds: Kinds) -> dict[str, Kind]:
    """Turn a name, a kind, a list of them or a mapping to them into kinds by result name."""
    if isinstance(kinds, Mapping):
        named = [(name, _as_kind(kind)) for name, kind in kinds.items()]
    else:
        listed = [kinds] if isinstance(kinds, str | Kind) or not isinstance(kinds, Iterable) else kinds
        named = [(kind.name, kind) for kind in map(_as_kind, listed)]
    if not named:
        raise ValueError("kinds is empty: ask for at least one")
    resolved: dict[str, Kind] = {}
    for name, kind in named:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a kind's name must be a non-empty string, not {name!r}")
        if name in resolved:
            raise ValueError(f"two kinds are named {name!r}: name them in a mapping, as in {{'a': ..., 'b': ...}}")
        resolved[name] = kind
    return resolved


def _as_kind(kind: object) -> Kind:
    if isinstance(kind, str):
        if kind not in BUILTIN_KINDS:
            raise ValueError(f"unknown kind {kind!r}; the kinds are {', '.join(BUILTIN_KINDS)}")
        return BUILTIN_KINDS[kind]()
    if isinstance(kind, type):
        raise TypeError(f"{kind.__name__} is a class: pass an instance, {kind.__name__}()")
    if not isinstance(kind, Kind):
        raise TypeError(f"{kind!r} is not a kind: pass a kind's name, or an object with `name` and `compute`")
    return kind
