"""The `surffeat` command."""

from typing import Any

import click

from surffeat.cli.compute import compute
from surffeat.cli.demo import demo
from surffeat.cli.describe import describe
from surffeat.cli.info import info
from surffeat.cli.kinds import parse_kinds
from surffeat.cli.options import USER_ERRORS
from surffeat.cli.plot import plot

__all__ = ["Commands", "main", "parse_kinds"]


class Commands(click.Group):
    """Reports what the user can put right as a message, not as a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except USER_ERRORS as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, commands=[compute, describe, info, plot, demo], context_settings={"show_default": True})
@click.version_option(package_name="surffeat")
def main() -> None:
    """Per-vertex features of meshes and point clouds: curvature, HKS, SHOT and their relatives."""
