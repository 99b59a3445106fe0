"""A claim's provenance, as far as one caller may follow it."""

from statefuse._collections import grouped
from statefuse.access import REDACTED, Visibility
from statefuse.ops import Entry
from statefuse.ops.kinds import CLAIM, EVIDENCE, Claim
from statefuse.review import Step, Walker
from statefuse.server._caller import Caller
from statefuse.server.mcp._shapes import Ground
from statefuse.server.mcp._views import TEXT
from statefuse.wording import clipped, short

_LINKS = 3


def grounds_of(caller: Caller, claim: Claim, limit: int) -> list[Ground]:
    """Return the claim and what bears on it, nearest first."""
    hidden: set[str] = set()
    with caller.session.view() as view:
        walker, screen = Walker(caller.memory, view.log), view.screen

        def step(entry: Entry) -> Step:
            # The text of a derivation or a resolution is likely to repeat the values that it is about.
            is_labelled = entry.header.kind in (CLAIM, EVIDENCE)
            about = [entry.id] if is_labelled else [target for _, target in entry.header.links]
            if any(screen.verdicts(about).values()):
                hidden.add(entry.id.hex())
                return
            links = list(walker.grounds(entry))
            verdicts = screen.verdicts(target for _, target in links)
            yield from (link for link in links if verdicts[link[1]] is not Visibility.DENY)

        graph = walker.walk([walker.claim(claim)], step, limit)
    into = grouped(graph.edges, lambda edge: edge.end)
    return [
        Ground(
            short(node.op_id),
            node.kind,
            REDACTED if node.op_id in hidden else clipped(node.label, 2 * TEXT),
            node.standing or "",
            [f"{short(edge.start)} {edge.role}" for edge in into.get(node.op_id, [])[:_LINKS]],
        )
        for node in graph.nodes
    ]
