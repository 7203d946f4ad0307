"""Our accuracies beside the paper's."""

import statistics
from collections.abc import Sequence
from typing import Any

from surffeat.examples.paper.grid import INPUTS

# Test accuracy in percent from the paper's Tables 1 to 3, for the first six of INPUTS.
REPORTED = {
    ("human", "pointnet2"): (69.6, 71.4, 72.4, 78.1, 80.6, 74.5),
    ("human", "deltanet"): (72.4, 58.1, 66.2, 68.9, 86.8, 60.0),
    ("human", "diffusionnet"): (94.7, 95.0, 95.0, 95.1, 97.4, 95.4),
    ("rna", "pointnet2"): (35.4, 70.9, 71.9, 70.2, 72.4, 69.0),
    ("rna", "deltanet"): (29.2, 45.6, 56.5, 49.6, 55.5, 29.2),
    ("rna", "diffusionnet"): (82.6, 88.4, 89.1, 85.6, 89.4, 84.0),
    ("shrec11", "pointnet2"): (71.5, 69.8, 60.7, 60.8, 85.7, 96.2),
    ("shrec11", "deltanet"): (75.7, 54.9, 60.4, 98.6, 90.1, 98.8),
    ("shrec11", "diffusionnet"): (80.3, 52.6, 67.4, 98.9, 94.2, 99.1),
}
NETWORK_NAMES = {"pointnet2": "PointNet++", "deltanet": "DeltaNet", "diffusionnet": "DiffusionNet"}


def accuracy_table(rows: Sequence[dict[str, Any]], task: str) -> str:
    """Markdown: mean ± sample deviation over the seeds in paper.csv's `rows`, with each line's best in bold."""
    lines = [["network", "", *INPUTS], ["---"] * (2 + len(INPUTS))]
    for network, name in NETWORK_NAMES.items():
        own = [row for row in rows if (row["task"], row["network"]) == (task, network)]
        lines.append([name, "ours", *_cells([[r["accuracy"] for r in own if r["features"] == x] for x in INPUTS])])
        lines.append(["", "paper", *_cells([[value] for value in REPORTED[task, network]] + [[], []])])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(accuracies: list[list[float]]) -> list[str]:
    best = max((statistics.mean(values) for values in accuracies if values), default=None)
    texts = []
    for values in accuracies:
        text = f"{statistics.mean(values):.1f}" if values else ""
        text = f"**{text}**" if values and statistics.mean(values) == best else text
        texts.append(f"{text} ± {statistics.stdev(values):.1f}" if len(values) > 1 else text)
    return texts
