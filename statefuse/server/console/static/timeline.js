// The past: a slider that rewinds answers and conflicts.

import { answersTable, conflictsTable, opLink } from "./claims.js";
import { counted, moment, number } from "./format.js";
import { html } from "./lib.js";
import { Card, Filter, loaded, PartPager, Table } from "./parts.js";
import { link, state, useCall, when } from "./store.js";
import { Slider, Validity } from "./when.js";

/** @param {Replies["past"]} past */
const caption = ({ when: { position, arrived_at }, claims, waiting }) => html`
  ${arrived_at && html`<span class="dim">${moment(arrived_at)}</span>`}
  ${
    claims == null || waiting == null
      ? html`<span class="dim">A compaction has dropped some keys of this past; the others read as they were.</span>`
      : html`<span>${counted(claims, "active claim")}</span><span>${counted(waiting, "conflict")} to review</span>`
  }
  ${position != null && html`<a href=${link("diff", { before: position })}>What changed since</a><a href=${link("runs", { as_of: position })}>Runs at this point</a>`}`;

export function Timeline() {
  const { search, part, offset } = state.params;
  const reply = useCall("past", { ...when(), search, part, offset });
  return html`
    <div class="toolbar"><h1>Timeline</h1><${Filter} label="Search keys" /></div>
    <${Slider} position=${reply.data?.when.position}>${reply.data && caption(reply.data)}<//>
    <${Validity} when=${reply.data?.when} />
    ${loaded(reply, ({ answers, conflicts, ops, totals }) => {
      /** @type {(name: string, title: string, table: Content, none: string) => Content} */
      const card = (name, title, table, none) =>
        html`<${Card} title=${title}>${totals[name] === 0 ? html`<p class="dim">${none}</p>` : table}<${PartPager} part=${name} total=${totals[name]} /><//>`;
      const rows = ops.map(([position, op]) => [
        opLink(op.op_id, number(position)),
        op.replica_id,
        op.about,
        op.lines[0],
      ]);
      return html`
        <div class="columns">
          ${card("answers", "Answers", answersTable(answers), search ? "No key that matches was known yet." : "No key was known yet.")}
          <div class="stack">
            ${card("conflicts", "Conflicts, at any time", conflictsTable(conflicts), "None needed review.")}
            ${card("ops", "The last ops", html`<${Table} headers=${["Position", "By", "About", "What"]} rows=${rows} />`, "The log was empty.")}
          </div>
        </div>`;
    })}`;
}
