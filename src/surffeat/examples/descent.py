"""The epochs of a run. Each has its own seed, so a resumed run goes on as it would have."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import cross_entropy

from surffeat.adapters import IGNORED
from surffeat.examples.config import Hyperparameters
from surffeat.examples.model import Model
from surffeat.examples.networks.sparse import n_bytes, on_device
from surffeat.examples.preparation import Prepared
from surffeat.examples.runtime import flushing_subnormals

_WEIGHT_DECAY = 1e-4
_SMOOTHING_OF_SHAPE_LABELS = 0.2
_WARM_UP = 0.03
# Adam moves each number by about its rate, and a larger step in a diffusion time blurs away all fine detail.
_HIGHEST_RATE_OF_TIMES = 2e-3
_VECTOR_KINDS = ("xyz", "normals", "principal_directions")


class Descent:
    """Adam, over shuffled batches of the training shapes."""

    def __init__(self, model: Model, shapes: Sequence[Prepared], labels: Sequence[np.ndarray]) -> None:
        self.model, self.shapes = model, _near_the_gpu(shapes, model.device)
        self.targets = [_targets(model, *pair) for pair in zip(shapes, labels, strict=True)]
        # The remainder is spread over the batches, as batch norm fails on a last batch of one shape.
        self.n_batches = max(1, len(shapes) // model.recipe.batch_size)
        has_batch_norm = any(isinstance(module, torch.nn.BatchNorm1d) for module in model.modules())
        if not model.view.segment and has_batch_norm and len(shapes) < 2 * self.n_batches:
            raise ValueError(f"{model.view.network} needs batches of at least 2 shapes to classify them")
        names, parameters = zip(*model.named_parameters(), strict=True)
        times = [place for place, name in enumerate(names) if name.endswith(".time")]
        others = [place for place in range(len(names)) if place not in times]
        self._places = others + times  # in the model, by the optimizer's numbers
        groups = [{"params": [parameters[place] for place in places]} for places in (others, times)]
        self.optimizer = torch.optim.Adam(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def moments(self) -> dict[int, dict[str, Tensor]]:
        """Adam's state, by each parameter's place in the model."""
        return {self._places[number]: state for number, state in self.optimizer.state_dict()["state"].items()}

    def restore(self, moments: dict[int, dict[str, Tensor]]) -> None:
        """Go on from what `moments` returned."""
        state = {self._places.index(place): state for place, state in moments.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})

    def run_epoch(self, epoch: int, after_batch: Callable[[], object]) -> tuple[float, float]:
        """Return the mean loss, and the accuracy in percent on the batches as they were met."""
        model, rng = self.model.train(), np.random.default_rng([self.model.config.seed, epoch])
        smoothing = 0.0 if model.view.segment else _SMOOTHING_OF_SHAPE_LABELS
        totals = torch.zeros(3, device=model.device)
        with (
            torch.random.fork_rng(devices=[model.device] if model.device.type == "cuda" else []),
            flushing_subnormals(),
        ):
            torch.manual_seed(rng.integers(2**63))
            for step, batch in enumerate(np.array_split(rng.permutation(len(self.shapes)), self.n_batches)):
                done = (epoch + (step + 0.5) / self.n_batches) / model.recipe.epochs
                self._set_rate(learning_rate(model.recipe, model.config.schedule, done))
                shapes = [self.shapes[place] for place in batch]
                targets = on_device(torch.cat([self.targets[place] for place in batch]), model.device)
                logits = model(shapes, augmented(model, shapes, rng))
                count = (targets != IGNORED).sum()
                loss = cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
                self.optimizer.zero_grad()
                (loss / count.clamp(min=1)).backward()
                self.optimizer.step()
                totals += torch.stack([loss.detach(), (logits.argmax(1) == targets).sum(), count])
                after_batch()
        mean_loss, accuracy = (totals[:2] / totals[2]).tolist()
        if not math.isfinite(mean_loss):
            raise ValueError(f"the loss is not finite in epoch {epoch + 1}: try a lower learning rate")
        return mean_loss, 100 * accuracy

    def _set_rate(self, rate: float) -> None:
        weights, times = self.optimizer.param_groups
        weights["lr"], times["lr"] = rate, rate * min(1, _HIGHEST_RATE_OF_TIMES / self.model.recipe.learning_rate)


def learning_rate(recipe: Hyperparameters, schedule: str, done: float) -> float:
    """The rate once the share `done` of the run has passed."""
    if schedule == "step":
        return recipe.learning_rate * recipe.step_factor ** (done // recipe.step_share)
    return recipe.learning_rate * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


def augmented(model: Model, shapes: Sequence[Prepared], rng: np.random.Generator) -> list[Tensor]:
    """The shapes' features. If the recipe rotates, those that are vectors get one random turn for each shape."""
    vectors = [(name, kind) for name, kind in model.kinds.items() if kind.name in _VECTOR_KINDS]
    names = {f"{name}_{column}" for name, kind in vectors for column in getattr(kind, "columns", ())}
    places = [place for place, column in enumerate(model.columns) if column in names]
    if not model.recipe.rotate or not places:
        return [shape.x for shape in shapes]
    features = [shape.x.clone() for shape in shapes]
    for x, turn in zip(features, Rotation.random(len(shapes), rng=rng).as_matrix(), strict=True):
        x[:, places] = (x[:, places].reshape(-1, 3) @ x.new_tensor(turn)).view(len(x), -1)
    return features


def _near_the_gpu(shapes: Sequence[Prepared], device: torch.device) -> Sequence[Prepared]:
    """Keep the shapes' operators on the GPU if they take under a quarter of its free memory. Else each step copies."""
    size = sum(n_bytes(shape.geometry) for shape in shapes)
    if device.type != "cuda" or 4 * size > torch.cuda.mem_get_info(device)[0]:
        return shapes
    return [replace(shape, geometry=on_device(shape.geometry, device)) for shape in shapes]


def _targets(model: Model, shape: Prepared, labels: np.ndarray) -> Tensor:
    if not model.view.segment:
        return torch.from_numpy(np.searchsorted(model.classes, labels))
    labels = labels[shape.vertices]
    known = shape.valid.numpy() & (labels != IGNORED)
    return torch.from_numpy(np.where(known, np.searchsorted(model.classes, labels), IGNORED))
