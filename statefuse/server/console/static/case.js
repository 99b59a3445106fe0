// One conflict, with its candidates side by side.

import { badge, counted, h, kbd, keyName, link, meter, moment, percent } from "./dom.js";

const FEW = 5;
const DETECTED = "A detector found this. Keeping all or putting it off only records a decision, and changes no answer. To fix it, retract or update a claim.";
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 3)}...` : text);

function sourceLine([id, name], records) {
  const [accuracy, right, reviewed] = records?.[id] ?? [];
  const title = accuracy != null && `Estimated right in ${percent(accuracy)} of conflicts on this predicate`;
  return h("li", { title }, h("bdi", name), reviewed > 0 && h("span.dim", `${right} of ${reviewed}`), accuracy != null && meter(accuracy));
}

function claimLines(claim) {
  const notes = [claim.by.join(", "), moment(claim.recorded_at), claim.confidence != null && `confidence ${claim.confidence}`].filter(Boolean);
  return h("li", claim.evidence.map(([pointer, content]) => [content && h("blockquote", content), h("div.pointer", pointer)]),
    h("div.dim", notes.join(" · "), " · ", h("a", { href: link("graph", { claim_id: claim.claim_id }) }, "Why?")));
}

function firstFew(kind, items, total, few, noun) {
  const rest = total > few && h("details", h("summary", counted(total - few, `more ${noun}`)), h(`ul.${kind}`, items.slice(few)));
  return [h(`ul.${kind}`, items.slice(0, few)), rest];
}

function sideCard(side, place, advice, { choose, retract }) {
  const isSuggested = advice?.suggestion?.side === side.side;
  const accuracy = ([id]) => advice?.records[id]?.[0] ?? 0;
  const sources = side.sources.toSorted((one, other) => accuracy(other) - accuracy(one)).map((each) => sourceLine(each, advice?.records));
  return h(`article.side${isSuggested ? ".suggested" : ""}`,
    h("div.marks", h("span.dim", counted(side.source_count, "source")), side.verdicts.map(badge), isSuggested && h("span.badge.pick", `suggested, ${percent(advice.suggestion.confidence)}`)),
    side.key && h("div", keyName(side.key)), h("div.value", side.value), side.scope.length > 0 && h("div.dim", `only ${side.scope.join(", ")}`),
    choose && h(`button${isSuggested ? ".primary" : ""}`, { onclick: () => choose(side) }, "Choose", place < 9 && kbd(place + 1)),
    retract && h("button", { onclick: () => retract(side) }, "Retract this claim"),
    h("h3", "Sources"), firstFew("sources", sources, side.source_count, FEW, "source"),
    h("h3", "Evidence"), firstFew("claims", side.claims.map(claimLines), side.claim_count, 2, "claim"));
}

export function caseHead(shown) {
  return h("div.head", h("h1", keyName(shown.key)), badge(shown.status), h("span.dim", shown.kind), h("a", { href: link("key", shown.key) }, "History ", kbd("h")));
}

function banner(shown, advice, choose) {
  const pick = advice?.suggestion;
  const side = shown.sides.find((each) => each.side === pick?.side);
  if (!side) return h("p.advice", advice ? "No suggestion: this resolver abstains here." : "Weighing the sources…");
  return h("p.advice.given", h("span", h("strong", "Suggested: ", h("code", clipped(side.value, 120)), `, ${percent(pick.confidence)}.`), " ", pick.reason, "."),
    choose && h("button.primary", { onclick: () => choose(side) }, "Accept", kbd("Enter")));
}

export function caseBody(shown, advice, acts) {
  return [
    shown.reason && h("p.note", shown.reason),
    shown.decisions.map((line) => h("p.note", line)),
    shown.detected ? h("p.advice.given", DETECTED) : shown.status !== "resolved" && banner(shown, advice, acts.choose),
    h("div.sides", shown.sides.map((side, place) => sideCard(side, place, advice, acts))),
    shown.more > 0 && h("p.dim", `${counted(shown.more, "more value")} can be seen with statefuse conflicts.`),
  ];
}
