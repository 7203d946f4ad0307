"""An executor over fresh interpreters, each of which can die without harming the others.

`multiprocessing` does not fit: spawning runs the user's script again, forking hangs once OpenMP has been used, and
`ProcessPoolExecutor` gives up all its work when one process is killed.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, cast

# Ctrl-C is for the parent to handle. Collecting garbage while importing only costs time.
_START = (
    "import gc, signal; gc.disable(); signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"from {__name__} import serve; serve()"
)
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class WorkerDiedError(RuntimeError):
    """The process that worked on a mesh was killed, or crashed."""


class Workers(Executor):
    """Up to `count` processes, started as they are needed. A task that raises ends its process."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)  # each waits on one process
        self._own = threading.local()
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._is_shut = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the processes at once, with whatever they are working on."""
        with self._lock:
            self._is_shut = True
            for process in self._processes:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._processes:
            _reap(self._processes.pop())

    def _call(self, task: Callable[[], Any]) -> Any:
        request = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        process = self._process()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            with self._lock:
                self._processes.remove(process)
            code = _reap(process)
            how = f"was killed by signal {-code}, perhaps for lack of memory" if code < 0 else f"exited with {code}"
            raise WorkerDiedError(f"its worker process {how}") from None

    def _process(self) -> Any:
        with self._lock:
            if self._is_shut:
                raise WorkerDiedError("the workers were shut down")
            if getattr(self._own, "process", None) not in self._processes:
                self._own.process = _start()
                self._processes.add(self._own.process)
            return self._own.process


def _start() -> subprocess.Popen[bytes]:
    environment = os.environ | dict.fromkeys(_THREAD_COUNTS, "1")
    environment["PYTHONPATH"] = os.pathsep.join(str(entry) or os.curdir for entry in sys.path)
    command = [sys.executable, "-P", "-c", _START]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _reap(process: Any) -> int:
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            pipe.close()
    return cast(int, process.wait())


def exit_after(wait_for_parent: Callable[[], object]) -> None:
    """End this process, even in the middle of a task, as soon as the call returns or raises. It runs on a thread."""

    def watch() -> None:
        try:
            wait_for_parent()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def serve() -> None:
    """A worker's main loop: answer each task that arrives on the standard input."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a kind prints must stay out of the replies
    sys.stdout = sys.stderr
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        while True:
            tasks.put(pickle.load(requests))  # raises when the parent's end of the pipe closes

    exit_after(listen)
    while True:
        try:
            pickle.dump(pickle.loads(tasks.get())(), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except BrokenPipeError:  # the parent is gone, and `listen` has not noticed yet
            os._exit(1)
        if not gc.isenabled():  # the first task has finished the imports, so collect garbage from now on
            gc.freeze()
            gc.enable()
