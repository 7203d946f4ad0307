"""What the `Executor` interface does not tell about a Dask cluster: its size, and whether it is still there."""

from concurrent.futures import Executor
from typing import Any

_ANSWER_SECONDS = 20  # a busy scheduler answers within seconds, and a client that lost it gives up after 30


class SchedulerLostError(ConnectionError):
    """The Dask scheduler has gone, so work that was sent to it will never come back."""


def dask_client(executor: Executor | None) -> Any:
    """The client behind `client.get_executor()`, or None for any other executor."""
    return getattr(executor, "_client", None) if type(executor).__module__.startswith("distributed.") else None


def count_threads(client: Any) -> int:
    """Ask the scheduler how many threads its workers have. Raises SchedulerLostError if no answer comes."""
    try:
        return sum(client.nthreads(callback_timeout=_ANSWER_SECONDS).values())
    except Exception as error:  # the type depends on how far the client has got with closing
        raise SchedulerLostError("the batch's Dask scheduler has closed or stopped answering") from error
