// The inbox: a filtered list of conflicts, and the one that is being decided.

import { get, oneAtATime, post, withUndo } from "./api.js";
import { acceptInBulk } from "./bulk.js";
import { caseBody, caseHead } from "./case.js";
import { badge, choice, counted, dialog, empty, fill, h, kbd, keyName, link, pager, table, toast, valuesOf } from "./dom.js";
import { STATUSES, namespaceChoice } from "./lists.js";

// Past this many conflicts, ranking them takes long enough that it waits to be asked for.
const RANKED_BY_DEFAULT = 2000;
const RESOLVERS = ["reliability", "majority", "latest", "confidence"];
const KEYS = [
  ["1 to 9", "Choose that side"], ["Enter", "Accept the suggestion"], ["e", "Type a new value"], ["p", "Keep all sides"], ["d", "Put it off"],
  ["r", "Give a reason"], ["u", "Undo the last decision"], ["j, k", "Next, previous"], ["a", "Accept suggestions in bulk"],
  ["h, w", "The key's history; why the first side says so"], ["/", "Search"],
];

export function inbox(root, params, session) {
  const may = (right) => session.overview.rights.includes(right);
  const { case: first, ...given } = params;
  const filter = { order: session.overview.figures.conflicts > RANKED_BY_DEFAULT ? "key" : "informative", resolver: RESOLVERS[0], offset: 0, ...given };
  const [list, footer, panel, body] = [h("ul.rows"), h("div"), h("section.case"), h("div.body")];
  const reason = h("input.reason", { "aria-label": "Reason", placeholder: "Reason (optional)", onkeydown: (event) => event.key === "Enter" && reason.blur() });
  const search = textFilter("search", "Search keys");
  const decided = new Set();
  let rows = [], selected = first, shown, advice, ranking, isBusy = false;

  function textFilter(name, label, placeholder = label) {
    return h("input", { type: "search", "aria-label": label, placeholder, value: filter[name], oninput: (event) => narrow({ [name]: event.target.value }) });
  }

  function remember() {
    if (root.isConnected) history.replaceState(null, "", link("inbox", { ...filter, offset: filter.offset || null, case: selected }));
  }

  function narrow(change) {
    Object.assign(filter, { offset: 0 }, change);
    selected = shown = advice = null;
    return loadList();
  }

  const loadList = oneAtATime(async () => {
    const { resolver, ...query } = filter;
    const asked = JSON.stringify(filter);
    decided.clear();
    const page = await get("inbox", query);
    if (asked !== JSON.stringify(filter)) return;
    if (!page.rows.length && +filter.offset) return void narrow({});
    rows = page.rows.filter((row) => !decided.has(row.conflict_id));
    fill(footer, pager(+filter.offset, page.total, (offset) => narrow({ offset })));
    selected ? drawList() : select(rows[0]?.conflict_id);
  });

  function drawList() {
    fill(list, rows.map((row) => h("li", h("button", { "aria-current": row.conflict_id === selected && "true", onclick: (event) => select(row.conflict_id, event.currentTarget.blur()) },
      h("span.name", keyName(row.key)), row.status !== "open" && badge(row.status), valuesOf(row)))));
  }

  function select(conflictId) {
    selected = conflictId;
    shown = advice = ranking = null;
    reason.value = "";
    remember();
    drawList();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    if (selected) return loadCase();
    fill(panel, filter.search || filter.source || filter.status ? empty("Nothing matches", "Try other filters.") : empty("All clear", "Nothing needs review. New conflicts will show up here."));
    if (filter.search && !filter.status) offerResolved(panel.firstChild);
  }

  // A key that is searched for and not found has often been decided already.
  async function offerResolved(nothing) {
    const { namespace, search, source } = filter;
    const { total } = await get("inbox", { namespace, search, source, status: "resolved" });
    const href = link("inbox", { ...filter, status: "resolved" });
    if (total) nothing.replaceWith(empty("Nothing to review matches", h("a", { href }, `Show ${counted(total, "resolved conflict")}`)));
  }

  const loadCase = oneAtATime(async () => {
    const conflict_id = selected;
    if (!conflict_id || isBusy) return;
    const now = await get("case", { conflict_id }).catch((error) => (error.code === "changed" ? null : Promise.reject(error)));
    if (conflict_id !== selected || isBusy) return;
    // What is on screen is never swapped under a finger that is about to decide it.
    if (!now || (shown && now.version !== shown.version)) return drawChanged(now);
    if (!shown) drawCase((shown = now));
    loadAdvice();
  });

  const loadAdvice = oneAtATime(async () => {
    const about = shown;
    if (!about || advice) return;
    const told = await get("advice", { conflict_id: about.conflict_id, namespace: filter.namespace, resolver: filter.resolver }).catch(() => ({ records: {} }));
    if (about === shown) drawBody((advice = told));
  });

  function drawChanged(now) {
    const key = JSON.stringify(shown?.key);
    const next = () => (now ?? rows.find((row) => JSON.stringify(row.key) === key) ?? rows[0])?.conflict_id;
    shown = advice = null;
    selected = "changed";
    fill(panel, empty("This conflict has changed", "It has a new claim or decision, so nothing was decided here. ", h("button.primary", { onclick: () => select(next()) }, "Show it as it is now")));
  }

  function drawBody() {
    fill(body, caseBody(shown, advice, shown.detected ? { retract: may("write") && retract } : { choose: may("resolve") && choose }));
  }

  function drawCase() {
    const action = (text, key, onclick, allowed = true) => allowed && h("button", { onclick }, text, kbd(key));
    drawBody();
    fill(panel, caseHead(shown), body, !may("resolve") ? h("p.actions.dim", "This token may read, and not resolve.") : h("div.actions", reason,
      action("New value", "e", typeValue, may("write") && !shown.detected), action("Keep all", "p", keepAll), action("Put off", "d", putOff),
      shown.decisions.length > 0 && shown.status !== "reopened" && h("button", { onclick: () => decide({ outcome: "reopen" }, "Reopened") }, "Reopen")));
  }

  // A side that applies only in some contexts or times may leave a dispute. The next one chosen is ranked after it.
  function choose(side) {
    if (!side || shown.detected) return;
    const sides = [...new Set([...(ranking ?? []), side])];
    const select = sides.map((each) => (advice?.suggestion?.side === each.side ? advice.suggestion.claim_id : each.claim_id));
    const values = sides.map((each) => each.value.slice(0, 60)).join(", otherwise ");
    decide({ select }, `Chose ${values} for`, (problem) => {
      ranking = sides;
      panel.querySelector(".ranking")?.remove();
      body.before(h("p.advice.given.ranking", { role: "alert" }, h("span", `Choosing ${values} ${problem}. `, h("strong", "Choose a side for there too.")),
        h("button", { onclick: () => drawCase((ranking = null)) }, "Start over")));
    });
  }

  const keepAll = () => decide({ outcome: "preserve" }, "Kept all sides of");
  const putOff = () => decide({ outcome: "abstain" }, "Put off");

  function typeValue() {
    if (!shown || shown.detected) return;
    const input = h("input", { "aria-label": "New value", required: true });
    const onsubmit = (event) => decide({ typed: input.value }, `Set ${input.value.slice(0, 60)} for`, event.preventDefault(), box.close());
    const box = dialog("New value", h("form", { onsubmit }, input, h("div.actions", h("button", { type: "button", onclick: () => box.close() }, "Cancel"), h("button.primary", "Resolve"))));
  }

  function retract(side) {
    const request = { conflict_id: shown.conflict_id, version: shown.version, claim_id: side.claim_id, reason: reason.value };
    async function onclick() {
      box.close();
      isBusy = true;
      try {
        await post("retract", request);
      } catch (error) {
        return error.code === "changed" ? drawChanged() : toast(error.message);
      } finally {
        isBusy = false;
      }
      toast("Retracted the claim on ", keyName(side.key), ".");
      narrow({ offset: filter.offset });
    }
    const box = dialog("Retract this claim?", h("p", keyName(side.key), " = ", h("code", side.value)), h("p.dim", "This cannot be undone, but the claim can be made again."),
      h("div.actions", h("button", { onclick: () => box.close() }, "Cancel"), h("button.primary", { onclick }, "Retract")));
  }

  async function decide(verdict, told, onUnsettled) {
    if (!shown || isBusy || !may("resolve")) return;
    const { conflict_id, version, key } = shown;
    const place = Math.max(rows.findIndex((row) => row.conflict_id === conflict_id), 0);
    isBusy = true;
    try {
      const made = await post("decide", { conflict_id, version, reason: reason.value, ...verdict });
      if (made.unsettled) return shown?.conflict_id === conflict_id && onUnsettled(made.unsettled);
      withUndo((stack) => stack.push(made));
    } catch (error) {
      return error.code === "changed" ? drawChanged() : toast(error.message);
    } finally {
      isBusy = false;
    }
    toast(`${told} ${key.subject} / ${key.predicate}. `, h("button.quiet", { onclick: undo }, "Undo", kbd("u")));
    decided.add(conflict_id);
    rows = rows.filter((row) => row.conflict_id !== conflict_id);
    const waiting = (row) => row.status !== "deferred" || filter.status;
    select((rows.slice(filter.order === "key" ? place : 0).find(waiting) ?? rows.find(waiting) ?? rows[0])?.conflict_id);
  }

  async function undo() {
    if (isBusy) return;
    const last = withUndo((stack) => stack.pop());
    if (!last) return toast("There is nothing to undo.");
    const { conflict_id, undone } = await post("undo", last);
    toast(undone == null ? "Undone." : `Reopened ${counted(undone, "conflict")}.`);
    if (root.isConnected) await (conflict_id ? select(conflict_id) : narrow({}));
  }

  function bulk() {
    if (!may("resolve")) return;
    acceptInBulk(filter, ({ applied, run_id }) => {
      if (run_id) withUndo((stack) => stack.push({ run_id }));
      toast(`Resolved ${counted(applied, "conflict")}. `, h("button.quiet", { onclick: undo }, "Undo", kbd("u")));
      narrow({});
    });
  }

  function help() {
    const box = dialog("Keys", table(["Key", "Does"], KEYS.map(([key, does]) => [kbd(key), does])), h("div.actions", h("button", { onclick: () => box.close() }, "Close")));
  }

  function move(step) {
    const row = rows[rows.findIndex((each) => each.conflict_id === selected) + step];
    if (row) select(row.conflict_id);
  }

  function onKey({ key, repeat }) {
    const moves = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
    const acts = {
      Enter: () => choose(shown?.sides.find((side) => side.side === advice?.suggestion?.side)),
      e: typeValue, p: keepAll, d: putOff, u: undo, a: bulk, "?": help, r: () => reason.focus(), "/": () => search.focus(),
      h: () => shown && (location.hash = link("key", shown.key)),
      w: () => shown && (location.hash = link("graph", { claim_id: shown.sides[0].claim_id })),
    };
    const act = key in moves ? () => move(moves[key]) : /^[1-9]$/.test(key) ? () => choose(shown?.sides[key - 1]) : acts[key];
    if (act && (!repeat || key in moves)) act(); // A key that is held down must not decide one conflict after another.
    return Boolean(act);
  }

  const pick = (label, name, options) => choice(label, options, filter[name] ?? "", (value) => narrow({ [name]: value }));
  fill(root,
    h("div.toolbar", search, textFilter("source", "Source", "Source's full name"), namespaceChoice(session, filter.namespace, (namespace) => narrow({ namespace })),
      pick("Status", "status", [["", "To review"], ...STATUSES.map((each) => [each, each])]),
      pick("Order", "order", [["informative", "Most informative first"], ["key", "By key"]]),
      pick("Resolver", "resolver", RESOLVERS.map((each) => [each, `Suggest by ${each}`])),
      h("span.gap"), may("resolve") && h("button", { onclick: bulk }, "Accept in bulk", kbd("a")), h("button", { onclick: help, "aria-label": "Keys" }, kbd("?"))),
    h("div.split", h("aside", list, footer), panel));
  return { refresh: () => Promise.all([selected !== "changed" && loadCase(), loadList()]), onKey };
}
