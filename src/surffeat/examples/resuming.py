"""Finding the run that a config continues."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from surffeat.cache import digest
from surffeat.examples.checkpoint import FILE_NAME, Checkpoint, describe, load_checkpoint, stored_features
from surffeat.examples.config import Config
from surffeat.kinds import BUILTIN_KINDS, resolve_kinds


def run_to_resume(path: Path, config: Config) -> tuple[Checkpoint | None, Config]:
    """The checkpoint at `path`, if there is one, and `config` with the defaults that its run began with."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        return None, config
    earlier = load_checkpoint(path, config.features)
    meant = _as_meant_in(earlier.first_version, config)
    was, now = describe(earlier.model.config), describe(meant)
    if changed := [name for name in now if was[name] != now[name] and name not in ("data", "score_every")]:
        kinds = f" (it has {', '.join(earlier.model.kinds)})" if "features" in changed else ""
        raise ValueError(f"{path} belongs to a run that differs in {', '.join(changed)}{kinds}: choose another folder")
    if meant.features != config.features:
        defaults = 'curvature with method="quadric", over 5 rings unless it has a radius, and denoise=False'
        warnings.warn(f"{path} goes on with the features that it began with: {defaults}", stacklevel=3)
    return earlier, meant


def folders_of(configs: list[Config], out: Path) -> list[Path]:
    """For each config, the folder under `out` that holds a run on its features, or a new one.

    Runs are found by what they record, since a folder's name changes whenever a kind gains an option.
    """
    runs = {path.parent: stored_features(path) for path in sorted(out.expanduser().glob(f"*/{FILE_NAME}"))}
    wanted, folders = [describe(config)["features"] for config in configs], []
    for config, features in zip(configs, wanted, strict=True):
        found = [folder for folder, (stored, _) in runs.items() if stored == features]
        found += [
            folder
            for folder, (stored, version) in runs.items()
            if stored not in wanted and stored == describe(_as_meant_in(version, config))["features"]
        ]
        folders.append(found[0] if found else out / digest(features)[:12])
    return folders


def _as_meant_in(version: int, config: Config) -> Config:
    """In version 1, each shape was scaled by its radius, nothing was denoised, and curvature was a quadric."""
    if version > 1:
        return config
    kinds: dict[str, Any] = resolve_kinds(config.features)
    for name, kind in kinds.items():
        if type(kind) not in BUILTIN_KINDS.values():
            continue
        if hasattr(kind, "rings") and kind.method is None:
            kinds[name] = replace(kind, method="quadric")
        if hasattr(kind, "denoise"):
            kinds[name] = replace(kind, denoise=False)
    return replace(config, features=kinds, normalize="radius" if config.normalize == "auto" else config.normalize)
