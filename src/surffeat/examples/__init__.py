"""Three surface networks in plain PyTorch, their data sets, and a harness: `python -m surffeat.examples --help`."""

from surffeat._extras import require

require("torch", extra="torch", purpose="surffeat.examples")

from surffeat.examples.checkpoint import Epoch, load_model  # noqa: E402
from surffeat.examples.config import Config  # noqa: E402
from surffeat.examples.datasets import load_split  # noqa: E402
from surffeat.examples.evaluation import Scores, evaluate  # noqa: E402
from surffeat.examples.metrics import Metrics, Overlap  # noqa: E402
from surffeat.examples.model import Model  # noqa: E402
from surffeat.examples.preparation import Workspace  # noqa: E402
from surffeat.examples.runtime import keep_freed_memory  # noqa: E402
from surffeat.examples.training import Result, compare, train  # noqa: E402

__all__ = [
    "Config",
    "Epoch",
    "Metrics",
    "Model",
    "Overlap",
    "Result",
    "Scores",
    "Workspace",
    "compare",
    "evaluate",
    "keep_freed_memory",
    "load_model",
    "load_split",
    "train",
]
