// Drawing a run: its steps as bars in time, and its totals. What is not known is said, and never shown as zero.

import { counted, h, moment, number, table } from "./dom.js";
import { section } from "./lists.js";

const UNITS = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"], [0, "ms"]];
const figures = (amount, digits) => amount.toLocaleString("en", { maximumSignificantDigits: digits });
const money = (cost) => (cost >= 100 ? cost.toLocaleString("en", { maximumFractionDigits: 2 }) : figures(cost, 4));
const unknown = (text) => h("span.unknown", text);

function duration(ms) {
  const [size, unit] = UNITS.find(([each]) => ms >= each);
  return `${figures(ms / (size || 1), 3)} ${unit}`;
}

function cost(totals) {
  if (totals.cost == null) return unknown(totals.calls_without_price ? "no price" : "no usage");
  return [(totals.calls_without_price > 0 || totals.calls_without_usage > 0) && h("span.dim", "at least "), money(totals.cost)];
}

function tokens([input, output]) {
  const count = (each) => (each == null ? unknown("?") : number(each));
  return input == null && output == null ? unknown("no usage") : [count(input), h("span.dim", " → "), count(output)];
}

function summedTokens({ input_tokens, output_tokens, calls_without_usage }) {
  const counts = [input_tokens, output_tokens].map((each) => (calls_without_usage ? each || null : each));
  return [calls_without_usage > 0 && counts.some(Boolean) && h("span.dim", "at least "), tokens(counts)];
}

function heading({ number: own, status, thread, replica_id, after, has_gap }) {
  const notes = [status === "inherited" ? ["from ", h("bdi", thread), ", and not in the totals"] : status !== "shared" && ["last written by ", h("bdi", replica_id)],
    after && `after step ${number(after[1])} of part ${after[0]}`, has_gap && "after events that are erased or have not arrived"].filter(Boolean);
  return h("div.part", h("strong", `Part ${own}`), h(`span.badge.${status}`, status.replace("-", " ")), h("span.dim", notes.map((each, at) => [at > 0 && " · ", each])));
}

export function details({ event_id, replica_id, recorded_at, data, more, attachment }) {
  return h("div.details",
    h("p.dim", h("code", event_id.slice(-12)), " by ", h("bdi", replica_id), `, ${moment(recorded_at)}`, attachment != null && `, with an attachment of ${counted(attachment, "byte")}`),
    h("pre", { tabindex: 0 }, data), more > 0 && h("p.dim", `${counted(more, "more character")}; \`statefuse runs --json\` prints them all.`));
}

// The axis spans the steps of this page. `opened` goes under the step whose id is `chosen`.
export function waterfall({ branches, is_branched }, chosen, opened, choose) {
  const steps = branches.flatMap((each) => each.steps);
  const from = Math.min(...steps.map((step) => step.start));
  const span = Math.max(...steps.map((step) => step.start - from + (step.latency_ms ?? 0)), 1);

  function row(step) {
    const tone = step.error ? "failed" : step.usage ? step.kind : "other";
    const bar = h(`span.${step.latency_ms == null ? "instant" : "bar"}`);
    // The content policy allows no style attribute, but does allow this.
    Object.assign(bar.style, { left: `${((step.start - from) / span) * 100}%`, width: step.latency_ms == null ? "" : `${(step.latency_ms / span) * 100}%` });
    const isChosen = step.event_id === chosen;
    return h("li", h(`button.step.${tone}`, { "aria-expanded": String(isChosen), "data-event": step.event_id, onclick: () => choose(step.event_id) },
      h("span.seq.dim", number(step.seq)),
      h("span.what", h("bdi.kind", step.usage ? step.kind.replace("_call", "") : step.kind), h(step.usage ? "bdi" : "bdi.dim", step.name), step.error && h("bdi.error", "Error: ", step.error)),
      h("span.track", { title: `Starts at ${duration(step.start - from)}` }, bar),
      h("span.took", step.latency_ms != null && duration(step.latency_ms)), h("span.tokens", step.tokens && tokens(step.tokens)), h("span.cost", step.usage && cost(step.usage))),
    isChosen && opened);
  }

  return h("div.waterfall",
    h("div.step.axis", { "aria-hidden": "true" }, h("span.seq", "#"), h("span.what", "Step"), h("span.track", [0, span / 2, span].map((each) => h("span", each ? duration(each) : "0"))),
      h("span.took", "Time"), h("span.tokens", "Tokens in → out"), h("span.cost", "Cost")),
    branches.map((each) => h(`section.branch.${each.status}`, (is_branched || each.has_gap) && heading(each), h("ol", each.steps.map(row)))));
}

export function summary({ usage, by_model }) {
  const item = (value, label) => h("div", h("strong", value), h("span.dim", label));
  const gaps = [usage.calls_without_price > 0 && `No price for ${counted(usage.calls_without_price, "call")}; prices come from --prices.`,
    usage.calls_without_usage > 0 && `No usage was reported for ${counted(usage.calls_without_usage, "call")}.`].filter(Boolean);
  return usage.calls > 0 && h("div.summary", item(cost(usage), "cost"), item(number(usage.calls), usage.calls === 1 ? "call" : "calls"),
    item(h(usage.errors ? "span.error" : "span", number(usage.errors)), "failed"), by_model.total > 0 && item(summedTokens(usage), "tokens in → out"),
    gaps.length > 0 && h("p.dim", gaps.map((each) => h("span", each))));
}

export function totals({ by_model, by_tool }) {
  function card(noun, { total, rows }, hasTokens) {
    const cells = ([name, each]) => [h("bdi", name), number(each.calls), number(each.errors), each.latency_ms ? duration(each.latency_ms) : unknown("–"), ...(hasTokens ? [summedTokens(each)] : []), cost(each)];
    return total > 0 && section(`By ${noun.toLowerCase()}${rows.length < total ? ` (the first ${rows.length} of ${number(total)})` : ""}`,
      table([noun, "Calls", "Failed", "Time", ...(hasTokens ? ["Tokens in → out"] : []), "Cost"], rows.map(cells)));
  }
  return h("div.columns.totals", card("Model", by_model, true), card("Tool", by_tool, false));
}
