"""Refusing a job that cannot fit, before the system kills it halfway."""

from pathlib import Path

_ALWAYS_FITS = 256 * 2**20
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_memory() -> int:
    """Bytes that this process can still take, within its container's limit if it has one."""
    import psutil

    available = psutil.virtual_memory().available + psutil.swap_memory().free
    for path in _CONTAINER_LIMITS:
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return int(available)


def require_memory(n_bytes: int, job: str, advice: str) -> None:
    """Raise MemoryError if `job` needs more than is available."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:.1f} GB, and {available / 1e9:.1f} GB is available. {advice}"
        )
