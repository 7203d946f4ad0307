"""What a run is: its options, and the recipes that fill in those left out."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from surffeat._files import PathLike
from surffeat._options import positive_integer, positive_number
from surffeat.examples.networks import NETWORK_TYPES
from surffeat.examples.networks.base import Hyperparameters
from surffeat.kinds import Kinds, resolve_kinds

TASKS = ("shrec11", "human", "rna", "folder", "generated", "generated_parts")
NETWORKS = tuple(NETWORK_TYPES)
SCHEDULES = ("cosine", "step")
NORMALIZATIONS = ("auto", "radius", "area", "shared")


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
            "auto" is "shared" for a folder whose shapes share a unit, and else "radius".
        score_every: also score the held-out shapes every so many epochs, for the learning curve only.
        threads: how many threads compute the features and train. By default one per core.
        cache: a folder that keeps features and eigenpairs for other processes.
    """

    task: str = "generated"
    network: str = "diffusionnet"
    features: Kinds = ("multiscale",)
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
    normalize: Literal["auto", "radius", "area", "shared"] = "auto"
    score_every: int | None = None
    device: str = "cpu"
    threads: int | None = None
    cache: PathLike | None = None
    dropout: bool | None = None

    def __post_init__(self) -> None:
        choices: dict[str, Any] = {
            "task": TASKS,
            "network": NETWORK_TYPES,
            "schedule": SCHEDULES,
            "normalize": NORMALIZATIONS,
        }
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
        if self.depth is not None and "depth" not in NETWORK_TYPES[self.network].options():
            raise ValueError(f"{self.network} has a fixed depth: leave depth out")
        vars(self).update(features=resolve_kinds(self.features), validation=float(self.validation))


def hyperparameters_for(config: Config, segment: bool) -> Hyperparameters:
    """The task's recipe, with the options that `config` sets. A user's folder takes that of a task like it."""
    task = {"folder": "human" if segment else "shrec11", "generated_parts": "generated"}.get(config.task, config.task)
    recipe = NETWORK_TYPES[config.network].recipes.get(task, Hyperparameters())
    chosen = {name: value for name, value in vars(config).items() if value is not None and hasattr(recipe, name)}
    return replace(recipe, **chosen)
