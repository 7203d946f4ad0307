"""`surffeat describe`: from folders of masks or meshes to one table."""

import warnings
from pathlib import Path
from typing import Any

import click

from surffeat import tables
from surffeat._files import replacing
from surffeat.batch.walk import passed_over, sort_out
from surffeat.cli.options import (
    FILE,
    KINDS_EPILOG,
    kinds_option,
    normalize_option,
    paths_argument,
    progress_option,
    say,
    workers_option,
)
from surffeat.export import spreadsheet_text


@click.command(epilog=KINDS_EPILOG)
@paths_argument
@kinds_option(",".join(tables.DEFAULT_KINDS))
@click.option("--out", "-o", required=True, type=FILE, help="The .csv file to write.")
@click.option("--regions", metavar="FILE", help="An .annot or .label.gii. {folder} and {stem} are those of each mesh.")
@click.option("--n-eigen", type=click.IntRange(min=0), default=10, help="The length of the ShapeDNA.")
@click.option("--bins", type=click.IntRange(min=0), default=8, help="The number of bins in each histogram.")
@click.option(
    "--limits", type=(str, float, float), multiple=True, metavar="COLUMN LOW HIGH", help="Fix a column's bins."
)
@normalize_option
@workers_option
@progress_option
def describe(paths: tuple[Path, ...], out: Path, limits: tuple[tuple[str, float, float], ...], **options: Any) -> None:
    """Write a table with a row for each shape, label or region.

    It has area, volume, sphericity, genus, parts, Willmore energy, ShapeDNA, and statistics of each kind.
    """
    if out.suffix.lower() != ".csv":
        raise click.UsageError(f"--out must name a .csv file, not {out}")
    found = [sort_out(path) if path.is_dir() else ([path], []) for path in paths]
    sources = list(dict.fromkeys(source for surfaces, _ in found for source in surfaces))
    if others := [other for _, rest in found for other in rest if other.absolute() != out.absolute()]:
        say(passed_over(others))
    with replacing(out) as file:  # first, so that a folder that cannot be written to costs no work
        with warnings.catch_warnings(action="ignore", category=tables.FailedShapesWarning):
            table = tables.describe(sources, limits={name: (low, high) for name, low, high in limits}, **options)
        escaped = table.rename(columns=spreadsheet_text)
        for name in {"source", "region", "error"} & set(table):
            escaped[name] = table[name].astype(object).map(_cell, na_action="ignore")
        file.write(escaped.to_csv(index=False).encode(errors="replace"))
    failed = table.dropna(subset="error")
    for source, error in zip(failed["source"], failed["error"], strict=True):
        say(f"failed: {source}: {error.rpartition(f'{source}: ')[2]}", err=True)
    say(f"{len(sources) - len(failed)} described, {len(failed)} failed, in {out}")
    if len(failed):
        raise SystemExit(1)


def _cell(value: Any) -> str:
    return spreadsheet_text(value) if isinstance(value, str) else str(value)
