"""Checking, locking and emptying the folder that a training writes to."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import filelock

from balance import files
from balance.agents import folder
from balance.errors import InputError, shorten
from balance.training import inputs
from balance.training.job import CHECKPOINT, CHECKS, PANEL, Job
from balance.workspace import listing

LOCK = ".lock"
_REPLACE = "Choose another --out, or replace it with `train --fresh`."


def require_free(job: Job) -> None:
    """Raise InputError if the job's folder cannot be written, or holds work that the job would replace."""
    if job.is_done and folder.read_manifest(job.folder).job_digest != job.digest:
        raise InputError(f"{job.folder} already holds another agent. {_REPLACE}")
    if (edits := job.outdated()) or job.learnt_other_rules():
        what = shorten(", ".join(listing.labels(edits)), 200) or "the game"
        raise InputError(f"{job.folder} holds a training from before {what} changed. {_REPLACE}")
    if not job.is_done:
        job.read_checkpoint()  # which refuses another job's
        files.require_writable(job.folder / folder.MANIFEST)
        for name in (folder.LOG, folder.WEIGHTS, folder.TRACE):
            if (job.folder / name).exists() and not (job.folder / CHECKPOINT).exists():
                raise InputError(f"{job.folder} already holds a {name}. Choose another --out.")


@contextmanager
def locked(job: Job) -> Iterator[None]:
    """Lock the job's folder during a `with` block. Raises InputError if another training holds it."""
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(job.folder / LOCK, timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(
            f"Another training is writing to {job.folder}. Wait, or choose another --out."
        ) from None
    (job.folder / LOCK).unlink(missing_ok=True)


def discard(job: Job) -> None:
    """Delete the agent or the unfinished training in the job's folder, and nothing else there."""
    names = (*reversed(folder.FILES), CHECKPOINT, inputs.FILE)
    checks = [*job.folder.glob(f"{CHECKS}/step-*"), *job.folder.glob(f"{PANEL}/[0-9]-*")]
    with locked(job):
        for path in (job.folder, *checks):
            for name in names:
                (path / name).unlink(missing_ok=True)
        for path in (*checks, job.folder / CHECKS, job.folder / PANEL):
            with suppress(OSError):  # there is none, or it holds files of the user's
                path.rmdir()
