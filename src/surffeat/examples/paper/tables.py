"""Our accuracies beside the paper's, and which differences the seeds support."""

import statistics
from collections.abc import Sequence
from typing import Any

from scipy.stats import ttest_ind_from_stats

from surffeat.examples.paper.digitizers import DIGITIZATIONS
from surffeat.examples.paper.inputs import DIGITIZATION_KINDS, INPUTS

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
_CLAIMS = (
    ("curvature", "xyz"),
    ("curvature", "shot16"),
    ("curvature", "shot64"),
    ("curvature", "hks"),
    ("curvature", "gaussian_curvature"),
    ("multiscale", "curvature"),
    ("multiscale", "hks"),
)

Rows = Sequence[dict[str, Any]]


def leads(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether the first has the higher mean, by Welch's two-sided t-test at 5%. A single run supports nothing."""
    if min(len(first), len(second)) < 2 or statistics.mean(first) <= statistics.mean(second):
        return False
    a, b = ((statistics.mean(values), statistics.stdev(values), len(values)) for values in (first, second))
    return a[1] == b[1] == 0 or bool(ttest_ind_from_stats(*a, *b, equal_var=False).pvalue < 0.05)


def accuracy_table(rows: Rows, task: str) -> str:
    """Markdown: mean ± sample deviation over the seeds in paper.csv's `rows`, for the networks that ran.

    Bold marks each line's best, and the inputs with several seeds that it does not lead.
    """
    lines = []
    for network, name in NETWORK_NAMES.items():
        if any(ours := [_accuracies(rows, task=task, network=network, features=x) for x in INPUTS]):
            lines.append([name, "ours", *_cells(ours)])
            lines.append(["", "paper", *_cells([[value] for value in REPORTED[task, network]] + [[], []])])
    return _markdown(["network", "", *INPUTS], lines)


def claims_table(rows: Rows) -> str:
    """Markdown: for pairs of inputs, in how many lines of task and network one `leads` the other."""
    lines = []
    for claim in _CLAIMS:
        pairs = [[_accuracies(rows, task=t, network=n, features=x) for x in claim] for t, n in REPORTED]
        pairs = [pair for pair in pairs if all(pair)]
        better, worse = sum(leads(a, b) for a, b in pairs), sum(leads(b, a) for a, b in pairs)
        lines.append([*claim, str(better), str(len(pairs) - better - worse), str(worse)])
    return _markdown(["input", "against", "better", "undecided", "worse"], lines)


def digitization_table(rows: Rows) -> str:
    """Markdown of digitization.csv's `rows`, marked as `accuracy_table` is, but by column."""
    inputs = [x for x in DIGITIZATION_KINDS if _accuracies(rows, features=x)]
    columns = [_cells([_accuracies(rows, features=x, digitization=name) for x in inputs]) for name in DIGITIZATIONS]
    return _markdown(["input", *DIGITIZATIONS.values()], list(zip(inputs, *columns, strict=True)))


def _accuracies(rows: Rows, **wanted: str) -> list[float]:
    return [row["accuracy"] for row in rows if wanted.items() <= row.items()]


def _markdown(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heading, ["---"] * len(heading), *lines))


def _cells(accuracies: list[list[float]]) -> list[str]:
    best = max(filter(None, accuracies), key=statistics.mean, default=[])
    texts = []
    for values in accuracies:
        text = f"{statistics.mean(values):.1f}" if values else ""
        if values and (values == best or (min(len(values), len(best)) > 1 and not leads(best, values))):
            text = f"**{text}**"
        texts.append(f"{text} ± {statistics.stdev(values):.1f}" if len(values) > 1 else text)
    return texts
