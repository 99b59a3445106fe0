"""A provenance graph, and the forms that it can be shown in. networkx is imported only when it is needed."""

from typing import TYPE_CHECKING, Literal

import msgspec

from statefuse.ops import ClaimKey
from statefuse.wording import escaped, short

if TYPE_CHECKING:
    import networkx

Standing = Literal[
    "stands", "disputed", "rejected", "unsupported", "replaced", "retracted", "gone", "missing"
]

_DEEPEST_INDENT = 30
_SHAPES = {"claim": "[{}]", "evidence": "[/{}/]", "source": "([{}])", "resolution": "{{{{{}}}}}"}


class ProvenanceNode(msgspec.Struct, frozen=True):
    """An op in a graph.

    Attributes:
        standing: What has become of a claim. Any op is `gone` once its content is erased or compacted,
            and `missing` until it arrives.
    """

    op_id: str
    kind: str
    label: str
    standing: Standing | None = None
    key: ClaimKey | None = None


class ProvenanceEdge(msgspec.Struct, frozen=True):
    """A link that reads as a sentence, from the op that is nearer the root: `claim` "cites" `evidence`."""

    start: str
    role: str
    end: str


class Provenance(msgspec.Struct, frozen=True):
    """What `why` and `impact` return. `truncated` says that there is more than `limit` nodes."""

    roots: list[str]
    nodes: list[ProvenanceNode]
    edges: list[ProvenanceEdge]
    truncated: bool

    @property
    def claim_ids(self) -> list[str]:
        """The ids of the claims that were reached from the roots."""
        reached = {edge.end for edge in self.edges}
        return [node.op_id for node in self.nodes if node.kind == "claim" and node.op_id in reached]

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """Return a graph whose nodes have `kind`, `label` and `standing`, and whose edges have `role`."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for node in self.nodes:
            graph.add_node(node.op_id, kind=node.kind, label=node.label, standing=node.standing or "")
        graph.add_edges_from((edge.start, edge.end, {"role": edge.role}) for edge in self.edges)
        return graph

    def render(self) -> str:
        """Return an indented tree. What is reached twice is spelled out once."""
        import networkx

        graph, nodes = self.to_networkx(), {node.op_id: node for node in self.nodes}
        graph.add_edges_from(("", root, {"role": ""}) for root in self.roots)
        lines, depth = [], 0
        for start, end, step in networkx.dfs_labeled_edges(graph, "") if self.roots else ():
            if end and step != "reverse":
                text = _caption(nodes[end]) if step == "forward" else f"{short(end)} (shown above)"
                lines.append(f"{'  ' * min(depth, _DEEPEST_INDENT)}{graph[start][end]['role']} {text}")
                lines[-1] = lines[-1] if start else lines[-1].lstrip()
            depth += {"forward": 1, "reverse": -1}.get(step, 0) if end else 0
        return "\n".join(lines + ["There is more; raise the limit."] * self.truncated)

    def to_graphml(self) -> str:
        """Return the graph as GraphML."""
        import networkx

        return "\n".join(
            ['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(self.to_networkx())]
        )

    def to_mermaid(self) -> str:
        """Return the graph as a Mermaid flowchart."""
        names = {node.op_id: f"n{number}" for number, node in enumerate(self.nodes)}
        lines = [
            names[n.op_id] + _SHAPES.get(n.kind, "({})").format(_mermaid(_caption(n))) for n in self.nodes
        ]
        lines += (f"{names[edge.start]} -->|{edge.role}| {names[edge.end]}" for edge in self.edges)
        return "\n  ".join(["flowchart LR", *lines])


def tidy(label: str) -> str:
    """Make a label one line that neither a terminal nor XML has trouble with."""
    return escaped(label).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def _caption(node: ProvenanceNode) -> str:
    return f"{node.kind} {short(node.op_id)}: {node.label}" + (f" ({node.standing})" if node.standing else "")


def _mermaid(text: str) -> str:
    return '"' + "".join(c if c.isalnum() or c in " .,/=()-" else f"#{ord(c)};" for c in text) + '"'
