import os
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real meshes, format samples and data sets."""
    if not os.environ.get("SURFFEAT_DATA"):
        pytest.skip("SURFFEAT_DATA does not name a folder of real test data")
    return Path(os.environ["SURFFEAT_DATA"])


@pytest.fixture(scope="session")
def dataset(data, tmp_path_factory):
    """A function that unpacks `datasets/<name>.tar.xz`, once, and returns its folder."""
    folder = tmp_path_factory.mktemp("datasets")

    def unpacked(name):
        if not (folder / name).exists():
            with tarfile.open(data / "datasets" / f"{name}.tar.xz") as archive:
                archive.extractall(folder, filter="data")
        return folder / name

    return unpacked


@pytest.fixture
def geometric():
    """`torch_geometric.data`. PyG 2.8.1 calls `torch.jit.script` on import, which torch 2.16 no longer has."""
    torch = pytest.importorskip("torch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(torch.jit), "script", getattr(torch.jit, "script", lambda code: code))
        return pytest.importorskip("torch_geometric.data")
