"""`surffeat compute`: from folders of meshes to a folder of features."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from surffeat._extras import require
from surffeat._progress import PATIENCE, show_progress
from surffeat.batch.calls import Outcome, attempt
from surffeat.batch.cluster import SchedulerLostError, count_threads
from surffeat.batch.streaming import count_workers, shows_progress, stream, with_progress
from surffeat.batch.walk import passed_over
from surffeat.cli.options import (
    FOLDER,
    KINDS_EPILOG,
    Reader,
    Triple,
    cause,
    kinds_option,
    normalize_option,
    paths_argument,
    progress_option,
    say,
    up_option,
    viewpoint_option,
    workers_option,
)
from surffeat.cli.outputs import Job, Outputs, Report
from surffeat.cli.plan import plan
from surffeat.compute import Recipe
from surffeat.features import FORMATS, OVERLAYS

_JOBS_PER_WORKER = 64  # a job is only two paths, and a long queue keeps the others busy beside one large mesh
_CLOSING_SECONDS = 5  # by default a client waits a minute for a scheduler that has gone


@click.command(epilog=KINDS_EPILOG)
@paths_argument
@kinds_option("curvature")
@click.option("--out", "-o", required=True, type=FOLDER, help="The folder to write to.")
@click.option("--format", type=click.Choice(FORMATS), default="npz")
@click.option("--column", "-c", help="The column that viewers show of a ply or vtp, or the only one of a gii or curv.")
@click.option("--negate", is_flag=True, help="Change the signs in a gii or curv, as FreeSurfer's curvature has them.")
@normalize_option
@viewpoint_option
@up_option
@click.option(
    "--dtype", type=click.Choice(["float32", "float64"]), help="By default float32, unless xyz needs float64."
)
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same folders.")
@click.option("--cache", type=FOLDER, help="Also keep each kind's result here, for runs with other kinds or formats.")
@click.option("--force", is_flag=True, help="Write every output again.")
@progress_option
def compute(
    paths: tuple[Path, ...],
    out: Path,
    format: str,
    column: str | None,
    negate: bool,
    viewpoint: Triple | None,
    up: Triple | None,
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
    if column is not None and format in ("npz", "csv"):
        raise click.UsageError(f"--column is for a ply or vtp, or a gii or curv file, and the format is {format}")
    if negate and format not in OVERLAYS:
        raise click.UsageError(f"--negate is for a gii or curv file, and the format is {format}")
    outputs = Outputs(out.absolute(), Recipe(**options), format, force, Reader(viewpoint, up).checked(), column, negate)
    jobs, others = plan(paths, outputs)
    if others:
        say(passed_over(others))
    warnings, failures, n_computed = [], [], 0
    with _cluster(scheduler) as executor:
        # A local run checks here, so that it starts no worker if all is up to date. A cluster's workers check theirs.
        checked = ((job, job if executor else _unless_current(job, outputs)) for job in jobs)
        is_watched = len(jobs) == 1 and executor is None and shows_progress(progress)
        update = partial(_update_with_progress, outputs) if is_watched else outputs.update
        outcomes = stream(update, checked, executor, count_workers(workers, executor), _JOBS_PER_WORKER)
        with closing(outcomes):
            for job, (report, error) in with_progress(outcomes, len(jobs), progress):
                if error is not None:
                    remains = " (its earlier output is left as it was)" if outputs.record_of(job.name) else ""
                    failures.append(f"failed: {job.source}: {cause(error, job.source)}{remains}")
                    continue
                n_computed += report.was_computed
                if report.complaint:
                    warnings.append(f"warning: {job.source}: {report.complaint}")
    outputs.tidy(jobs)
    for line in warnings + failures:
        say(line, err=True)
    say(f"{n_computed} computed, {len(jobs) - n_computed - len(failures)} up to date, {len(failures)} failed, in {out}")
    if failures:
        raise SystemExit(1)


def _update_with_progress(outputs: Outputs, job: Job, n_threads: int) -> Report:
    """A bar of one file says little, so its worker writes a line beneath it."""
    with show_progress(delay=PATIENCE, line=1):
        return outputs.update(job, n_threads)


def _unless_current(job: Job, outputs: Outputs) -> Job | Outcome:
    return Outcome(Report(False)) if attempt(partial(outputs.is_current, job)).value else job


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = require("distributed", extra="dask", purpose="--scheduler")
    with ExitStack() as after_closing:
        client = distributed.Client(address, set_as_default=False)
        try:
            if not count_threads(client):
                say(f"waiting for a worker to join {address}", err=True)
            yield client.get_executor(pure=False)
        except SchedulerLostError as error:
            after_closing.callback(logging.disable, logging.root.manager.disable)
            logging.disable(logging.ERROR)  # closing would log pages of tracebacks that say the same
            raise SchedulerLostError(f"{error}. The finished outputs stay: run the command again to resume.") from error
        finally:
            with suppress(TimeoutError):
                client.close(timeout=_CLOSING_SECONDS)
