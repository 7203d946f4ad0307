"""What a run is: its options, and the recipes that fill in those left out."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from surffeat._files import PathLike
from surffeat._options import positive_integer, positive_number
from surffeat.kinds import Kinds, resolve_kinds

TASKS = ("shrec11", "human", "rna", "folder", "generated", "generated_parts")
NETWORKS = ("diffusionnet", "pointnet2", "deltanet")
SCHEDULES = ("cosine", "step")
NORMALIZATIONS = ("radius", "area", "shared")


@dataclass(frozen=True)
class Config:
    """One training run. An option left at None comes from the recipe for the task and the network.

    Attributes:
        features: kinds, as for `compute_features`.
        data: the data set's folder. The generated tasks need none.
        seed: of the weights, the batches, the validation cut and, unless `split` is given, a random split.
        split: the seed of a random split into training and test shapes. With it, RNA ignores its own lists.
        validation: the share of the training shapes to hold out. If above 0, they are scored instead of the test set.
        schedule: "cosine" decay, or the paper's "step" schedule. Both stretch with `epochs`.
        n_points, n_eigen: the size of the point networks' samples, and of DiffusionNet's eigenbasis.
        width, depth: the network's channels and layers. PointNet++ has a fixed depth.
        dropout: drop half of the channels in the layers where the published network does.
        rotate: turn xyz, normals and principal directions at random while training.
        normalize: scale each shape's "radius" or "area" to 1, or all by one length "shared" by the training set.
        score_every: also score the held-out shapes every so many epochs, for the learning curve only.
        threads: how many threads compute the features and train. By default one per core.
        cache: a folder that keeps features and eigenpairs for other processes.
    """

    task: str = "generated"
    network: str = "diffusionnet"
    features: Kinds = ("curvature",)
    data: PathLike | None = None
    epochs: int | None = None
    seed: int = 0
    split: int | None = None
    validation: float = 0.0
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: Literal["cosine", "step"] = "cosine"
    n_points: int | None = None
    n_eigen: int | None = None
    width: int | None = None
    depth: int | None = None
    rotate: bool | None = None
    normalize: Literal["radius", "area", "shared"] = "radius"
    score_every: int | None = None
    device: str = "cpu"
    threads: int | None = None
    cache: PathLike | None = None
    dropout: bool | None = None

    def __post_init__(self) -> None:
        choices = {"task": TASKS, "network": NETWORKS, "schedule": SCHEDULES, "normalize": NORMALIZATIONS}
        for option, allowed in choices.items():
            if getattr(self, option) not in allowed:
                raise ValueError(f"{option} must be one of {', '.join(allowed)}, not {getattr(self, option)!r}")
        for option in ("epochs", "batch_size", "n_points", "n_eigen", "width", "depth", "score_every", "threads"):
            if getattr(self, option) is not None:
                vars(self)[option] = positive_integer(getattr(self, option), option)
        for option in ("seed", "split"):
            if (value := getattr(self, option)) is not None:
                if not 0 <= value == int(value):
                    raise ValueError(f"{option} must be a whole number from 0 up, not {value!r}")
                vars(self)[option] = int(value)
        if self.learning_rate is not None:
            vars(self)["learning_rate"] = positive_number(self.learning_rate, "learning_rate")
        if not 0 <= self.validation < 1:
            raise ValueError(f"validation must be at least 0 and below 1, not {self.validation!r}")
        if self.network == "pointnet2" and self.depth is not None:
            raise ValueError("PointNet++ has a fixed depth: leave depth out")
        vars(self).update(features=resolve_kinds(self.features), validation=float(self.validation))


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of a run that a task and a network imply."""

    epochs: int
    batch_size: int
    width: int
    depth: int = 4
    learning_rate: float = 1e-3
    step_share: float = 0.5  # the step schedule multiplies the rate by `step_factor` after each such share of the run
    step_factor: float = 0.5
    n_points: int = 1024
    n_eigen: int = 128
    embedding: int = 512
    dropout: bool = True
    rotate: bool = False


_DELTA: dict[str, Any] = {"learning_rate": 5e-3, "step_factor": 0.1}
_RECIPES = {
    # The paper has 100 epochs of single shapes at 1e-3. On meshes this small, most of such a step is overhead.
    ("shrec11", "diffusionnet"): Hyperparameters(60, 4, 64, learning_rate=2e-3, dropout=False, rotate=True),
    ("shrec11", "pointnet2"): Hyperparameters(100, 16, 64),
    ("shrec11", "deltanet"): Hyperparameters(100, 16, 32, embedding=1024),
    ("human", "diffusionnet"): Hyperparameters(100, 1, 128, step_share=0.2, rotate=True),
    ("human", "pointnet2"): Hyperparameters(100, 16, 64, step_share=0.2),
    ("human", "deltanet"): Hyperparameters(100, 8, 64, 8, step_share=0.3, **_DELTA),
    ("rna", "diffusionnet"): Hyperparameters(200, 1, 128, step_share=0.25, rotate=True),
    ("rna", "pointnet2"): Hyperparameters(200, 16, 64, step_share=0.25, n_points=2048),
    ("rna", "deltanet"): Hyperparameters(200, 8, 64, 6, step_share=0.15, n_points=2048, **_DELTA),
    ("generated", "diffusionnet"): Hyperparameters(15, 4, 16, 2, 1e-2, n_eigen=32, dropout=False, rotate=True),
    ("generated", "pointnet2"): Hyperparameters(15, 6, 16, learning_rate=5e-3, dropout=False),
    ("generated", "deltanet"): Hyperparameters(15, 6, 16, 2, 5e-3, embedding=64, dropout=False),
}


def hyperparameters_for(config: Config, segment: bool) -> Hyperparameters:
    """The task's recipe, with the options that `config` sets. A user's folder takes that of a task like it."""
    task = {"folder": "human" if segment else "shrec11", "generated_parts": "generated"}.get(config.task, config.task)
    recipe = _RECIPES[task, config.network]
    chosen = {name: value for name, value in vars(config).items() if value is not None and hasattr(recipe, name)}
    return replace(recipe, **chosen)
