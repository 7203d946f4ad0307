"""Kernels' machine code on disk. Importing a module afresh stands in for a new process."""

import errno
import importlib
import os
import sys
import textwrap
import zipfile
from pathlib import Path

import numba
import numpy as np
import pytest
from fresh import run
from numba.core.caching import IndexDataCacheFile

SOURCE = "from surffeat._kernels.jit import kernel\n@kernel\ndef double(x):\n    return x + x\n"


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def imported():
        sys.modules.pop("doubling", None)
        return importlib.import_module("doubling").double

    yield imported
    del sys.modules["doubling"]


def was_loaded(kernel):
    return bool(kernel.stats.cache_hits) and not kernel.stats.cache_misses


def blank_the_object_code(whole):
    start = max(whole.find(magic) for magic in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b".text"))
    return whole[:start] + bytes(500) + whole[start + 500 :]


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.nbi", lambda whole: b""),
        ("*.nbi", lambda whole: whole[:-20]),
        ("*.nbc", lambda whole: whole[: len(whole) // 2]),
        ("*.nbc", blank_the_object_code),
    ],
)
def test_a_damaged_file_is_compiled_again_and_replaced(new_kernel, tmp_path, files, damage):
    new_kernel()(1)
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))

    second, third = new_kernel(), new_kernel()

    assert (second(2), was_loaded(second), third(3), was_loaded(third)) == (4, False, 6, True)


def test_a_full_disk_does_not_end_the_call(new_kernel, monkeypatch):
    def fail(*paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    double = new_kernel()
    monkeypatch.setattr(os, "replace", fail)
    assert double(2) == 4


def test_two_signatures_saved_at_once_keep_their_own_code(new_kernel, monkeypatch):
    first, rival, save_index = new_kernel(), new_kernel(), IndexDataCacheFile._save_index

    def let_the_rival_finish_first(self, overloads):
        if overloads:
            monkeypatch.setattr(IndexDataCacheFile, "_save_index", save_index)
            rival(1)
            # Its index lands last and its code first, which is the order that does harm.
            indices = {path: path.read_bytes() for path in Path(self._cache_path).glob("*.nbi")}
            save_index(self, overloads)
            for path, index in indices.items():
                path.write_bytes(index)
        else:
            save_index(self, overloads)

    monkeypatch.setattr(IndexDataCacheFile, "_save_index", let_the_rival_finish_first)
    first(np.float32(0.5))

    later = new_kernel()
    assert (later(2**40 + 1), was_loaded(later)) == (2**41 + 2, True)


@pytest.mark.parametrize("name", ["library.zip", "library.whl"])
def test_a_kernel_imports_from_a_zip_file(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("doubling.py", SOURCE)
    code = f"import sys; sys.path.insert(0, {str(tmp_path / name)!r}); import doubling; print(doubling.double(21))"
    assert run(code, XDG_CACHE_HOME=str(tmp_path)).strip() == "42"


def test_a_change_to_a_helper_in_another_file_recompiles_the_kernel(tmp_path):
    package = tmp_path / "demo"
    package.mkdir()
    (package / "outer.py").write_text(
        "from surffeat._kernels.jit import kernel\n"
        "from demo.inner import value\n@kernel\ndef answer():\n    return value()\n"
    )
    for value in ("1", "22"):
        (package / "inner.py").write_text(
            f"from surffeat._kernels.jit import step\n@step\ndef value():\n    return {value}\n"
        )
        assert run("from demo.outer import answer; print(answer())", tmp_path).strip() == value


def test_the_checked_mode_catches_every_way_past_an_array_even_after_an_unchecked_run(tmp_path):
    (tmp_path / "reach.py").write_text(
        textwrap.dedent("""
        import numpy as np
        from surffeat._kernels.jit import kernel, step
        from surffeat._kernels.lanes import load4, peek, prefetch, repeat4, store, total

        @step
        def touch(array, way, i):
            prefetch(array, 1000)
            if way == 0:
                store(array, i, repeat4(1.0))
            return total(load4(array, i)) if way == 1 else peek(array, i) if way == 2 else array[i]

        @kernel
        def reach(array, way, i):
            return touch(array, way, i)

        def refused(way):
            for i in range(-1, 10):
                try:
                    reach(np.zeros(24)[8:16], way, i)
                except IndexError:
                    yield i
        """)
    )
    code = "from reach import refused; print([list(refused(way)) for way in range(4)])"
    assert run(code, tmp_path, NUMBA_BOUNDSCHECK="0").strip() == "[[], [], [], []]"
    past_four = [-1, 5, 6, 7, 8, 9]
    assert run(code, tmp_path, NUMBA_BOUNDSCHECK="1").strip() == str([past_four, past_four, [-1, 8, 9], [8, 9]])
