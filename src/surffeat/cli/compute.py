"""`surffeat compute`: from folders of meshes to a folder of features."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from surffeat._extras import require
from surffeat.batch.calls import Outcome, attempt
from surffeat.batch.outputs import Job, Outputs, Report
from surffeat.batch.plan import plan
from surffeat.batch.streaming import count_workers, stream, with_progress
from surffeat.cli.options import FOLDER, KINDS_EPILOG, cause, kinds_option, normalize_option, say
from surffeat.compute import Recipe
from surffeat.features import FORMATS

_JOBS_PER_WORKER = 64  # a job is only two paths, and a long queue keeps the others busy beside one large mesh


@click.command(epilog=KINDS_EPILOG)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, readable=False, path_type=Path))
@kinds_option("curvature")
@click.option("--out", "-o", required=True, type=FOLDER, help="The folder to write to.")
@click.option("--format", type=click.Choice(FORMATS), default="npz")
@normalize_option
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float32")
@click.option("--workers", "-j", type=click.IntRange(min=1), help="Meshes at once; by default one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same folders.")
@click.option("--cache", type=FOLDER, help="Also keep each kind's result here, for runs with other kinds or formats.")
@click.option("--force", is_flag=True, help="Write every output again.")
@click.option("--progress/--no-progress", default=None, help="Show a progress bar; by default only in a terminal.")
def compute(
    paths: tuple[Path, ...],
    out: Path,
    format: str,
    workers: int | None,
    scheduler: str | None,
    force: bool,
    progress: bool | None,
    **options: Any,
) -> None:
    """Write the features of files and folders.

    The output of a/cow.obj inside an input folder is OUT/a/cow.obj.npz. Outputs that are up to date are skipped, so
    running a stopped command again resumes it.
    """
    outputs = Outputs(out, Recipe(**options), format, force)
    jobs = plan(paths, outputs)
    warnings, failures, n_computed = [], [], 0
    with _cluster(scheduler) as executor, outputs.tidied(jobs):
        # Locally, checking here spares starting the workers. A cluster checks its files itself.
        checked = ((job, job if executor else _unless_current(job, outputs)) for job in jobs)
        outcomes = stream(outputs.update, checked, executor, count_workers(workers, executor), _JOBS_PER_WORKER)
        with closing(outcomes):
            for job, (report, error) in with_progress(outcomes, len(jobs), progress):
                if error is not None:
                    remains = " (its earlier output is left as it was)" if outputs.record_of(job.name) else ""
                    failures.append(f"failed: {job.source}: {cause(error, job.source)}{remains}")
                    continue
                n_computed += report.was_computed
                if report.complaint:
                    warnings.append(f"warning: {job.source}: {report.complaint}")
    for line in warnings + failures:
        say(line, err=True)
    say(f"{n_computed} computed, {len(jobs) - n_computed - len(failures)} up to date, {len(failures)} failed, in {out}")
    if failures:
        raise SystemExit(1)


def _unless_current(job: Job, outputs: Outputs) -> Job | Outcome:
    return Outcome(Report(False)) if attempt(partial(outputs.is_current, job)).value else job


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = require("distributed", extra="dask", purpose="--scheduler")
    with distributed.Client(address, set_as_default=False) as client:
        if not client.nthreads():
            say(f"waiting for a worker to join {address}", err=True)
        yield client.get_executor(pure=False)
