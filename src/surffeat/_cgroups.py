"""The limits that Linux's control groups put on this process: a container's, a cluster job's or a service's.

See cgroups(7). A group's limit binds every group below it, so the smallest on the way up to the root counts.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def core_limit() -> float:
    """The CPU quota in cores, which may be a fraction, or infinity."""
    quotas = [
        _numbers(group / "cpu.max") + _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for group in _groups("cpu")
    ]
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def memory_limit() -> float:
    """The limit on memory in bytes, or infinity."""
    files = [group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes")]
    return min((limit for file in files for limit in _numbers(file)), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its visible ancestors, in version 1's hierarchy and version 2's."""
    memberships = [line.split(":", 2) for line in _text(_PROCESS / "cgroup").splitlines()]
    # Version 2's line names no controller.
    own = {name: PurePosixPath(path) for _, names, path in memberships for name in names.split(",")}
    for mount in map(str.split, _text(_PROCESS / "mountinfo").splitlines()):
        root, folder, filesystem, options = mount[3], Path(mount[4]), mount[-3], mount[-1].split(",")
        name = "" if filesystem == "cgroup2" else controller
        if name in own and (filesystem == "cgroup2" or (filesystem == "cgroup" and controller in options)):
            below = own[name].relative_to(root) if own[name].is_relative_to(root) else PurePosixPath()
            yield from (folder / group for group in (below, *below.parents))


def _numbers(path: Path) -> list[int]:
    """Leaves out "max" and -1, which mean no limit."""
    return [int(word) for word in _text(path).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
