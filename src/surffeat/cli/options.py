"""What the commands share."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import click

from surffeat.cli.kinds import KINDS_HELP, parse_kinds
from surffeat.features import Features
from surffeat.io import load
from surffeat.kinds import BUILTIN_KINDS
from surffeat.kinds.protocol import Kind
from surffeat.surface import Surface

type Triple = tuple[float, ...]

USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)  # what the user can put right
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
KINDS_EPILOG = f"The kinds are {', '.join(BUILTIN_KINDS)}."


class Reader(NamedTuple):
    """`--viewpoint` and `--up`: the side that the surfaces which a command reads should face."""

    viewpoint: Triple | None = None
    up: Triple | None = None

    def checked(self) -> Reader:
        """Refuse at once what `load` would refuse for every file."""
        if self.viewpoint and self.up:
            raise click.UsageError("give --viewpoint or --up, not both")
        if self.up and not any(self.up):
            raise click.UsageError("--up must be a direction, not 0,0,0")
        return self

    def load(self, path: Path) -> Surface:
        return load(path, viewpoint=self.viewpoint, up=self.up)


def triple(text: str) -> Triple:
    """Read `X,Y,Z`."""
    with suppress(ValueError):
        numbers = tuple(map(float, text.split(",")))
        if len(numbers) == 3 and all(map(math.isfinite, numbers)):
            return numbers
    raise click.BadParameter(f"give three finite numbers with commas between them, as in 0,0,1, not {text!r}")


viewpoint_option = click.option("--viewpoint", type=triple, metavar="X,Y,Z", help="A position that the surface faces.")
up_option = click.option("--up", type=triple, metavar="X,Y,Z", help="A direction that the surface faces.")
paths_argument = click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, readable=False, path_type=Path)
)
workers_option = click.option(
    "--workers", "-j", type=click.IntRange(min=1), help="Meshes at once; by default one per core."
)
progress_option = click.option(
    "--progress/--no-progress", default=None, help="Show a progress bar; by default only in a terminal."
)
normalize_option = click.option(
    "--normalize", type=click.Choice(["radius", "area"]), help="First centre the surface, and scale this to 1."
)


def kinds_option(default: str) -> Callable[[Any], Any]:
    """`--kinds`, which may be given several times."""
    return click.option("--kinds", "-k", default=[default], multiple=True, callback=_parsed, help=KINDS_HELP)


def _parsed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Kind]:
    try:
        return parse_kinds(",".join(texts))
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def column_key(text: str | None, features: Features) -> Any:
    """`--column` as a name, or as an index if it is a number that names no column."""
    return int(text) if text and text not in features.columns and text.removeprefix("-").isdecimal() else text


def say(line: str, *, err: bool = False) -> None:
    """Print one line. Control characters and stray bytes in a file's name are printed as escapes."""
    click.echo("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), err=err)


def cause(error: BaseException, source: Path) -> str:
    """What went wrong with a file, without its name."""
    message = str(error).removeprefix(f"{source}: ")
    is_plain = message and isinstance(error, USER_ERRORS)
    return message if is_plain else f"{type(error).__name__}: {message}"
