"""What the commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from surffeat.cli.kinds import KINDS_HELP, parse_kinds
from surffeat.kinds import BUILTIN_KINDS
from surffeat.kinds.protocol import Kind

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
KINDS_EPILOG = f"The kinds are {', '.join(BUILTIN_KINDS)}."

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


def say(line: str, *, err: bool = False) -> None:
    """Print one line. Control characters and stray bytes in a file's name are spelled out, so they stay text."""
    click.echo("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), err=err)


def cause(error: BaseException, source: Path) -> str:
    """What went wrong with a file, without its name."""
    message = str(error).removeprefix(f"{source}: ")
    is_plain = message and isinstance(error, ValueError | OSError | ImportError)
    return message if is_plain else f"{type(error).__name__}: {message}"
