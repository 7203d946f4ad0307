"""The experiments of Harrison, Benn and Sermesant (NeurIPS 2024): running the grid, and its tables and figures."""

from surffeat.examples.paper.grid import PRESETS, Cell, cells, config_of, run_folder, run_grid
from surffeat.examples.paper.inputs import INPUTS
from surffeat.examples.paper.records import read_rows
from surffeat.examples.paper.tables import REPORTED, accuracy_table

__all__ = [
    "INPUTS",
    "PRESETS",
    "REPORTED",
    "Cell",
    "accuracy_table",
    "cells",
    "config_of",
    "read_rows",
    "run_folder",
    "run_grid",
]
