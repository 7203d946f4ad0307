"""Limits of containers and cluster jobs, on a made-up /proc and /sys laid out as cgroups(7) describes."""

import math
import sys

import pytest

from surffeat import _cgroups, _memory
from surffeat._kernels import threads

V2 = "30 20 0:26 / {}/unified rw,relatime shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """31 20 0:27 /docker/abc {0}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
32 20 0:28 /docker/abc {0}/memory rw - cgroup cgroup rw,memory
33 20 0:29 / {0}/other rw - tmpfs tmpfs rw"""
LAYOUTS = {
    "container": ("0::/", V2, {"unified/cpu.max": "50000 100000", "unified/memory.max": "4000000000"}),
    "job whose parent has the tighter limit": (
        "0::/slurm/job:1/step",
        V2,
        {
            "unified/slurm/job:1/cpu.max": "50000 100000",
            "unified/slurm/job:1/memory.max": "4000000000",
            "unified/slurm/job:1/step/cpu.max": "max 100000",
            "unified/slurm/job:1/step/memory.max": "9000000000",
            "unified/slurm/another/memory.max": "1",
        },
    ),
    "version 1, nested in a container": (
        "4:memory:/docker/abc/task\n3:cpu,cpuacct:/docker/abc/task\n0::/",
        V1,
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "-1",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "cpu,cpuacct/task/cpu.cfs_quota_us": "25000",
            "cpu,cpuacct/task/cpu.cfs_period_us": "50000",
            "memory/memory.limit_in_bytes": "9223372036854771712",
            "memory/task/memory.limit_in_bytes": "4000000000",
        },
    ),
}


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(_cgroups, "_PROCESS", tmp_path)
    threads._core_limit.cache_clear()
    yield tmp_path
    threads._core_limit.cache_clear()


@pytest.mark.skipif(sys.platform == "win32", reason="the folders have colons in their names")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_limit_above_the_process_bounds_its_threads_and_memory(system, layout):
    groups, mounts, files = LAYOUTS[layout]
    for name, text in (files | {"cgroup": groups, "mountinfo": mounts.format(system)}).items():
        (system / name).parent.mkdir(parents=True, exist_ok=True)
        (system / name).write_text(text + "\n")

    assert (_cgroups.core_limit(), _cgroups.memory_limit()) == (0.5, 4e9)
    assert threads.usable_cores() == 1
    assert _memory.available_memory() < 4e9


def test_a_system_without_control_groups_sets_no_limit(system):
    assert _cgroups.core_limit() == _cgroups.memory_limit() == math.inf
