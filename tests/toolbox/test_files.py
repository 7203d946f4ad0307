import os
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from surffeat import _partial
from surffeat._files import replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, links and locks")


def save(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


@contextmanager
def writer(path):
    """Another process, in the middle of a save that it finishes on reading a line."""
    program = (
        "import sys, pathlib, surffeat._files as files\n"
        "with files.replacing(pathlib.Path(sys.argv[1])) as file: file.write(b'theirs'); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        yield other


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_saving_over_a_file_keeps_its_permissions(tmp_path, mode):
    path = tmp_path / "a"
    path.touch()
    path.chmod(mode)
    os.utime(path, (0, 0))

    save(path)

    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"new")
    assert path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_permissions(tmp_path):
    save(tmp_path / "a")
    (tmp_path / "b").touch()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "b").stat().st_mode


def test_saving_writes_through_a_link_whether_or_not_its_target_exists(tmp_path):
    (tmp_path / "link").symlink_to("store/real")
    for content in b"first", b"second":
        save(tmp_path / "link", content)
        assert (tmp_path / "link").is_symlink()
        assert (tmp_path / "store/real").read_bytes() == content


def test_saving_replaces_neither_a_linked_pipe_nor_a_loop_of_links(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, target in {"link": "pipe", "loop": "loop"}.items():
        (tmp_path / name).symlink_to(target)
        with pytest.raises(OSError, match="not a regular file"):
            save(tmp_path / name)
    assert (tmp_path / "pipe").is_fifo()


def test_a_save_removes_what_a_killed_writer_left_and_spares_live_writers_however_slow(tmp_path):
    with writer(tmp_path / "live") as live, replacing(tmp_path / "ours") as ours:
        ours.write(b"ours")
        spared = set(tmp_path.glob("*.part"))
        for path in spared:
            os.utime(path, (0, 0))
        with writer(tmp_path / "killed") as killed:
            killed.kill()
        assert len(set(tmp_path.glob("*.part"))) == 3

        save(tmp_path / "a")

        assert set(tmp_path.glob("*.part")) == spared
        live.communicate(b"\n")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a": b"new",
        "live": b"theirs",
        "ours": b"ours",
    }


def test_another_machines_partial_file_goes_only_once_it_is_old(tmp_path):
    fresh, old, users = (tmp_path / name for name in (".surffeat-far-1.part", ".surffeat-far-2.part", "film.part"))
    for path in fresh, old, users:
        path.touch()
    for path in old, users:
        os.utime(path, (0, 0))

    save(tmp_path / "a")

    assert set(tmp_path.glob("*.part")) == {fresh, users}


def test_filling_a_folder_lists_a_bounded_number_of_names_per_save(tmp_path, monkeypatch):
    listed, sweep = [], _partial.sweep
    monkeypatch.setattr(_partial, "sweep", lambda folder: listed.append(sweep(folder)) or listed[-1])
    for index in range(1000):
        save(tmp_path / str(index))
    assert sum(listed) < 100 * 1000  # a sweep at every save would list 500,000
    assert listed[-1] > 980
