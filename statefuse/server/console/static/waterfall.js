// Drawing a run: its steps as bars in time, and its totals. What is not known is said, and never shown as zero.

import { opLink } from "./claims.js";
import { counted, moment, number } from "./format.js";
import { html, useEffect, useRef } from "./lib.js";
import { Card, loaded, paged, Table } from "./parts.js";
import { go, link, useCall } from "./store.js";

const UNITS = Object.entries({ d: 864e5, h: 36e5, min: 6e4, s: 1e3 });

/** @type {(amount: number, digits: number) => string} */
const figures = (amount, digits) => amount.toLocaleString("en", { maximumSignificantDigits: digits });

/** @param {string} text */
const unknown = (text) => html`<span class="unknown">${text}</span>`;
const atLeast = () => html`<span class="dim">at least </span>`;

/** @param {number} ms */
function duration(ms) {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ["ms", 1];
  return `${figures(ms / size, 3)} ${unit}`;
}

/** @param {Totals} totals */
function costOf({ cost, calls_without_price, calls_without_usage }) {
  if (cost == null) return unknown(calls_without_price ? "no price" : "no usage");
  const money = cost >= 100 ? cost.toLocaleString("en", { maximumFractionDigits: 2 }) : figures(cost, 4);
  return [calls_without_price + calls_without_usage > 0 && atLeast(), money];
}

/** @param {(number | null)[]} counts */
function tokens(counts) {
  const [input, output] = counts.map((each) => (each == null ? unknown("?") : number(each)));
  return counts.every((each) => each == null)
    ? unknown("no usage")
    : html`${input}<span class="dim"> → </span>${output}`;
}

/** @param {Totals} totals */
function summedTokens({ input_tokens, output_tokens, calls_without_usage }) {
  const counts = [input_tokens, output_tokens].map((each) => (calls_without_usage ? each || null : each));
  return [calls_without_usage > 0 && counts.some(Boolean) && atLeast(), tokens(counts)];
}

/** @param {Branch} branch */
function heading({ number: own, status, thread, replica_id, after, has_gap }) {
  const notes = [
    status === "inherited"
      ? html`from <bdi>${thread}</bdi>, and not in the totals`
      : status !== "shared" && html`last written by <bdi>${replica_id}</bdi>`,
    after && `after step ${number(after[1])} of part ${after[0]}`,
    has_gap && "after events that are erased or have not arrived",
  ].filter(Boolean);
  return html`
    <div class="part">
      <strong>Part ${own}</strong><span class="badge ${status}">${status.replace("-", " ")}</span>
      <span class="dim">${notes.map((each, at) => [at > 0 && " · ", each])}</span>
    </div>`;
}

/** @param {{event_id: string, isInherited: boolean}} props */
function Details({ event_id, isInherited }) {
  const reply = useCall("event", { event_id });
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => void box.current?.parentElement?.scrollIntoView({ block: "nearest" }), [Boolean(reply.data)]);
  return html`
    <div class="details" ref=${box}>
      ${loaded(
        reply,
        ({ replica_id, recorded_at, data, more, attachment, position }) => html`
          <div class="byline">
            <span>by <bdi>${replica_id}</bdi>, ${moment(recorded_at)}${attachment != null && `, with an attachment of ${counted(attachment, "byte")}`}</span>
            ${position != null && html`<a href=${link("timeline", { as_of: position })}>Memory at this step</a>`}
            ${position != null && !isInherited && html`<button class="more" onClick=${() => go({ as_of: position })}>Rewind the run to here</button>`}
          </div>
          <pre tabindex="0">${data}</pre>
          ${more > 0 && html`<p class="byline">${counted(more, "more character")} ${opLink(event_id)}</p>`}`,
      )}
    </div>`;
}

/** The axis spans the steps of this page.
 * @param {{run: Replies["run"], chosen?: string, choose: (id: string) => void}} props */
export function Waterfall({ run: { branches, is_branched }, chosen, choose }) {
  const steps = branches.flatMap((each) => each.steps);
  const from = Math.min(...steps.map((step) => step.start));
  const span = Math.max(...steps.map((step) => step.start - from + (step.latency_ms ?? 0)), 1);
  /** @param {number} ms */
  const share = (ms) => `${(ms / span) * 100}%`;

  /** @type {(step: Step, isInherited: boolean) => Content} */
  const row = ({ event_id, seq, kind, name, start, latency_ms, error, tokens: counts, usage }, isInherited) => html`
    <li key=${event_id}>
      <button class="step ${error ? "failed" : usage ? kind : "other"}" aria-expanded=${event_id === chosen} onClick=${() => choose(event_id)}>
        <span class="seq dim">${number(seq)}</span>
        <span class="what">
          <bdi class="kind">${usage ? kind.replace("_call", "") : kind}</bdi><bdi class=${usage ? "" : "dim"}>${name}</bdi>
          ${error && html`<bdi class="error">Error: ${error}</bdi>`}
        </span>
        <span class="track" title="Starts at ${duration(start - from)}">
          <span class=${latency_ms == null ? "instant" : "bar"} style=${{ left: share(start - from), width: latency_ms == null ? "" : share(latency_ms) }} />
        </span>
        <span class="took">${latency_ms != null && duration(latency_ms)}</span>
        <span class="tokens">${counts && tokens(counts)}</span>
        <span class="cost">${usage && costOf(usage)}</span>
      </button>
      ${event_id === chosen && html`<${Details} event_id=${event_id} isInherited=${isInherited} />`}
    </li>`;

  return html`
    <div class="waterfall">
      <div class="step axis" aria-hidden="true">
        <span class="seq">#</span><span class="what">Step</span>
        <span class="track">${[0, span / 2, span].map((each) => html`<span>${each ? duration(each) : "0"}</span>`)}</span>
        <span class="took">Time</span><span class="tokens">Tokens in → out</span><span class="cost">Cost</span>
      </div>
      ${branches.map(
        (each) => html`
          <div class="branch ${each.status}">
            ${(is_branched || each.has_gap) && heading(each)}<ol>${each.steps.map((step) => row(step, each.status === "inherited"))}</ol>
          </div>`,
      )}
    </div>`;
}

/** @param {{run: Replies["run"], choose: (id: string) => void}} props */
export function Summary({ run: { usage, by_model, failed }, choose }) {
  /** @type {(value: Content, label: string) => Content} */
  const item = (value, label) => html`<div><strong>${value}</strong><span class="dim">${label}</span></div>`;
  const failures = failed
    ? html`<button class="quiet error" title="Go to the next failed step" onClick=${() => choose(failed)}><strong>${number(usage.errors)}</strong> <u>failed</u></button>`
    : item(number(usage.errors), "failed");
  return (
    usage.calls > 0 &&
    html`
    <div class="summary">
      ${item(costOf(usage), "cost")}${item(number(usage.calls), usage.calls === 1 ? "call" : "calls")}${failures}
      ${by_model.rows.length > 0 && item(summedTokens(usage), "tokens in → out")}
      <p class="dim">
        ${usage.calls_without_price > 0 && html`<span>No price for ${counted(usage.calls_without_price, "call")}; prices come from --prices.</span>`}
        ${usage.calls_without_usage > 0 && html`<span>No usage was reported for ${counted(usage.calls_without_usage, "call")}.</span>`}
      </p>
    </div>`
  );
}

/** @param {{noun: "Model" | "Tool", page: Page<[string, Totals]>}} props */
export function TotalsCard({ noun, page }) {
  const hasTokens = noun === "Model";
  const headers = [noun, "Calls", "Failed", "Time", ...(hasTokens ? ["Tokens in → out"] : []), "Cost"];
  const rows = page.rows.map(([name, each]) => [
    html`<bdi>${name}</bdi>`,
    number(each.calls),
    number(each.errors),
    each.latency_ms ? duration(each.latency_ms) : unknown("–"),
    ...(hasTokens ? [summedTokens(each)] : []),
    costOf(each),
  ]);
  return (
    rows.length > 0 &&
    html`<${Card} title="By ${noun.toLowerCase()}">${paged(rows, (some) => html`<${Table} headers=${headers} rows=${some} />`)}<//>`
  );
}
