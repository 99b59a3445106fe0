// The difference between two points, or between two branches.

import { answerOf, claimsTable, conflictsTable, keyLink, keyName } from "./claims.js";
import { asLocal, counted, moment, number, withZone } from "./format.js";
import { html } from "./lib.js";
import { Card, Choice, Empty, loaded, PartPager, paged, submitting, Table } from "./parts.js";
import { go, state, useCall } from "./store.js";

/** @param {string[]} lines */
const patch = (lines) =>
  paged(
    lines,
    (some) =>
      html`<div class="patch">${some.map((text) => html`<div class=${{ "  +": "plus", "  -": "minus" }[text.slice(0, 3)]}>${text}</div>`)}</div>`,
  );

/** @param {{diff: Replies["diff"]}} props */
function Parts({ diff }) {
  const { before_branch, after_branch, after, valid_at } = state.params;
  const [left, right] = [before_branch ?? "main", after_branch ?? "main"];
  /** @type {<T>(part: string, title: string, page: Page<T>, draw: (rows: T[]) => Content) => Content} */
  const card = (part, title, { total, rows }, draw) =>
    total
      ? html`<${Card} title="${title} (${number(total)})">${draw(rows)}<${PartPager} part=${part} total=${total} /><//>`
      : null;
  /** @param {Key} key */
  const name = (key) =>
    before_branch || after_branch
      ? keyName(key)
      : keyLink(key, { as_of: after && after !== "now" ? diff.after : null, valid_at });
  const answers = card("answers", diff.is_across ? "Answers that differ" : "Answers changed", diff.answers, (rows) => {
    const cells = rows.map(([was, now]) => [name(now.key), answerOf(was, now), answerOf(now, was)]);
    return html`<${Table} headers=${["Key", ...(diff.is_across ? [`On ${left}`, `On ${right}`] : ["Before", "After"])]} rows=${cells} />`;
  });
  const rest = [
    card("conflicts_opened", "Conflicts opened", diff.conflicts_opened, conflictsTable),
    card("conflicts_closed", "Conflicts closed", diff.conflicts_closed, conflictsTable),
    card("documents", "Documents changed", diff.documents, (rows) => rows.map(patch)),
    card("added", "Claims added", diff.added, claimsTable),
    card("replaced", "Claims replaced", diff.replaced, claimsTable),
    card("retracted", "Claims retracted", diff.retracted, claimsTable),
  ];
  const range = `From position ${number(diff.before)} to ${number(diff.after)}: ${counted(diff.after - diff.before, "op")}.`;
  return html`
    <p class="dim range">${!diff.is_across && range} Answers are for ${moment(diff.valid_at)}.</p>
    ${answers}
    ${diff.is_across && rest.some(Boolean) && html`<h2>What merging ${right} into ${left} would change</h2>`}
    ${answers || rest.some(Boolean) ? rest : html`<${Empty} title="No change" />`}`;
}

export function Diff() {
  const { before_branch, after_branch, after, valid_at, part, offset } = state.params;
  const timeline = useCall("timeline", {});
  const log = timeline.data;
  const before =
    state.params.before ?? log?.tags.at(-1)?.position ?? (before_branch ? 0 : Math.max((log?.position ?? 0) - 100, 0));
  const reply = useCall("diff", log ? { before, after, before_branch, after_branch, valid_at, part, offset } : null);
  const onSubmit = submitting((typed) =>
    go({ ...Object.fromEntries(Object.entries(typed).map(([name, text]) => [name, withZone(text)])), offset: null }),
  );
  const branches = [["", "main"], ...(log?.branches ?? []).map(({ name }) => [name, name])];
  /** @type {(name: string, label: string, placeholder: string) => Content} */
  const side = (name, label, placeholder) => html`
    ${branches.length > 1 && html`<${Choice} label="${label} branch" name="${name}_branch" options=${branches} />`}
    ${before_branch === after_branch && html`<label>${label}<input name=${name} list="tags" placeholder=${placeholder} defaultValue=${asLocal(state.params[name])} /></label>`}`;
  return html`
    <form class="toolbar" key=${`${state.params.before} ${after} ${valid_at}`} onSubmit=${onSubmit}>
      <h1>Diff</h1>
      ${side("before", "From", "a tag, position or time")}<span class="dim wide-only" aria-hidden="true">→</span>${side("after", "To", "now")}
      <label>Valid at<input name="valid_at" type="datetime-local" step="any" defaultValue=${asLocal(valid_at)} /></label>
      <datalist id="tags">${log?.tags.map((tag) => html`<option value=${tag.name} />`)}</datalist>
      <button class="primary">Compare</button>
    </form>
    ${log ? loaded(reply, (diff) => html`<${Parts} diff=${diff} />`) : loaded(timeline, () => null)}`;
}
