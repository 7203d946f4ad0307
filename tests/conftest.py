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
