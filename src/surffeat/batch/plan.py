"""Which input goes to which output, checked before anything is written."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from surffeat.batch.outputs import RECORDS, Job, Outputs
from surffeat.batch.walk import surface_files


def plan(paths: Iterable[Path], outputs: Outputs) -> list[Job]:
    """One job per file. Raises ValueError if two would share an output, or if one would replace an input."""
    (outputs.folder / RECORDS).mkdir(parents=True, exist_ok=True)
    ignores_case = (outputs.folder / RECORDS.upper()).exists()
    jobs: dict[str, Job] = {}
    for source, relative in _inputs(paths, outputs):
        job = Job(source.absolute(), relative.with_name(f"{relative.name}.{outputs.format}"))
        first = jobs.setdefault(str(job.name).casefold() if ignores_case else str(job.name), job)
        if first is not job and first.source.resolve() != source.resolve():
            raise ValueError(
                f"{first.source} and {job.source} would both be written to {outputs.folder / job.name}: "
                "pass a folder that holds both, or give each its own --out"
            )
    inputs = {_file_identity(job.source) for job in jobs.values()} - {None}
    for job in jobs.values():
        if _file_identity(outputs.folder / job.name) in inputs:
            raise ValueError(
                f"the output of {job.source} would replace {outputs.folder / job.name}, which is an input: "
                "move that file, or choose another --out"
            )
    return list(jobs.values())


def _inputs(paths: Iterable[Path], outputs: Outputs) -> Iterator[tuple[Path, Path]]:
    """Each file with its name relative to the folder it was found in. Earlier outputs found there are no inputs."""
    out = outputs.folder.resolve()
    for path in paths:
        if not path.is_dir():
            yield path, Path(path.name)
            continue
        for source in surface_files(path):
            real = source.resolve() if source.suffix in (".ply", ".vtp") else None
            if not (real and real.is_relative_to(out) and outputs.record_of(real.relative_to(out))):
                yield source, source.relative_to(path.expanduser())


def _file_identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
