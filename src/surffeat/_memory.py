"""Memory for a job: refusing one that cannot fit, before the system kills it halfway, and reusing the last one's."""

import numpy as np

from surffeat._cgroups import memory_limit

_ALWAYS_FITS = 256 * 2**20
_LARGEST_REUSED_BLOCK = 31 * 2**20  # glibc's thresholds follow blocks of up to 32 MiB


def available_memory() -> int:
    """Bytes that this process can still take, within its container's limit if it has one."""
    import psutil

    available = psutil.virtual_memory().available + psutil.swap_memory().free
    return int(min(available, memory_limit() - psutil.Process().memory_info().rss))


def expect_temporaries(n_bytes: int) -> None:
    """Let the next job reuse this one's pages. Faulting them in again costs a fifth of curvature's time.

    glibc keeps twice the size of the largest block that it has seen freed (mallopt(3)), so free an untouched one.
    """
    np.empty(min(n_bytes, _LARGEST_REUSED_BLOCK), np.uint8)


def require_memory(n_bytes: int, job: str, advice: str) -> None:
    """Raise MemoryError if `job` needs more than is available."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:.1f} GB, and {available / 1e9:.1f} GB is available. {advice}"
        )
