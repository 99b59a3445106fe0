// Keys, values, claims and answers, as every view shows them.

import { counted, isSameKey, moment, number, percent, sourceName } from "./format.js";
import { html } from "./lib.js";
import { badge, Few, Table } from "./parts.js";
import { link, when } from "./store.js";

/** @param {Key} key */
export const keyName = (key) =>
  html`<span class="key"><span class="dim"><bdi>${key.namespace}</bdi> / </span><bdi>${key.subject}</bdi><span class="dim"> / </span><bdi>${key.predicate}</bdi></span>`;

/** @type {(key: Key, at?: Changes) => Content} */
export const keyLink = (key, at = when()) => html`<a href=${link("key", { ...key, ...at })}>${keyName(key)}</a>`;

/** @param {Conflict} conflict */
export const caseAddress = ({ conflict_id, near, status, key }) =>
  link("inbox", { case: conflict_id, near, namespace: key.namespace, status: status === "resolved" ? status : null });

/** @type {(op_id: string, text?: string) => Content} */
export const opLink = (op_id, text = "Read it whole") =>
  html`<a class="whole" href=${link("op", { op_id })}>${text}</a>`;

/** @param {SourceKey} source */
export const sourceLink = (source) => html`<a href=${link("source", source)}><bdi>${sourceName(source)}</bdi></a>`;

/** @type {(sources: SourceKey[], few?: number) => Content} */
export const sourceLinks = (sources, few = 3) =>
  html`<span class="names"><${Few} items=${sources.map(sourceLink)} few=${few} /></span>`;

/** Marks runs of spaces, which would otherwise be hard to count.
 * @param {string} text */
const spaced = (text) =>
  text.split(/( {2,})/).map((part, at) => (at % 2 ? html`<span class="spaces">${part}</span>` : part));

/** A value. If it is long and starts as `unlike` does, the rest is marked.
 * @type {(text: string, unlike?: string) => Content} */
export function code(text, unlike = "") {
  let same = 0;
  while (same < text.length && text[same] === unlike[same]) same++;
  if (same < 40 || text === unlike) return html`<code>${spaced(text)}</code>`;
  same = text.lastIndexOf(" ", same) + 1 || same;
  return html`<code>${spaced(text.slice(0, same))}<mark>${spaced(text.slice(same))}</mark></code>`;
}

/** @param {Row} row */
export const valuesOf = ({ values, more }) =>
  html`<span class="values">${values.map((each) => code(each))}${more > 0 && html`<span class="dim">+${number(more)}</span>`}</span>`;

/** Where and when a claim applies, if not always.
 * @param {Stated} claim */
export function scopeOf({ context, valid_from, valid_until }) {
  const parts = [
    context && `in ${context}`,
    valid_from && `from ${moment(valid_from)}`,
    valid_until && `until ${moment(valid_until)}`,
  ];
  return parts.some(Boolean) && html`<span class="scope">${parts.filter(Boolean).join(", ")}</span>`;
}

/** @type {(claim: Stated, unlike?: string) => Content} */
export const stated = (claim, unlike) =>
  html`<span class="stated">${code(claim.value, unlike)}${claim.is_cut && opLink(claim.claim_id)}${scopeOf(claim)}</span>`;

/** A claim's evidence, and who made it when.
 * @param {{claim: Claim}} props */
export function Grounds({ claim }) {
  const more = claim.evidence_count - claim.evidence.length;
  return html`
    ${claim.evidence.map(
      ({ evidence_id, pointer, content, is_cut }) => html`
        ${content && html`<blockquote>${content}</blockquote>`}
        <div class="pointer">${pointer} ${is_cut && opLink(evidence_id)}</div>`,
    )}
    <div class="byline">
      ${sourceLinks(claim.sources)}<span>${moment(claim.recorded_at)}</span>
      ${claim.confidence != null && html`<span>confidence ${claim.confidence}</span>`}
      <a href=${link("graph", { claim_id: claim.claim_id })}>Why?${more > 0 && ` (${counted(more, "more piece")} of evidence)`}</a>
    </div>`;
}

/** @param {Fact} fact */
export const doubtsOf = (fact) =>
  fact.doubts.map(
    ({ suspect_id, namespace, score, reason, rival }) => html`
      <div class="doubt">
        <a class="badge doubted" href=${link("suspects", { namespace, suspect_id })}>doubted, ${percent(score)}</a>
        ${rival ? html`<span>May contradict ${keyLink(rival.key)} = ${stated(rival)}</span>` : html`<span>${reason}</span>`}
      </div>`,
  );

/** The conflicts of an answer, with the other keys of a dispute. The inbox has only those of the present.
 * @param {Answer} answer */
export const disputesOf = (answer) =>
  answer.conflicts.map((conflict) => {
    const others = [conflict.key, ...conflict.other_keys].filter(
      (key) => !isSameKey(key, answer.key) && !answer.facts.some((fact) => isSameKey(key, fact.key)),
    );
    return html`
      <div class="doubt">
        ${others.length > 0 && html`<span class="names">${conflict.status === "resolved" ? "Was in" : "In"} dispute with ${others.map((key) => keyLink(key))}</span>`}
        ${!when().as_of && html`<a href=${caseAddress(conflict)}>Open the conflict</a>`}
      </div>`;
  });

/** What `get` answers: its status, and the values that stand.
 * @type {(answer: Answer, unlike?: Answer) => Content} */
export function answerOf(answer, unlike) {
  const other = unlike?.facts.find((fact) => fact.standing === "stands")?.value;
  const values = answer.facts
    .filter((fact) => fact.standing === "stands")
    .map((fact) => html`<div>${stated(fact, other)}${doubtsOf(fact)}</div>`);
  return html`<div class="answered">${badge(answer.status)}<div><${Few} items=${values} few=${6} /></div></div>`;
}

/** @param {Answer[]} answers */
export const answersTable = (answers) =>
  html`<${Table} headers=${["Key", "Answer"]} rows=${answers.map((each) => [keyLink(each.key), answerOf(each)])} />`;

/** @param {Conflict[]} conflicts */
export const conflictsTable = (conflicts) => html`
  <${Table} headers=${["Key", "Status", "Values"]} rows=${conflicts.map((each) => [
    [each.key, ...each.other_keys].map((key) => html`<div>${keyLink(key)}</div>`),
    badge(each.status),
    valuesOf(each),
  ])} />`;

/** @param {Claim[]} claims */
export const claimsTable = (claims) => html`
  <${Table} headers=${["Key", "Value", "From"]} rows=${claims.map((claim) => [
    keyLink(claim.key),
    html`${stated(claim)} ${claim.standing && badge(claim.standing)} ${claim.is_derived && badge("derived")}`,
    html`<div class="byline">${sourceLinks(claim.sources)}<a href=${link("graph", { claim_id: claim.claim_id })}>Why?</a></div>`,
  ])} />`;
