// One side of a conflict: its value, its sources with their records, and its evidence.

import { code, Grounds, keyLink, opLink, scopeOf, sourceLink } from "./claims.js";
import { counted, percent, sourceId } from "./format.js";
import { html } from "./lib.js";
import { badge, Few, meter } from "./parts.js";
import { link } from "./store.js";

/** @param {{side: Side, records?: Replies["advice"]["records"], suggestion?: Suggestion, hasKey: boolean,
 *   unlike?: string, children: Content}} props */
export function SideCard({ side, records, suggestion, hasKey, unlike, children }) {
  /** @param {SourceKey} source */
  const recordOf = (source) => records?.[sourceId(source)] ?? [0, 0, 0];
  const sources = side.sources
    .toSorted((one, other) => recordOf(other)[0] - recordOf(one)[0])
    .map((source) => {
      const [accuracy, right, reviewed] = recordOf(source);
      return html`<div class="record">${sourceLink(source)}${reviewed > 0 && html`<span class="dim">${right} of ${reviewed}</span>`}${records && meter(accuracy)}</div>`;
    });
  const claims = side.claims.map(
    (claim) => html`<div class="claim">${scopeOf(claim)}<${Grounds} claim=${claim} /></div>`,
  );
  return html`
    <article class="side ${suggestion ? "suggested" : ""}">
      <div class="marks">
        <span class="dim">${counted(side.sources.length, "source")}</span>${side.verdicts.map(badge)}
        ${suggestion && html`<span class="badge pick">suggested, ${percent(suggestion.confidence)}</span>`}
      </div>
      ${hasKey && html`<div>${keyLink(side.key)}</div>`}
      <div class="value ${side.value.length > 100 ? "long" : ""}">${code(side.value, unlike)}</div>
      ${side.is_cut && opLink(side.claim_id)}${scopeOf(side)}
      ${children}
      <h3>Sources</h3>
      <div><${Few} items=${sources} few=${5} /></div>
      <h3>Evidence</h3>
      <div><${Few} items=${claims} few=${2} /></div>
      ${side.claim_count > claims.length && html`<a href=${link("key", side.key)}>All ${counted(side.claim_count, "claim")}</a>`}
    </article>`;
}
