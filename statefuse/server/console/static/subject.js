// A subject, or one of its keys: all that is claimed of it, and its history.

import { Trail } from "./browse.js";
import { disputesOf, doubtsOf, Grounds, keyName, opLink, sourceLinks, stated } from "./claims.js";
import { counted, isSameKey, moment, percent } from "./format.js";
import { html, useState } from "./lib.js";
import { Alert, badge, Card, Dialog, Empty, Few, loaded, Pager } from "./parts.js";
import { go, link, post, state, toast, useAction, useCall, useRight, when } from "./store.js";
import { Rewound, Validity } from "./when.js";

const MARKS = { stands: "", rejected: "rejected", elsewhere: "not at this time or context" };

/** @typedef {{fact: Fact, verb: "Correct" | "Retract"}} Editing */

/** @param {Editing & {close: () => void}} props */
function Edit({ fact, verb, close }) {
  const { run, isBusy, error } = useAction();
  /** @param {Record<string, string>} fields */
  async function submit({ typed, reason }) {
    await post("edit", { claim_ids: fact.claim_ids, typed, reason });
    toast(`${verb}ed ${fact.key.subject} / ${fact.key.predicate}.`);
    close();
  }
  const claims = counted(fact.claim_ids.length, "claim");
  return html`
    <${Dialog} title="${verb} this value" close=${close} action=${verb} isOff=${isBusy}
      submit=${(/** @type {Record<string, string>} */ fields) => run(() => submit(fields))}>
      <p>${keyName(fact.key)} = ${stated(fact)}</p>
      ${verb === "Correct" && html`<input name="typed" aria-label="New value" placeholder="New value" required autocomplete="off" />`}
      <input name="reason" aria-label="Reason" placeholder="Reason (optional)" autocomplete="off" />
      <p class="dim">${verb === "Correct" ? `It replaces ${claims}, for the same dates and context.` : `It retracts ${claims}.`} The history keeps them, but Undo does not bring them back.</p>
      <${Alert} error=${error} />
    <//>`;
}

/** @param {{answer: Answer, edit?: (editing: Editing) => void}} props */
function KeyCard({ answer, edit }) {
  const facts = answer.facts
    .toSorted((one, other) => +(other.standing === "stands") - +(one.standing === "stands"))
    .map(
      (fact) => html`
        <div class="fact ${fact.standing}">
          <div>
            <div class="said">
              ${stated(fact)}${MARKS[fact.standing] && html`<span class="badge ${fact.standing}">${MARKS[fact.standing]}</span>`}
              ${fact.is_unsupported && badge("unsupported")}
            </div>
            <div class="byline">
              ${sourceLinks(fact.sources)}<span>${moment(fact.recorded_at)}</span>
              ${!isSameKey(fact.key, answer.key) && html`<span>as <bdi>${fact.key.subject}</bdi> / <bdi>${fact.key.predicate}</bdi></span>`}
              <a href=${link("graph", { claim_id: fact.claim_id })}>Why?</a>
            </div>
            ${doubtsOf(fact)}
          </div>
          ${edit && /** @type {const} */ (["Correct", "Retract"]).map((verb) => html`<button class="quiet" onClick=${() => edit({ fact, verb })}>${verb}</button>`)}
        </div>`,
    );
  return html`
    <article class="answer">
      <div><h3><a class="key" href=${link("key", { ...answer.key, ...when() })}><bdi>${answer.key.predicate}</bdi></a></h3>${badge(answer.status)}</div>
      <div>
        ${answer.status === "compacted" && html`<p class="dim">A compaction has dropped what this key held then.</p>`}
        <${Few} items=${facts} few=${10} />${disputesOf(answer)}
      </div>
    </article>`;
}

/** @param {{query: Changes}} props */
function History({ query }) {
  const offset = +(state.params.older ?? 0);
  return loaded(
    useCall("history", { ...query, offset }),
    ({ ops, total }) => html`
      <${Card} title="History: ${counted(total, "op")}, newest first">
        <ol class="history">
          ${ops.map(({ op_id, claim, lines, replica_id, recorded_at }) =>
            claim
              ? html`
                <li class=${claim.standing}>
                  <div class="said"><bdi>${claim.key.predicate}</bdi> = ${stated(claim)}${badge(claim.standing ?? "")}</div>
                  <${Grounds} claim=${claim} />
                  <div class="byline">${opLink(op_id, op_id.slice(-12))}<span>written by <bdi>${replica_id}</bdi></span></div>
                </li>`
              : html`
                <li>
                  <strong>${lines[0]}</strong>${lines.slice(1).map((line) => html`<div>${line}</div>`)}
                  <div class="byline">${opLink(op_id, op_id.slice(-12))}<span>written by <bdi>${replica_id}</bdi></span><span>${moment(recorded_at)}</span></div>
                </li>`,
          )}
        </ol>
        <${Pager} total=${total} offset=${offset} turn=${(/** @type {number} */ to) => go({ older: to || null })} />
      <//>`,
  );
}

/** @param {{namespace?: string, subject?: string, predicate?: string}} key */
function SubjectPage({ namespace, subject, predicate }) {
  const query = { namespace, subject, predicate, ...when() };
  const reply = useCall("subject", { ...query, offset: state.params.offset });
  const [editing, setEditing] = useState(/** @type {Editing | null} */ (null));
  const mayEdit = useRight("write") && !query.as_of;
  const others = reply.data?.names.filter((name) => name !== subject) ?? [];
  return html`
    <${Trail} namespace=${namespace}>${predicate && html`<a href=${link("subject", { ...query, predicate: null })}><bdi>${subject}</bdi></a>`}<//>
    <div class="toolbar">
      <h1 class="key"><bdi>${subject}</bdi>${predicate && html`<span class="dim"> / </span><bdi>${predicate}</bdi>`}</h1>
      ${others.length > 0 && html`<span class="names aliases"><span class="dim">Also called</span>${others.map((name) => html`<bdi class="chip">${name}</bdi>`)}</span>`}
      ${reply.data?.alike.map(
        ({ suspect_id, names, score }) =>
          html`<a class="badge doubted" href=${link("suspects", { namespace, suspect_id })}>may be ${names.find((name) => !reply.data?.names.includes(name))}, ${percent(score)}</a>`,
      )}
    </div>
    ${reply.data && html`<${Rewound} when=${reply.data.when} />`}
    <${Validity} when=${reply.data?.when} />
    ${loaded(reply, ({ answers }) =>
      answers.total
        ? html`
          <${Card} title=${predicate ? "Answer" : counted(answers.total, "key")}>
            ${answers.rows.map((answer) => html`<${KeyCard} key=${answer.key.predicate} answer=${answer} edit=${mayEdit && setEditing} />`)}
            <${Pager} total=${answers.total} />
          <//>`
        : html`<${Empty} title="Nothing is claimed of this subject" />`,
    )}
    ${reply.data && html`<${History} query=${query} />`}
    ${editing && html`<${Edit} ...${editing} close=${() => setEditing(null)} />`}`;
}

export function Subject() {
  const { namespace, subject, predicate } = state.params;
  return html`<${SubjectPage} key=${JSON.stringify([namespace, subject, predicate])} ...${{ namespace, subject, predicate }} />`;
}
