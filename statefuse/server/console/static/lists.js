// The views that only read: the overview, the sources, and a key's history.

import { get } from "./api.js";
import { badge, choice, counted, empty, fill, h, keyName, link, meter, moment, number, pager, percent, table, valuesOf } from "./dom.js";

export const STATUSES = ["open", "reopened", "contested", "deferred", "resolved"];

export function namespaceChoice(session, value, onchange) {
  const names = new Set([...session.overview.namespaces.map(([name]) => name), ...(value ? [value] : [])]);
  return choice("Namespace", [["", "All namespaces"], ...[...names].sort().map((name) => [name, name])], value ?? "", onchange);
}

export const section = (title, ...children) => h("section.card", h("h2", title), children);
export const figure = (count, label, href) => h(`${href ? "a" : "div"}.card.figure`, { href }, h("strong", number(count)), h("span.dim", label));

export function overview(root) {
  async function refresh() {
    const { figures, namespaces, quarantine } = await get("overview");
    const byStatus = figures.conflicts_by_status;
    const all = Math.max(figures.conflicts + byStatus.resolved, 1);
    const hidden = h("p.dim", "Only the root token sees this.");
    fill(root,
      h("div.figures", figure(figures.conflicts, "conflicts to review", link("inbox")), figure(byStatus.resolved, "resolved", link("inbox", { status: "resolved" })),
        figure(figures.claims, "active claims"), figures.ops != null && figure(figures.ops, "ops in the log", link("timeline"))),
      h("div.columns",
        section("Conflicts by status", table(["Status", "Conflicts", "Share"], STATUSES.map((status) =>
          [h("a", { href: link("inbox", { status }) }, badge(status)), number(byStatus[status]), h("progress", { value: byStatus[status] / all })]))),
        section("To review, by namespace", namespaces.length
          ? table(["Namespace", "Conflicts"], namespaces.slice(0, 12).map(([namespace, count]) => [h("a", { href: link("inbox", { namespace }) }, namespace), number(count)]))
          : h("p.dim", "Nothing needs review.")),
        section("Peers", !quarantine ? hidden : figures.peers.length
          ? table(["Peer", "Synced", "Behind", "Last error"], figures.peers.map((peer) =>
            [peer.name, peer.last_synced ? moment(peer.last_synced) : "never", number(peer.behind), h("span.error", peer.last_error)]))
          : h("p.dim", "This store has not synced with a server or in the background.")),
        section(`Quarantine${figures.quarantined ? ` (${number(figures.quarantined)})` : ""}`, !quarantine ? hidden.cloneNode(true) : quarantine.length
          ? table(["Op", "Hold", "Reason", "From"], quarantine.map((op) => [h("code", op.op_id.slice(-12)), op.hold, op.reason, op.peer]))
          : h("p.dim", "Every op that arrived was admitted."))));
  }
  return { refresh };
}

export function sources(root, { namespace, offset = 0 }, session) {
  const go = (params) => (location.hash = link("sources", { namespace, ...params }));
  const record = (each) => (each.reviewed ? `${number(each.right)} of ${number(each.reviewed)}` : h("span.dim", "unreviewed"));
  const nameOf = (source) => source.actor_id || source.system || source.source_type;
  async function refresh() {
    const { total, rows } = await get("sources", { namespace, offset });
    fill(root, h("div.toolbar", h("h1", "Sources"), namespaceChoice(session, namespace, (value) => go({ namespace: value }))),
      !total ? empty("No source is in a conflict", "A source gets a record once it disagrees with another.") : h("section.card",
        table(["Source", "Estimated right", "Right in reviews", "In conflicts", "By predicate", "Echoes"], rows.map((each) => [
          [h("a", { href: link("inbox", { namespace, source: nameOf(each.source) }) }, nameOf(each.source)), " ", h("span.dim", each.source.source_type)],
          h("span.rate", meter(each.accuracy), percent(each.accuracy)), record(each), number(each.conflicts),
          h("span.values", Object.entries(each.by_predicate).slice(0, 6).map(([name, own]) => h("span.chip", `${name} ${percent(own.accuracy)}`))),
          h("span.dim", each.echoes.slice(0, 4).map(nameOf).join(", "), each.echoes.length > 4 && ` and ${each.echoes.length - 4} more`)])),
        pager(+offset, total, (at) => go({ offset: at }))));
  }
  return { refresh };
}

export function key(root, params) {
  async function refresh() {
    const { answer, conflicts, active, ops, total } = await get("history", params);
    fill(root, h("div.toolbar", h("h1", keyName(answer.key)), badge(answer.status), valuesOf(answer),
      conflicts.map((each) => h("a.button", { href: link("inbox", { case: each.conflict_id, status: each.status, namespace: params.namespace, search: params.subject }) }, "Open the conflict"))),
      section(`History: ${counted(total, "op")}, newest first`, h("ol.history", ops.map((op) =>
        h(`li.${op.kind === "claim" && !active.includes(op.op_id) ? "ended" : "live"}`, h("strong", op.lines[0]), op.lines.slice(1).map((line) => h("div", line)),
          h("div.dim", h("code", op.op_id.slice(-12)), ` by ${op.replica_id}, ${moment(op.recorded_at)} `,
            op.kind === "claim" && h("a", { href: link("graph", { claim_id: op.op_id }) }, "Why?")))))));
  }
  return { refresh };
}
