// A claim's provenance, drawn left to right by distance from the claim, and the page that has one op whole.

import { keyLink, opLink } from "./claims.js";
import { moment, number } from "./format.js";
import { html } from "./lib.js";
import { badge, loaded } from "./parts.js";
import { go, link, state, useCall } from "./store.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, NODES] = [290, 96, 390, 112, 150];

/** @typedef {{x: number, y: number, children: Spot[]}} Spot */

/** @param {Replies["graph"]} graph */
function place({ roots, edges }) {
  /** @type {Record<string, Spot>} */
  const spots = Object.fromEntries(roots.map((id) => [id, { x: 4, y: 0, children: [] }]));
  for (const { start, end } of edges) {
    if (end in spots) continue;
    spots[end] = { x: spots[start].x + ACROSS, y: 0, children: [] };
    spots[start].children.push(spots[end]);
  }
  let rows = 0;
  /** @param {Spot} spot */
  function settle(spot) {
    spot.children.forEach(settle);
    spot.y = spot.children[0]?.y ?? 4 + rows++ * DOWN;
  }
  for (const id of roots) settle(spots[id]);
  return spots;
}

/** @type {(from: Spot, to: Spot) => Content} */
function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  return html`<path class="edge" d="M${x1},${y1} C${x1 + 40},${y1} ${x2 - 90},${y2} ${x2},${y2}" />`;
}

/** A node, with the roles of all edges that meet at it.
 * @param {{node: GraphNode, spot: Spot, roles: string[], direction: string}} props */
const Box = ({ node, spot: { x, y }, roles, direction }) => html`
  ${roles.map((role, line) => html`<text class="role" x=${x - 6} y=${y + HEIGHT / 2 - 6 - line * 14} text-anchor="end">${role}</text>`)}
  <foreignObject x=${x} y=${y} width=${WIDTH} height=${HEIGHT}>
    <div class="node ${node.kind}">
      <div class="marks"><span class="dim">${node.kind}</span>${node.standing && badge(node.standing)}${node.standing !== "missing" && opLink(node.op_id)}</div>
      <${node.key ? "a" : "span"} class="label" href=${node.key && link("graph", { claim_id: node.op_id, direction })}>${node.label}<//>
    </div>
  </foreignObject>`;

export function Graph() {
  const { claim_id, direction = "why", limit = NODES } = state.params;
  /** @type {(name: string, text: string) => Content} */
  const tab = (name, text) =>
    html`<a class="button" href=${link("graph", { claim_id, direction: name })} aria-current=${name === direction ? "page" : null}>${text}</a>`;
  return loaded(useCall("graph", { claim_id, direction, limit }), (graph) => {
    const { nodes, edges } = graph;
    const spots = place(graph);
    /** @param {"x" | "y"} axis */
    const extent = (axis) => Math.max(...Object.values(spots).map((spot) => spot[axis])) + 8;
    /** @param {GraphNode} node */
    const rolesOf = (node) => [...new Set(edges.filter((edge) => edge.end === node.op_id).map((edge) => edge.role))];
    return html`
      <div class="toolbar"><h1>Provenance</h1>${tab("why", "What it rests on")}${tab("impact", "What rests on it")}${nodes[0].key && keyLink(nodes[0].key)}</div>
      <section class="card scroll" tabindex="0" aria-label="Graph">
        <svg width=${extent("x") + WIDTH} height=${extent("y") + HEIGHT}>
          ${edges.map((edge) => arrow(spots[edge.start], spots[edge.end]))}
          ${nodes.map((node) => html`<${Box} node=${node} spot=${spots[node.op_id]} roles=${rolesOf(node)} direction=${direction} />`)}
        </svg>
      </section>
      ${graph.truncated && html`<div class="pager"><span class="dim">These are the nearest ${number(nodes.length)} ops.</span><button onClick=${() => go({ limit: +limit * 2 })}>Show more</button></div>`}`;
  });
}

export const OpPage = () =>
  loaded(
    useCall("op", { op_id: state.params.op_id }),
    ({ op_id, kind, replica_id, recorded_at, key, fields }) => html`
      <div class="toolbar">
        <h1>${kind} <code>${op_id.slice(-12)}</code></h1>
        <span class="dim">written by <bdi>${replica_id}</bdi>, ${moment(recorded_at)}</span>
        ${key && html`${keyLink(key)}<a href=${link("graph", { claim_id: op_id })}>Why?</a>`}
      </div>
      <section class="card">
        ${fields.length ? html`<dl>${fields.map(([name, text]) => html`<dt>${name}</dt><dd>${text}</dd>`)}</dl>` : "Its content is erased or compacted."}
      </section>`,
  );
