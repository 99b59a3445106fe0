// The inbox's suspects: names that may be one, and claims that may contradict.

import { Changed, Reason } from "./case.js";
import { Grounds, keyLink, stated, valuesOf } from "./claims.js";
import { counted, percent } from "./format.js";
import { InboxTabs, useQueue } from "./inbox.js";
import { html, useRef, useState } from "./lib.js";
import { NamespaceChoice } from "./overview.js";
import { Alert, Empty, kbd, loaded, Pager, Picker, Table } from "./parts.js";
import { go, link, post, state, toast, useAction, useCall, useKeys, useRight, useShown } from "./store.js";

/** @type {Record<string, {question: string, yes: string, no: string, done: string}>} */
const KINDS = {
  subject: { question: "The same subject?", yes: "Merge the names", no: "They differ", done: "Merged" },
  predicate: { question: "The same predicate?", yes: "Merge the names", no: "They differ", done: "Merged" },
  contradiction: { question: "A contradiction?", yes: "Put them in dispute", no: "Both can hold", done: "Disputed" },
  withdrawn: {
    question: "An edit of a retracted claim?",
    yes: "Retract the edit",
    no: "Let it stand",
    done: "Retracted",
  },
};

/** @param {{suspect: Replies["suspect"], offset: number, turn: (offset: number) => void}} props */
function Clashes({ suspect: { names, clashes }, offset, turn }) {
  const rows = clashes.rows.map((pair) => pair.map((row) => html`<div>${keyLink(row.key)}</div>${valuesOf(row)}`));
  return html`
    <div class="clashes">
      <p><strong>Merging would put ${clashes.total ? counted(clashes.total, "key") : "nothing"} in dispute.</strong> Both would go by <bdi>${names[1]}</bdi>.</p>
      ${rows.length > 0 && html`<${Table} headers=${names} rows=${rows} />`}
      <${Pager} total=${clashes.total} offset=${offset} turn=${turn} />
    </div>`;
}

/** @param {{query: {namespace: string, suspect_id: string}, onDecided: () => void}} props */
function SuspectCase({ query, onDecided }) {
  const mayResolve = useRight("resolve");
  const [offset, turn] = useState(0);
  const latest = useCall("suspect", { ...query, offset });
  const { shown, hasChanged, isReady, accept } = useShown(latest, (each) => each.version);
  const { run, isBusy, error } = useAction();
  const reason = useRef(/** @type {HTMLInputElement | null} */ (null));
  const isOff = !isReady || isBusy;

  /** @param {boolean} is_right */
  function judge(is_right) {
    if (!shown || isOff || !mayResolve) return;
    run(async () => {
      const undo = await post("judge", { ...query, version: shown.version, is_right, reason: reason.current?.value });
      toast(`${is_right ? KINDS[shown.kind].done : "Dismissed the suspect about"} ${shown.names.join(" and ")}.`, undo);
      onDecided();
    });
  }
  useKeys({ y: () => judge(true), n: () => judge(false), r: () => reason.current?.focus() });

  if (!shown) {
    const gone = html`<${Empty} title="This is no longer a suspect"><button onClick=${() => go({ suspect_id: null })}>Next suspect</button><//>`;
    return html`<div class="case">${latest.error?.code === "changed" ? gone : loaded(latest, () => null)}</div>`;
  }
  const { question, yes, no } = KINDS[shown.kind];
  const { namespace } = shown;
  /** @type {Partial<Record<string, (name: string) => string>>} */
  const pages = {
    subject: (subject) => link("subject", { namespace, subject }),
    predicate: (predicate) => link("search", { namespace, predicate }),
  };
  const pageOf = pages[shown.kind];
  const sides = shown.sides.map(
    (claims, at) => html`
      <article class="side">
        ${pageOf && html`<div class="value"><a href=${pageOf(shown.names[at])}><bdi>${shown.names[at]}</bdi></a></div>`}
        ${claims.map((claim) => html`<div class="claim"><div>${keyLink(claim.key)}</div><div class="said">${stated(claim)}</div><${Grounds} claim=${claim} /></div>`)}
      </article>`,
  );
  return html`
    <section class="case ${isReady ? "ready" : hasChanged ? "stale" : "settling"}" aria-label="The suspect">
      <div class="head"><h2>${question}</h2><span class="badge pick">${percent(shown.score)} likely</span><bdi class="dim">${namespace}</bdi></div>
      <div class="body" tabindex="0">
        <p class="note">Why: ${shown.reason}.</p>
        ${pageOf && html`<${Clashes} suspect=${shown} offset=${offset} turn=${turn} />`}
        <div class="sides">${sides}</div>
      </div>
      <div class="actions">
        ${hasChanged && !isBusy ? html`<${Changed} noun="suspect" accept=${accept} />` : html`<${Alert} error=${error} />`}
        ${
          mayResolve
            ? html`
              <${Reason} box=${reason} />
              <button disabled=${isOff} onClick=${() => judge(false)}>${no}${kbd("n")}</button>
              <button class="primary" disabled=${isOff} onClick=${() => judge(true)}>${yes}${kbd("y")}</button>`
            : html`<p class="dim">This token may read, and not resolve.</p>`
        }
      </div>
    </section>`;
}

export function Suspects() {
  const { namespace, offset, suspect_id, within = namespace } = state.params;
  const list = useCall("suspects", { namespace, offset });
  /** @param {Suspect} [row] */
  const open = (row) => go({ suspect_id: row?.suspect_id, within: row?.namespace });
  const { rows, onDecided } = useQueue(
    list,
    (row) => row.suspect_id,
    suspect_id,
    open,
    (rest, place) => rest[place] ?? rest[0],
  );
  const listed = rows.map((row) => ({
    id: row.suspect_id,
    content: html`${row.names.map((name) => html`<bdi class="key">${name}</bdi>`)}<span class="values">${KINDS[row.kind].question} ${percent(row.score)}</span>`,
  }));
  const nothing = html`<${Empty} title="No suspects">Names that look alike, and claims that may contradict, will show up here.<//>`;
  return html`
    <${InboxTabs} suspects=${list.data?.total}><${NamespaceChoice} also=${{ suspect_id: null }} /><//>
    <div class="split">
      <${Picker} label="Suspects" rows=${listed} chosen=${suspect_id} choose=${(/** @type {number} */ at) => open(rows[at])}>
        ${list.data && html`<${Pager} total=${list.data.total} turn=${(/** @type {number} */ to) => go({ offset: to || null, suspect_id: null })} />`}
      <//>
      ${
        suspect_id
          ? html`<${SuspectCase} key=${`${suspect_id} ${state.undone}`} query=${{ namespace: within, suspect_id }} onDecided=${onDecided} />`
          : html`<div class="case">${loaded(list, () => list.isCurrent && !rows.length && nothing)}</div>`
      }
    </div>`;
}
