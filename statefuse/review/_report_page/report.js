"use strict";
// Only one page of conflicts is in the document at a time. Stored text is only ever added as text nodes.
const PAGE = 50, SOURCES = 3, EVIDENCE = 2;
const byId = (id) => document.getElementById(id);
const conflicts = JSON.parse(byId("data").textContent);
const filters = {
  all: () => true,
  waiting: (conflict) => conflict.status !== "resolved",
  confident: (conflict) => conflict.confident,
  doubtful: (conflict) => conflict.status !== "resolved" && !conflict.confident,
};
let matches = conflicts, start = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const quote = (text) => element("p", "evidence", text);

function sideView(side, conflict) {
  const { sources, evidence } = side;
  const others = sources.slice(SOURCES).join(", ");
  return element("div", `side ${side.verdict} ${side.suggested ? "suggested" : ""}`,
    element("strong", "", side.value),
    side.suggested && element("span", "tag suggested", `suggested ${conflict.confidence}`),
    side.verdict && element("span", `tag ${side.verdict}`, side.verdict),
    side.scope && element("p", "", side.scope),
    element("p", "", `${counted(sources.length, "source")}: ${sources.slice(0, SOURCES).join(", ")}`, others && ", …"),
    ...evidence.slice(0, EVIDENCE).map(quote),
    (others || evidence.length > EVIDENCE) && element("details", "",
      element("summary", "", "More sources and evidence"),
      others && element("p", "", others),
      ...evidence.slice(EVIDENCE).map(quote),
      side.omitted && element("p", "", `and ${side.omitted} more`)));
}

function conflictView(conflict) {
  const [namespace, subject, predicate] = conflict.key;
  return element("article", "",
    element("header", "",
      element("h3", "", `${subject} · ${predicate} `, element("small", "", `in ${namespace}`)),
      element("small", "", conflict.id),
      element("span", `tag ${conflict.status}`, conflict.status)),
    element("div", "sides", ...conflict.sides.map((side) => sideView(side, conflict))),
    conflict.why && element("p", "", `Suggested: ${conflict.why}`),
    ...conflict.notes.map((note) => element("p", "", note)));
}

function textOf(conflict) {
  const sides = conflict.sides.map((side) => [side.value, side.scope, side.sources, side.evidence]);
  return conflict.text ??= [conflict.id, conflict.key.join("/"), conflict.notes, sides].flat(3).join("\n").toLowerCase();
}

function show(from) {
  start = from;
  const page = matches.slice(start, start + PAGE), end = start + page.length;
  byId("list").replaceChildren(...page.map(conflictView));
  byId("count").textContent = (matches.length > PAGE ? `${start + 1}–${end} of ` : "") + counted(matches.length, "conflict");
  byId("previous").disabled = !start;
  byId("next").disabled = end === matches.length;
  if (byId("conflicts").getBoundingClientRect().top < 0) byId("conflicts").scrollIntoView();
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean), wanted = byId("filter").value;
  const passes = filters[wanted] ?? ((conflict) => conflict.status === wanted);
  matches = conflicts.filter((conflict) => passes(conflict) && words.every((word) => textOf(conflict).includes(word)));
  show(0);
}

byId("search").addEventListener("input", search);
byId("filter").addEventListener("change", search);
byId("previous").addEventListener("click", () => show(start - PAGE));
byId("next").addEventListener("click", () => show(start + PAGE));
search();
