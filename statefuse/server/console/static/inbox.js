// The inbox: a filtered list of conflicts, and the one that is being decided.

import { Bulk } from "./bulk.js";
import { Case } from "./case.js";
import { keyName, valuesOf } from "./claims.js";
import { counted, number } from "./format.js";
import { html, useEffect, useRef, useState } from "./lib.js";
import { NamespaceChoice, STATUSES } from "./overview.js";
import { badge, Choice, Dialog, Empty, Filter, kbd, loaded, Pager, Picker, Table } from "./parts.js";
import { go, link, state, useCall, useKeys, useOverview, useRight } from "./store.js";
import { askToUndo } from "./undo.js";

// Past these sizes, ranking conflicts and counting suspects take long enough that they wait to be asked for.
const [RANKED_BY_DEFAULT, COUNTED_BY_DEFAULT] = [2000, 20_000];
const RESOLVERS = ["reliability", "majority", "latest", "confidence"];
const ORDERS = [
  ["informative", "Most informative first"],
  ["key", "By key"],
];
const KEYS = Object.entries({
  "1 to 9": "Choose that side. With more than nine, type its number and then Enter",
  Enter: "Accept the suggestion",
  e: "Type a new value",
  p: "Keep all sides",
  d: "Put it off",
  r: "Give a reason",
  u: "Undo the last decision",
  "j, k": "Next, previous",
  a: "Accept suggestions in bulk",
  "h, w": "The key's history; why the first side says so",
  "y, n": "Confirm or dismiss a suspect",
  "/": "Search",
});
const UNCHOSEN = { case: null, near: null };

/** The inbox's heading: its two lists, and what works on both.
 * @param {{suspects?: number | null, children?: Content}} props */
export function InboxTabs({ suspects, children }) {
  const [isHelping, setHelping] = useState(false);
  const { namespace } = state.params;
  useKeys({ "?": () => setHelping(true) });
  /** @type {(view: string, text: string) => Content} */
  const tab = (view, text) =>
    html`<a class="button" href=${link(view, { namespace })} aria-current=${view === state.view ? "page" : null}>${text}</a>`;
  return html`
    <div class="toolbar">
      <h1>Inbox</h1>
      ${tab("inbox", "Conflicts")}${tab("suspects", suspects == null ? "Suspects" : `Suspects (${number(suspects)})`)}
      <span class="gap" />
      ${children}
      ${useRight("resolve") && html`<button onClick=${askToUndo}>Undo…</button>`}
      <button class="wide-only" aria-label="Keys" onClick=${() => setHelping(true)}>${kbd("?")}</button>
    </div>
    ${isHelping && html`<${Dialog} title="Keys" close=${() => setHelping(false)}><${Table} headers=${["Key", "Does"]} rows=${KEYS.map(([key, does]) => [kbd(key), does])} /><//>`}`;
}

/** A list that is worked through. What was just decided leaves it at once, and the next one opens.
 * @template T
 * @param {import("./store.js").Reply<Page<T>>} list
 * @param {(row: T) => string} idOf
 * @param {string | undefined} chosen
 * @param {(row?: T) => void} open
 * @param {(rest: T[], place: number) => T | undefined} nextOf */
export function useQueue(list, idOf, chosen, open, nextOf) {
  const decided = useRef(new Set());
  if (list.isCurrent) decided.current.clear();
  const rows = list.data?.rows.filter((row) => !decided.current.has(idOf(row))) ?? [];
  const place = rows.findIndex((row) => idOf(row) === chosen);
  useEffect(() => {
    if (!list.isCurrent || !list.data) return;
    if (!rows.length && state.params.offset) go({ offset: null });
    else if (!chosen && rows.length) open(nextOf(rows, 0));
  });
  /** @param {number} step */
  const move = (step) => () => rows[place + step] && open(rows[place + step]);
  useKeys({ j: move(1), ArrowDown: move(1), k: move(-1), ArrowUp: move(-1) });
  const mounted = useRef(true);
  useEffect(
    () => () => {
      mounted.current = false;
    },
    [],
  );
  function onDecided() {
    decided.current.add(chosen);
    const rest = rows.filter((row) => idOf(row) !== chosen);
    if (mounted.current) open(nextOf(rest, Math.max(place, 0)));
  }
  return { rows, onDecided };
}

/** A key that is searched for and not found has often been decided already. */
function NothingWaits() {
  const { namespace, search, source, status } = state.params;
  const resolved = { namespace, search, source, status: "resolved" };
  const total = useCall("inbox", search && !status ? resolved : null).data?.total;
  if (total)
    return html`<${Empty} title="Nothing to review matches"><a href=${link("inbox", resolved)}>Show ${counted(total, "resolved conflict")}</a><//>`;
  if (search || source || status) return html`<${Empty} title="Nothing matches">Try other filters.<//>`;
  return html`<${Empty} title="All clear">No conflict needs review. New ones will show up here.<//>`;
}

/** @param {{orders: string[][]}} props */
function Filters({ orders }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <div class="toolbar filters ${isOpen ? "open" : ""}">
      <${Filter} label="Search keys" also=${UNCHOSEN} />
      <button class="narrow-only" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>Filters</button>
      <${Filter} label="Source's full name" name="source" also=${UNCHOSEN} />
      <${NamespaceChoice} also=${UNCHOSEN} />
      <${Choice} label="Status" name="status" also=${UNCHOSEN} options=${[["", "To review"], ...STATUSES.map((each) => [each, each])]} />
      <${Choice} label="Order" name="order" also=${UNCHOSEN} options=${orders} />
      <${Choice} label="Resolver" name="resolver" options=${RESOLVERS.map((each) => [each, `Suggest by ${each}`])} />
    </div>`;
}

export function Inbox() {
  const { figures } = useOverview();
  const mayResolve = useRight("resolve");
  const [orders] = useState(figures.conflicts > RANKED_BY_DEFAULT ? ORDERS.toReversed() : ORDERS);
  const {
    namespace,
    search,
    source,
    status,
    expired,
    offset,
    near,
    order = orders[0][0],
    resolver = RESOLVERS[0],
  } = state.params;
  const list = useCall("inbox", { namespace, search, source, status, expired, order, offset });
  const suspects = useCall("suspects", figures.claims > COUNTED_BY_DEFAULT ? null : { namespace }, 0);
  const [isBulk, setBulk] = useState(false);
  useKeys({ a: () => setBulk(mayResolve) });

  // A conflict's id changes with its claims, so the one on screen may no longer be the one that was asked for.
  const asked = state.params.case;
  const [successor, setSuccessor] = useState(["", ""]);
  const chosen = successor[0] === asked ? successor[1] : asked;
  /** @param {Conflict} [row] */
  const open = (row) => go({ case: row?.conflict_id, near: row?.near });
  /** @param {Conflict} row */
  const isWaiting = (row) => row.status !== "deferred";
  const { rows, onDecided } = useQueue(
    list,
    (row) => row.conflict_id,
    chosen,
    open,
    (rest, place) => rest.slice(order === "key" ? place : 0).find(isWaiting) ?? rest.find(isWaiting) ?? rest[0],
  );
  const listed = rows.map((row) => ({
    id: row.conflict_id,
    content: html`${[row.key, ...row.other_keys].slice(0, 3).map(keyName)}${row.status !== "open" && badge(row.status)}${valuesOf(row)}`,
  }));
  const isEmpty = list.isCurrent && !rows.length;
  return html`
    <${InboxTabs} suspects=${suspects.data?.total}>
      ${mayResolve && html`<button onClick=${() => setBulk(true)}>Accept in bulk${kbd("a")}</button>`}
    <//>
    <${Filters} orders=${orders} />
    <div class="split">
      <${Picker} label="Conflicts" rows=${listed} chosen=${chosen} choose=${(/** @type {number} */ at) => open(rows[at])}>
        ${Boolean(list.data?.expired) && html`<button class="more" onClick=${() => go({ expired: true })}>Also show disputes wholly in the past</button>`}
        ${list.data && html`<${Pager} total=${list.data.total} turn=${(/** @type {number} */ to) => go({ offset: to || null, ...UNCHOSEN })} />`}
      <//>
      ${
        asked
          ? html`<${Case} key=${`${asked} ${state.undone}`} query=${{ conflict_id: asked, near }} resolver=${resolver}
              onShown=${(/** @type {string} */ id) => setSuccessor([asked, id])} onDecided=${onDecided} />`
          : html`<div class="case">${loaded(list, () => isEmpty && html`<${NothingWaits} />`)}</div>`
      }
    </div>
    ${isBulk && html`<${Bulk} namespace=${namespace} resolver=${resolver} close=${() => setBulk(false)} />`}`;
}
