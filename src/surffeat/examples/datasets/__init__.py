"""The tasks, each split into training and held-out shapes."""

from pathlib import Path

from surffeat.examples.config import Config
from surffeat.examples.datasets.folder import folder
from surffeat.examples.datasets.generated import generated
from surffeat.examples.datasets.published import human, rna, shrec11
from surffeat.examples.datasets.shapes import Shape, Split, cut

__all__ = ["Shape", "Split", "load_split"]


def load_split(config: Config) -> Split:
    """List the run's shapes, without opening them. With `config.validation`, no test shape is among them."""
    split = _training_and_test(config)
    if config.validation and split.training:
        split = cut(split.training, config.validation, config.seed)
    if not split.training or not split.held_out:
        raise ValueError(
            f"there are too few shapes: {len(split.training)} to train on, and {len(split.held_out)} to hold out"
        )
    return split


def _training_and_test(config: Config) -> Split:
    if config.task.startswith("generated"):
        return generated(segment=config.task == "generated_parts")
    if config.data is None:
        raise ValueError(f"the {config.task} task needs data: the folder that holds it")
    root = Path(config.data).expanduser().absolute()
    if not root.is_dir():
        raise FileNotFoundError(f"there is no folder {config.data}")
    seed = config.seed if config.split is None else config.split
    if config.task == "shrec11":
        return shrec11(_within(root, "shrec_16"), seed)
    if config.task == "human":
        return human(_within(root, "human_seg"))
    if config.task == "rna":
        return rna(_within(root, "rna"), config.split)
    return folder(root, seed)


def _within(root: Path, name: str) -> Path:
    """Take the folder that an archive was unpacked in for the archive's own."""
    return root / name if (root / name).is_dir() else root
