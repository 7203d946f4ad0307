import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["test_*.py"]


@pytest.fixture(autouse=True)
def _one_seeded_thread():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def workspace():
    from surffeat.examples import Workspace

    return Workspace()


@pytest.fixture(scope="session")
def write_off():
    """A function that writes a mesh to a path, making its folders."""

    def write(path, vertices, faces):
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [*vertices.tolist(), *([3, *face] for face in faces.tolist())]
        path.write_text(f"OFF\n{len(vertices)} {len(faces)} 0\n" + "".join(" ".join(map(str, r)) + "\n" for r in rows))
        return path

    return write


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    return torch.empty(0, device=request.param).device
