"""Score the candidates for `multiscale` on validation shapes: python -m benchmarks.multiscale_choice DATA"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import surffeat as sf
from surffeat.examples import Workspace, keep_freed_memory, train
from surffeat.examples.paper import Cell, config_of
from surffeat.examples.paper.records import record

_EPOCHS = {
    ("rna", "pointnet2"): 10,
    ("human", "pointnet2"): 4,
    ("human", "diffusionnet"): 2,
    ("shrec11", "diffusionnet"): 6,
    ("shrec11", "deltanet"): 6,
}


@dataclass(frozen=True)
class Candidate:
    """Blocks of columns, side by side."""

    blocks: tuple[str, ...]
    name = "candidate"

    def compute(self, surface):
        mass, multiscale = sf.laplacian(surface)[1], sf.Multiscale().compute(surface)
        offsets = surface.vertices - mass @ surface.vertices / mass.sum()
        offsets /= np.sqrt(mass @ (offsets**2).sum(axis=1) / mass.sum())
        outwardness = (offsets * sf.Normals().compute(surface)).sum(axis=1)
        blocks = {
            "k1k2": lambda: sf.Curvature(rings=5).compute(surface),
            "rings": lambda: np.arcsinh(sf.Curvature((2, 5)).compute(surface) * mass.sum() ** 0.5 / 10),
            "defect": lambda: sf.AngleDefect().compute(surface),
            "log_hks": lambda: np.log(sf.HKS().compute(surface)),
            "log_wks": lambda: np.log(sf.WKS().compute(surface) + 0.03),
            "radial": lambda: np.column_stack([np.linalg.norm(offsets, axis=1), outwardness]),
            "smooth": lambda: multiscale[:, :12],
            "heat": lambda: multiscale[:, 12:20],
            "wave": lambda: multiscale[:, 20:],
        }
        return np.hstack([blocks[name]() for name in self.blocks])


_CANDIDATES = ["k1k2", "rings+defect+log_hks", "smooth+heat", "smooth+heat+log_wks", "smooth+heat+wave"]
_CANDIDATES += ["smooth+heat+wave+radial"]


def _score(data, pair):
    workspace, rows = Workspace(), []
    for name in _CANDIDATES:
        cell = Cell(*pair, name, 0)
        options = {"epochs": _EPOCHS[pair], "validation": 0.3, "threads": 1}
        config = config_of(cell._replace(features=Candidate(tuple(name.split("+")))), "short", data, **options)
        accuracy = train(config, workspace=workspace).metrics.accuracy
        rows.append(cell._asdict() | {"epochs": config.epochs, "validation_accuracy": accuracy})
        print(*rows[-1].values(), flush=True)
    return rows


if __name__ == "__main__":
    with ProcessPoolExecutor(2, initializer=keep_freed_memory) as pool:
        for scored in pool.map(partial(_score, sys.argv[1]), _EPOCHS):
            for row in scored:
                record(Path(__file__).with_name("results") / "multiscale_choice.csv", [row])
