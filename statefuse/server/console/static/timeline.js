// The past: a slider that rewinds answers and conflicts, and the difference between two points.

import { get, oneAtATime } from "./api.js";
import { badge, counted, empty, fill, h, keyLink, link, moment, number, table, valuesOf } from "./dom.js";
import { section } from "./lists.js";
import { timeSlider } from "./slider.js";

const rowsTable = (rows, none) => (rows.length ? table(["Key", "Status", "Values"], rows.map((row) => [keyLink(row.key), badge(row.status), valuesOf(row)])) : h("p.dim", none));

export function timeline(root, params) {
  const slider = timeSlider(params.as_of, () => load());
  const search = h("input", { type: "search", "aria-label": "Search keys", placeholder: "Search keys", value: params.search, oninput: () => load() });
  const [caption, body] = [h("div.caption"), h("div.columns")];

  const load = oneAtATime(async () => {
    const { point, end } = slider;
    if (root.isConnected) history.replaceState(null, "", link("timeline", { as_of: point, search: search.value }));
    const past = await get("past", { as_of: point ?? end, search: search.value }).catch((error) => (error.code === "compacted" ? error : Promise.reject(error)));
    if (past.code) return fill(caption), fill(body, empty("This part of the past is gone", past.message));
    fill(caption, slider.found(point, past.position), past.arrived_at && h("span.dim", moment(past.arrived_at)),
      h("span", counted(past.claims, "active claim")), h("span", `${counted(past.waiting, "conflict")} to review`),
      past.position < end && [h("a.button", { href: link("diff", { before: past.position }) }, "What changed since"), h("a", { href: link("runs", { as_of: past.position }) }, "Runs at this point")]);
    const first = (rows) => (rows.length === 50 ? " (the first 50; search for others)" : "");
    fill(body, section(`Answers${first(past.answers)}`, rowsTable(past.answers, search.value ? "None of the first keys that match was known yet." : "None of the first keys was known yet.")),
      h("div.stack", section(`Conflicts${first(past.conflicts)}`, rowsTable(past.conflicts, "None needed review.")),
        section("The last ops", past.ops.length ? table(["Position", "By", "About", "What"], past.ops.map(([position, op]) => [number(position), op.replica_id, op.about, op.lines[0]])) : h("p.dim", "The log was empty."))));
  });

  async function refresh() {
    await slider.refresh();
    if (!body.isConnected) fill(root, h("div.toolbar", h("h1", "Timeline"), search), h("section.card.rewind", caption, slider.parts), body);
    await load();
  }
  return { refresh };
}

export function diff(root, params) {
  const field = (name, label) => h("label", label, h("input", { name, value: params[name], list: "tags", placeholder: name === "after" ? "now" : "a tag, position or time" }));
  const onsubmit = (event) => (event.preventDefault(), (location.hash = link("diff", Object.fromEntries(new FormData(event.target)))));
  const [tags, body] = [h("datalist", { id: "tags" }), h("div.stack")];
  const answer = (row) => [row.status !== "agreed" && badge(row.status), " ", valuesOf(row)];
  const claims = (rows) => table(["Key", "Value", "By", ""], rows.map(([key, value, by, claim_id]) => [keyLink(key), h("code", value), by, h("a", { href: link("graph", { claim_id }) }, "Why?")]));
  const line = (text) => h(`div.${{ "  +": "plus", "  -": "minus" }[text.slice(0, 3)] ?? "plain"}`, text);
  const PARTS = [
    ["answers", "Answers changed", (rows) => table(["Key", "Before", "After"], rows.map(([before, after]) => [keyLink(after.key), h("span.was", answer(before)), answer(after)]))],
    ["conflicts_opened", "Conflicts opened", rowsTable], ["conflicts_closed", "Conflicts closed", rowsTable],
    ["documents", "Documents changed", (rows) => h("div.patch", rows.flat().map(line))],
    ["added", "Claims added", claims], ["replaced", "Claims replaced", claims], ["retracted", "Claims retracted", claims],
  ];

  async function refresh() {
    const log = await get("timeline");
    fill(tags, log.tags.map((tag) => h("option", { value: tag.name })));
    if (!body.isConnected) fill(root, h("form.toolbar", { onsubmit }, h("h1", "Diff"), field("before", "From"), field("after", "To"), tags, h("button.primary", "Compare")), body);
    const before = params.before ?? log.tags.at(-1)?.position ?? Math.max(log.position - 100, 0);
    const changes = await get("diff", { before, after: params.after ?? log.position }).catch((error) => error);
    if (changes.code) return fill(body, empty("These cannot be compared", changes.message));
    const parts = PARTS.filter(([name]) => changes[name].total).map(([name, title, draw]) => {
      const { total, rows } = changes[name];
      return section(`${title} (${rows.length < total ? `the first ${rows.length} of ` : ""}${number(total)})`, draw(rows));
    });
    fill(body, h("p.dim", `From position ${number(changes.before)} to ${number(changes.after)}: ${counted(changes.after - changes.before, "op")}.`), parts.length ? parts : empty("No change"));
  }
  return { refresh };
}
