// A claim's provenance, drawn left to right by distance from the claim.

import { get } from "./api.js";
import { fill, h, link, svg } from "./dom.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [270, 76, 370, 92];

function place({ roots, edges }) {
  const spots = new Map(roots.map((id) => [id, { column: 0, children: [] }]));
  for (const { start, end } of edges) {
    if (spots.has(end)) continue;
    spots.set(end, { column: spots.get(start).column + 1, children: [] });
    spots.get(start).children.push(spots.get(end));
  }
  let rows = 0;
  const settle = (spot) => {
    spot.children.forEach(settle);
    spot.x = 12 + spot.column * ACROSS;
    spot.y = spot.children[0]?.y ?? 12 + rows++ * DOWN;
  };
  roots.forEach((id) => settle(spots.get(id)));
  return spots;
}

function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  return svg("path.edge", { d: `M${x1},${y1} C${x1 + 40},${y1} ${x2 - 90},${y2} ${x2},${y2}` });
}

// The roles of all edges that meet at a node, one above the other.
function roles(edges, id, { x, y }) {
  const distinct = new Set(edges.filter((edge) => edge.end === id).map((edge) => edge.role));
  return [...distinct].map((role, line) => svg("text.role", { x: x - 6, y: y + HEIGHT / 2 - 6 - line * 14, "text-anchor": "end" }, role));
}

function box(node, { x, y }, direction) {
  const card = h(`${node.key ? "a" : "div"}.node`, { title: node.label, href: node.key && link("graph", { claim_id: node.op_id, direction }) },
    h("span.marks", h("span.dim", node.kind), node.standing && h(`span.badge.${node.standing}`, node.standing)), h("span.label", node.label));
  return svg("foreignObject", { x, y, width: WIDTH, height: HEIGHT }, card);
}

export function graph(root, { claim_id, direction = "why" }) {
  async function refresh() {
    const provenance = await get("graph", { claim_id, direction });
    const spots = place(provenance);
    const extent = (axis, size) => Math.max(...[...spots.values()].map((spot) => spot[axis])) + size + 50;
    const tab = (name, text) => h("a.button", { href: link("graph", { claim_id, direction: name }), "aria-current": name === direction && "page" }, text);
    const { key } = provenance.nodes[0];
    fill(root, h("div.toolbar", h("h1", "Provenance"), tab("why", "What it rests on"), tab("impact", "What rests on it"), key && h("a", { href: link("key", key) }, "The key's history")),
      h("section.card.scroll", svg("svg", { width: extent("x", WIDTH), height: extent("y", HEIGHT) },
        provenance.edges.map((edge) => arrow(spots.get(edge.start), spots.get(edge.end))),
        [...spots].map(([id, spot]) => roles(provenance.edges, id, spot)),
        provenance.nodes.map((node) => box(node, spots.get(node.op_id), direction)))),
      provenance.truncated && h("p.dim", `Only the nearest ${provenance.nodes.length} ops are drawn; statefuse ${direction} lists all.`));
  }
  return { refresh };
}
