"""A model and the state of its training, in one npz file that holds only numbers and JSON."""

import json
import os
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from surffeat._files import PathLike, check_format, read_npz, replacing, write_npz
from surffeat.cache import digest
from surffeat.examples.config import Config
from surffeat.examples.model import Model
from surffeat.examples.preparation import View
from surffeat.examples.scaling import Sizes
from surffeat.kinds import BUILTIN_KINDS, Kinds, resolve_kinds
from surffeat.kinds.protocol import Kind

FILE_NAME = "checkpoint.npz"
_FORMAT, _VERSION = "surffeat checkpoint", 2  # 2 added the lengths that a run's shapes share


class Epoch(NamedTuple):
    """A point of the learning curve. Accuracies are in percent."""

    epoch: int
    loss: float
    training_accuracy: float
    held_out_accuracy: float | None
    seconds: float


class Checkpoint(NamedTuple):
    model: Model
    curve: list[Epoch]
    moments: dict[int, dict[str, Tensor]]  # Adam's state; empty once the run is over
    data: str  # a digest of the training shapes and their labels
    first_version: int = _VERSION  # of the format when the run began, which says what its defaults were


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write the file whole or not at all."""
    model, curve, moments, data, first_version = checkpoint
    tensors = {f"model.{name}": value for name, value in model.state_dict().items()}
    tensors |= {f"adam.{place}.{name}": value for place, state in moments.items() for name, value in state.items()}
    record = {
        "config": describe(model.config),
        "view": model.view._asdict(),
        "classes": model.classes.tolist(),
        "columns": model.columns,
        "trained_on": model.trained_on,
        "curve": [epoch._asdict() for epoch in curve],
        "data": data,
        "sizes": model.sizes and model.sizes._asdict(),
        "first_version": first_version,
    }
    arrays = {name: value.numpy(force=True) for name, value in tensors.items()}
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    with replacing(path) as file:
        write_npz(file, arrays, {"format": _FORMAT, "version": _VERSION})


def load_checkpoint(path: PathLike, features: Kinds | None = None) -> Checkpoint:
    """Read a checkpoint, or the one in a run's folder. `features` supplies the kinds that are not built in."""
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    arrays, metadata = read_npz(path)
    check_format(path, metadata, _FORMAT, _VERSION)
    own = {} if features is None else resolve_kinds(features)
    try:
        record = json.loads(arrays.pop("record").tobytes())
        version = record.get("first_version", 1)
        kinds = {name: _kind_from(kind, own.get(name), path, version) for name, kind in record["config"]["features"]}
        config = Config(**record["config"] | {"features": kinds})
        view, sizes = View(**record["view"]), Sizes(**record["sizes"]) if record.get("sizes") else None
        with torch.random.fork_rng(devices=[]):
            model = Model(config, view, record["classes"], record["columns"], record["trained_on"], sizes)
        model.load_state_dict({name: torch.from_numpy(arrays.pop(f"model.{name}")) for name in model.state_dict()})
        moments: dict[int, dict[str, Tensor]] = {}
        for key, array in arrays.items():
            _, place, name = key.split(".")
            moments.setdefault(int(place), {})[name] = torch.from_numpy(array)
        curve = [Epoch(**epoch) for epoch in record["curve"]]
        return Checkpoint(model.eval(), curve, moments, record["data"], version)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged: an entry is missing or malformed ({error})") from error


def load_model(path: PathLike, features: Kinds | None = None) -> Model:
    """The model in a checkpoint or a run's folder, on the CPU. `features` supplies the kinds that are not built in."""
    return load_checkpoint(path, features).model


def stored_features(path: Path) -> tuple[Any, int]:
    """A checkpoint's features, as `describe` would give them today, and its `first_version`."""
    arrays, metadata = read_npz(path)
    check_format(path, metadata, _FORMAT, _VERSION)
    record = json.loads(arrays["record"].tobytes())
    version = record.get("first_version", 1)
    features = [
        (name, _describe_kind(_kind_from(kind, None, path, version)) if "kind" in kind else kind)
        for name, kind in record["config"]["features"]
    ]
    return json.loads(json.dumps(features)), version


def describe(config: Config) -> dict[str, Any]:
    """The options as JSON values, without those that belong to one machine."""
    options = {name: value for name, value in vars(config).items() if name not in ("device", "threads", "cache")}
    options["data"] = None if config.data is None else os.fspath(Path(config.data).expanduser().absolute())
    options["features"] = [(name, _describe_kind(kind)) for name, kind in resolve_kinds(config.features).items()]
    return dict(json.loads(json.dumps(options)))


def _describe_kind(kind: Any) -> dict[str, Any]:
    if type(kind) in BUILTIN_KINDS.values():
        return {"kind": kind.name, "options": asdict(kind)}
    return {"class": type(kind).__qualname__, "options": digest(repr(kind)) if is_dataclass(kind) else None}


def _kind_from(description: dict[str, Any], own: Kind | None, path: Path, version: int) -> Kind:
    if "kind" in description:
        options = {name: tuple(v) if isinstance(v, list) else v for name, v in description["options"].items()}
        if options.get("radius") is not None:  # 0.1.0 recorded its default of 5 rings beside a radius
            options.pop("rings", None)
        kind_type = BUILTIN_KINDS[description["kind"]]
        if version == 1 and hasattr(kind_type, "denoise"):  # 0.1.0 took noisy data as it was given
            options["denoise"] = False
        return kind_type(**options)
    if own is None or _describe_kind(own) != description:
        raise ValueError(f"{path} was trained on your own kind {description['class']}: pass the same one in features=")
    return own
