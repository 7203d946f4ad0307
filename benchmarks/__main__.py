"""Run the benchmarks, print their tables, and write them and the plot to a folder."""

import argparse
import compileall
import csv
import importlib
import warnings
from pathlib import Path

import surffeat
from benchmarks import plots

SECTIONS = (
    "accuracy",
    "digitisations",
    "against_peers",
    "every_kind",
    "scaling",
    "hard_shapes",
    "interfaces",
    "scans",
    "loading",
    "folders",
    "masks",
    "fields",
    "training_loop",
)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--quick", action="store_true", help="small sizes and few repeats, written to build/benchmarks")
    options, root = parser.parse_args(), Path(__file__).parents[1]
    folder = root / ("build/benchmarks" if options.quick else "benchmarks/results")
    folder.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(surffeat.__file__).parent, quiet=1)  # as pip does when it installs
    warnings.simplefilter("ignore", surffeat.InvalidRowsWarning)
    for section in options.only:
        module = importlib.import_module(f"benchmarks.{section}")
        print(f"\n{module.__doc__}", flush=True)
        rows = [{name: _rounded(value) for name, value in row.items()} for row in module.run(options.quick)]
        names = list(dict.fromkeys(name for row in rows for name in row))
        _print_table([names, *([row.get(name) for name in names] for row in rows)])
        with (folder / f"{section}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, names, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        if section == "against_peers":
            plots.against_size(rows).savefig(folder / "against_peers.png", dpi=100)
        if section == "digitisations":
            plots.errors(rows).savefig(folder / "digitisations.png", dpi=100)
            plots.mask_beside_libigl(folder / "mask.png")


def _rounded(value):
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _print_table(table):
    cells = [["" if value is None else str(value) for value in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(*(cell.rjust(width) for cell, width in zip(row, widths, strict=True)), sep="  ", flush=True)


if __name__ == "__main__":
    main()
