import pytest

import surffeat as sf


@pytest.fixture
def tmp_path(tmp_path_factory):
    """A folder that is not named after the test: errors quote the path, so `match=` would find the test's own words."""
    return tmp_path_factory.mktemp("io")


@pytest.fixture
def read(tmp_path):
    """A function that saves bytes or text under a name, and loads that file."""

    def save_and_load(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sf.load(tmp_path / name)

    return save_and_load
