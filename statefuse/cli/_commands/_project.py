"""`project`: keeping an external index level with a store, and searching through it."""

from typing import Annotated

import typer
from typer import Option

from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, CallerName, DryRun, IncludeCredentials, PolicyFile, Store
from statefuse.errors import ValidationError


def project(
    store: Store,
    adapter: Annotated[
        str, Option(metavar="MODULE:NAME", help="An adapter, or a function that returns one.")
    ],
    namespace: Annotated[list[str], Option(metavar="NAME", help="The namespace to project.")],
    references: Annotated[
        str | None, Option(metavar="FILE", help="Where to keep the cursor. By default beside the store.")
    ] = None,
    verify: Annotated[bool, Option("--verify", help="List the index, and repair drift and orphans.")] = False,
    dry_run: DryRun = False,
    rebuild: Annotated[bool, Option("--rebuild", help="Delete every item, and send them again.")] = False,
    watch: Annotated[bool, Option("--watch", help="Follow changes until stopped.")] = False,
    query: Annotated[str | None, Option("--search", metavar="TEXT", help="Search; send nothing.")] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="With --search: at most N keys. By default 10.")
    ] = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="With --search: only this subject.")] = None,
    policy: PolicyFile = None,
    caller: CallerName = None,
    include_credentials: IncludeCredentials = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Send what has changed to an index such as Mem0, or search through it.

    It exits with 1 if the index failed to do something, or if --verify --dry-run finds anything amiss.

    Example:
      statefuse project a.db --adapter myapp:adapter --namespace project
      statefuse project a.db --adapter myapp:adapter --namespace project --verify
      statefuse project a.db --adapter myapp:adapter --namespace project --search "launch deadline"
    """
    import asyncio  # It is slow to load.

    from statefuse.cli._projecting import Job, work

    if verify + rebuild + watch + (query is not None) > 1:
        raise ValidationError("project", "takes just one of --verify, --rebuild, --watch and --search")
    if len(namespace) > 1:
        raise ValidationError("namespace", "takes one; run the command for each")
    if dry_run and not verify:
        raise ValidationError("dry_run", "goes with --verify")
    if query is None and (limit, subject) != (None, None):
        raise ValidationError("subject" if limit is None else "limit", "goes with --search")
    job = Job(
        namespace[0], verify, dry_run, rebuild, watch, query, 10 if limit is None else limit, as_json, subject
    )
    terms = {"policy": policy, "caller": caller, "include_credentials": include_credentials}
    with opened(store, app) as memory:
        if not asyncio.run(work(memory, adapter, references, terms, job)):
            raise typer.Exit(1)
