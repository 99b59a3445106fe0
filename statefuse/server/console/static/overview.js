// The first page: what there is, and what needs attention.

import { moment, number } from "./format.js";
import { html } from "./lib.js";
import { badge, Card, Choice, Pager, paged, Table } from "./parts.js";
import { link, state, useCall, useOverview } from "./store.js";

export const STATUSES = ["open", "reopened", "contested", "deferred", "resolved"];

/** @param {{also?: Changes}} props */
export function NamespaceChoice({ also }) {
  const names = new Set([...useOverview().namespaces.map(([name]) => name), state.params.namespace ?? ""]);
  const options = [...names.add("")].sort().map((name) => [name, name || "All namespaces"]);
  return html`<${Choice} label="Namespace" name="namespace" options=${options} also=${also} />`;
}

/** @type {(count: Content, label: string, href?: string) => Content} */
export const figure = (count, label, href) =>
  html`<${href ? "a" : "div"} class="card figure" href=${href}><strong>${count}</strong><span class="dim">${label}</span><//>`;

/** @param {string} text */
const none = (text) => html`<p class="dim">${text}</p>`;

function Peers() {
  const { peers = [] } = useOverview().figures;
  if (!peers.length) return none("This store has not synced with a server or in the background.");
  const rows = peers.map((peer) => [
    peer.name,
    peer.last_synced ? moment(peer.last_synced) : "never",
    number(peer.behind),
    html`<span class="error">${peer.last_error}</span>`,
  ]);
  return html`<${Table} headers=${["Peer", "Synced", "Behind", "Last error"]} rows=${rows} />`;
}

function Quarantine() {
  const first = useOverview();
  const { offset } = state.params;
  const ops = (useCall("overview", offset ? { offset } : null).data ?? first).quarantine ?? [];
  if (!first.figures.quarantined) return none("Every op that arrived was admitted.");
  const rows = ops.map((op) => [html`<code>${op.op_id.slice(-12)}</code>`, op.hold, op.reason, op.peer]);
  return html`<${Table} headers=${["Op", "Hold", "Reason", "From"]} rows=${rows} /><${Pager} total=${first.figures.quarantined} />`;
}

export function Home() {
  const { figures, expired, namespaces, quarantine } = useOverview();
  const byStatus = figures.conflicts_by_status;
  /** @param {string} status */
  const listOf = (status) => link("inbox", { status, expired: status === "resolved" || null });
  const statuses = STATUSES.map((status) => [
    html`<a href=${listOf(status)}>${badge(status)}</a>`,
    number(byStatus[status]),
    html`<progress aria-label="Share ${status}" value=${byStatus[status] / Math.max(figures.conflicts + byStatus.resolved, 1)} />`,
  ]);
  const waiting = namespaces.map(([namespace, count]) => [
    html`<a href=${link("inbox", { namespace })}>${namespace}</a>`,
    number(count),
  ]);
  return html`
    <h1>Overview</h1>
    <div class="figures">
      ${figure(number(figures.conflicts), "conflicts to review", link("inbox"))}
      ${figure(number(byStatus.resolved), "resolved", listOf("resolved"))}
      ${expired > 0 && figure(number(expired), "more, wholly in the past", link("inbox", { expired: true }))}
      ${figure(number(figures.claims), "active claims", link("browse"))}
      ${figures.ops != null && figure(number(figures.ops), "ops in the log", link("timeline"))}
    </div>
    <div class="columns">
      <${Card} title="Conflicts by status"><${Table} headers=${["Status", "Conflicts", "Share"]} rows=${statuses} /><//>
      <${Card} title="To review, by namespace">
        ${waiting.length ? paged(waiting, (rows) => html`<${Table} headers=${["Namespace", "Conflicts"]} rows=${rows} />`) : none("Nothing needs review.")}
      <//>
      ${quarantine && html`<${Card} title="Peers"><${Peers} /><//><${Card} title="Quarantine"><${Quarantine} /><//>`}
    </div>`;
}
