"""Which input goes to which output, checked before anything is written."""

import os
from collections.abc import Iterable
from pathlib import Path

from surffeat.batch.walk import sort_out
from surffeat.cli.outputs import RECORDS, Job, Outputs
from surffeat.features import FORMATS


def plan(paths: Iterable[Path], outputs: Outputs) -> tuple[list[Job], list[Path]]:
    """One job per surface, and the folders' other files.

    Raises ValueError if two jobs would share an output, or if one would replace an input.
    """
    surfaces, others = _inputs(paths, outputs)
    (outputs.folder / RECORDS).mkdir(parents=True, exist_ok=True)
    ignores_case = (outputs.folder / RECORDS.upper()).exists()
    jobs: dict[str, Job] = {}
    for source, relative in surfaces:
        job = Job(source.absolute(), relative.with_name(f"{relative.name}.{outputs.suffix}"))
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
    return list(jobs.values()), others


def _inputs(paths: Iterable[Path], outputs: Outputs) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """Each surface with its name relative to the folder it was found in, and the other files. Outputs are neither."""
    out = outputs.folder.resolve()

    def is_output(path: Path) -> bool:
        if path.suffix[1:] not in FORMATS:
            return False
        places = {path.parent.resolve() / path.name, Path(os.path.realpath(path))}  # either end of a link
        return any(place.is_relative_to(out) and outputs.record_of(place.relative_to(out)) for place in places)

    surfaces, others = [], []
    for path in paths:
        if path.is_dir():
            found, rest = sort_out(path)
            surfaces += [(source, source.relative_to(path.expanduser())) for source in found if not is_output(source)]
            others += [other for other in rest if not is_output(other)]
        else:
            surfaces.append((path, Path(path.name)))
    return surfaces, others


def _file_identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
