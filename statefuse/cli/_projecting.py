"""The work of `project`. It runs on an event loop, so that it takes either kind of adapter."""

import asyncio
import signal
import sys
from contextlib import closing, nullcontext
from inspect import isawaitable
from typing import Any, NamedTuple

from statefuse.cli._json import show_json
from statefuse.cli._loading import load_named, their_code
from statefuse.cli._terminal import complain, progress_bar, say
from statefuse.errors import ValidationError
from statefuse.integrations import (
    Adapter,
    AsyncAdapter,
    AsyncProjectionService,
    ProjectionReport,
    SearchRequest,
    SQLiteExternalReferenceStore,
)
from statefuse.memory import Memory
from statefuse.wording import counted

_FAILURES_SHOWN = 5


class Job(NamedTuple):
    """What the options ask for."""

    namespace: str
    verify: bool
    dry_run: bool
    rebuild: bool
    watch: bool
    query: str | None
    limit: int
    as_json: bool
    subject: str | None


async def work(memory: Memory, spec: str, references: str | None, terms: dict[str, Any], job: Job) -> bool:
    """Do a job, and return whether all went well."""
    adapter = await _adapter_named(spec)
    with nullcontext() if references is None else closing(SQLiteExternalReferenceStore(references)) as kept:
        async with AsyncProjectionService(memory, adapter, kept, **terms) as service:
            if job.query is not None:
                await _search(
                    service,
                    SearchRequest(job.query, job.namespace, job.limit, subject=job.subject),
                    job.as_json,
                )
            elif job.watch:
                await _watch(service, job)
            else:
                return await _run_once(service, job)
    return True


async def _adapter_named(spec: str) -> Adapter | AsyncAdapter:
    found = load_named(spec, "adapter", "myapp.index:adapter")
    if callable(found):
        with their_code(spec, "adapter"):
            found = await made if isawaitable(made := found()) else made
    if not isinstance(found, Adapter | AsyncAdapter):
        raise ValidationError(
            "adapter", f"{spec} must be an adapter, such as Mem0Adapter(...), or return one"
        )
    return found


async def _search(service: AsyncProjectionService, request: SearchRequest, as_json: bool) -> None:
    context = await service.search(request)
    if as_json:
        show_json(context)
    else:
        for line in (context.render() or "Nothing was found.").split("\n"):
            say(line)


async def _run_once(service: AsyncProjectionService, job: Job) -> bool:
    with progress_bar("Projecting") as progress:
        if job.verify:
            report = await service.verify(job.namespace, dry_run=job.dry_run, progress=progress)
        else:
            report = await (service.rebuild if job.rebuild else service.synchronize)(
                job.namespace, progress=progress
            )
    _show(report, job)
    return not (report.failed or (job.dry_run and (report.created or report.updated or report.deleted)))


async def _watch(service: AsyncProjectionService, job: Job) -> None:
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    for each in signal.SIGINT, signal.SIGTERM:
        try:
            loop.add_signal_handler(each, stopped.set)
        except NotImplementedError:  # On Windows.
            signal.signal(each, lambda *_: loop.call_soon_threadsafe(stopped.set))
    following = asyncio.create_task(
        service.follow(job.namespace, on_report=lambda _, report: _show(report, job))
    )
    following.add_done_callback(lambda _: stopped.set())
    if not job.as_json:
        say(f"Following {job.namespace}.")
        sys.stdout.flush()
    await stopped.wait()
    await service.close()
    await following


def _show(report: ProjectionReport, job: Job) -> None:
    if job.as_json:
        show_json(report, one_line=job.watch)
    else:
        words = ("missing", "drifted", "orphaned") if job.dry_run else ("created", "updated", "deleted")
        counts = report.created, report.updated, report.deleted, report.unchanged
        say(", ".join(f"{n:,} {word}" for n, word in zip(counts, (*words, "unchanged"), strict=True)) + ".")
    sys.stdout.flush()
    for warning in report.warnings:
        complain(f"warning: {warning}")
    for failure in report.failed[:_FAILURES_SHOWN]:
        complain(f"error: {failure.action}{f' of {failure.key}' if failure.key else ''}: {failure.error}")
    if report.failed:
        complain(f"{counted(len(report.failed), 'failure')}; the next run tries again")
