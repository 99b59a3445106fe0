// Choosing and showing where memory is read: a point in the log, a time, and a context.

import { asLocal, moment, number, withZone } from "./format.js";
import { html } from "./lib.js";
import { Few, submitting, typedIn } from "./parts.js";
import { go, state, useCall } from "./store.js";

/** The slider over the log's positions. `position` is where the address's point turned out to be.
 * @param {{position?: number | null, children: Content}} props */
export function Slider({ position, children }) {
  const log = useCall("timeline", {}).data;
  if (!log) return null;
  const { as_of } = state.params;
  const value = as_of == null ? log.position : /^\d+$/.test(as_of) ? as_of : position;
  /** @type {(to: number, isFinal?: boolean) => void} */
  const rewind = (to, isFinal) => go({ as_of: to === log.position ? null : to, offset: null }, isFinal);
  const tags = log.tags
    .toReversed()
    .map(
      (tag) =>
        html`<button class="chip" onClick=${() => rewind(tag.position)}>${tag.name}<span class="dim">${number(tag.position)}</span></button>`,
    );
  return html`
    <section class="card rewind" aria-label="Point in the log">
      <div class="caption">
        <strong>${as_of == null || position == null ? "Now" : `Position ${number(position)} of ${number(log.position)}`}</strong>
        ${as_of != null && html`<button class="chip" onClick=${() => rewind(log.position)}>Back to now</button>`}
        ${children}
      </div>
      <input type="range" min="0" max=${log.position} value=${value} aria-label="Position in the log"
        onInput=${(/** @type {Event} */ event) => rewind(+typedIn(event), false)}
        onChange=${(/** @type {Event} */ event) => rewind(+typedIn(event))} />
      ${tags.length > 0 && html`<div class="values"><${Few} items=${tags} few=${12} /></div>`}
    </section>`;
}

/** The time and the context of the answers on a page.
 * @param {{when?: When}} props */
export function Validity({ when }) {
  const { valid_at, context } = state.params;
  const onSubmit = submitting((typed) =>
    go({ valid_at: withZone(typed.valid_at), context: typed.context.trim(), offset: null }),
  );
  return html`
    <form class="toolbar validity" key=${`${valid_at} ${context}`} onSubmit=${onSubmit}>
      <span class="dim">${when && `Answers for ${valid_at ? "" : "now, "}${moment(when.valid_at)}, in ${context ?? "any context"}`}</span>
      <label>Valid at<input name="valid_at" type="datetime-local" step="any" defaultValue=${asLocal(valid_at)} /></label>
      <label>Context<input name="context" placeholder='like {"region": "eu"}' defaultValue=${context} /></label>
      <button>Read</button>
    </form>`;
}

/** Says that a page is not of the present.
 * @param {{when: When}} props */
export const Rewound = ({ when: { position, arrived_at } }) =>
  position != null &&
  html`
    <p class="notice">
      <span>This is the past: memory as it was at position ${number(position)}${arrived_at && `, ${moment(arrived_at)}`}.</span>
      <button onClick=${() => go({ as_of: null, offset: null })}>Back to now</button>
    </p>`;
