"""Kinds and their options, written as text."""

from contextlib import suppress
from dataclasses import fields
from typing import Any

from surffeat.kinds import resolve_kinds
from surffeat.kinds.protocol import Kind

KINDS_HELP = "Kinds, separated by commas, each as [NAME=]KIND[:OPTION=VALUE]..., such as curvature:rings=3,hks."

_WORDS = {"none": None, "true": True, "false": False}


def parse_kinds(text: str) -> dict[str, Kind]:
    """Read `fine=curvature:rings=2:method=jet,hks:times=0.1/1`, where slashes separate a list. Raises ValueError."""
    kinds: dict[str, Kind] = {}
    for entry in filter(str.strip, text.split(",")):
        head, *options = entry.split(":")
        name, _, builtin = (part.strip() for part in head.rpartition("="))
        name = name or builtin
        if name in kinds:
            raise ValueError(f"two kinds are named {name!r}: give one a name, as in other={entry.strip()}")
        kinds[name] = _with_options(resolve_kinds(builtin)[builtin], options)
    return resolve_kinds(kinds)


def _with_options(default: Any, options: list[str]) -> Kind:
    known = [field.name for field in fields(default)]
    values = {}
    for option in options:
        key, equals, value = (part.strip() for part in option.partition("="))
        if key not in known:
            raise ValueError(f"{default.name} has no option {key!r}; its options are: {', '.join(known) or 'none'}")
        if not equals or key in values:
            raise ValueError(f"give {key} one value, as in {default.name}:{key}=VALUE")
        values[key] = tuple(map(_value, value.removesuffix("/").split("/"))) if "/" in value else _value(value)
    try:
        return type(default)(**values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{default.name}: {error}") from error


def _value(word: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(word)
    return _WORDS.get(word.lower(), word)
