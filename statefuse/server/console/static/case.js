// Deciding one conflict. A decision names the version that is on the screen, and only that is decided.

import { code, keyName, stated, valuesOf } from "./claims.js";
import { clipped, percent } from "./format.js";
import { html, useEffect, useRef, useState } from "./lib.js";
import { Alert, badge, Dialog, Empty, kbd, loaded, Pager } from "./parts.js";
import { SideCard } from "./side.js";
import { go, link, post, state, toast, useAction, useCall, useKeys, useRight, useShown } from "./store.js";

const DETECTED =
  "A detector found this. Keeping all or putting it off only records a decision, and changes no answer. To fix it, retract or update a claim.";

/** @typedef {Pick<Side, "side" | "claim_id" | "value">} Chosen */

/** @param {{noun: string, accept: () => void, children?: Content}} props */
export const Changed = ({ noun, accept, children }) => html`
  <div class="notice" role="alert">
    <div><strong>This ${noun} has changed</strong> since it was drawn. ${children}</div>
    <button type="button" class="primary" onClick=${accept}>Show it as it is now</button>
  </div>`;

/** @param {{box: {current: HTMLInputElement | null}}} props */
export const Reason = ({ box }) => html`
  <input class="reason" ref=${box} aria-label="Reason" placeholder="Reason (optional)"
    onKeyDown=${(/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter") return;
      event.stopPropagation();
      box.current?.blur();
    }} />`;

/** @param {{advice: import("./store.js").Reply<Replies["advice"]>, accept?: () => void, isOff: boolean}} props */
function Advice({ advice, accept, isOff }) {
  const pick = advice.data?.suggestion;
  if (!pick) {
    const none = advice.error
      ? `No suggestion. ${advice.error.message}`
      : "No suggestion: this resolver abstains here.";
    return html`<p class="advice">${advice.data || advice.error ? none : "Weighing the sources…"}</p>`;
  }
  return html`
    <p class="advice given">
      <span><strong>Suggested: ${code(pick.value)}, ${percent(pick.confidence)}.</strong> ${pick.reason}.</span>
      ${accept && html`<button class="primary" disabled=${isOff} onClick=${accept}>Accept${kbd("Enter")}</button>`}
    </p>`;
}

/** @param {{query: {conflict_id: string, near?: string}, resolver: string, onShown: (id: string) => void,
 *   onDecided: () => void}} props */
export function Case({ query, resolver, onShown, onDecided }) {
  const [mayResolve, mayWrite] = [useRight("resolve"), useRight("write")];
  const [offset, turn] = useState(0);
  const latest = useCall("case", { ...query, offset });
  const { shown, hasChanged, isReady, accept } = useShown(latest, (each) => each.conflict_id + each.version);
  const version = shown && shown.conflict_id + shown.version;
  const action = useAction();
  const reason = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [dialog, setDialog] = useState(/** @type {"typing" | Side | null} */ (null));
  const [ranking, setRanking] = useState(/** @type {{sides: Chosen[], problem: string} | null} */ (null));
  const [digits, setDigits] = useState("");

  // It is asked for once for each version, so that no suggestion changes while it is read.
  const [round, setRound] = useState(0);
  const advice = useCall(
    "advice",
    shown ? { conflict_id: shown.conflict_id, namespace: state.params.namespace, resolver } : null,
    round,
  );
  const pick = shown?.status === "resolved" ? null : advice.data?.suggestion;
  useEffect(() => shown && onShown(shown.conflict_id), [version]);

  const isOff = !isReady || action.isBusy;
  /** @type {(call: string, request: object, then: (reply: any) => void) => void} */
  function write(call, request, then) {
    if (!shown || isOff) return;
    const about = { conflict_id: shown.conflict_id, version: shown.version, reason: reason.current?.value ?? "" };
    action.run(async () => then(await post(call, { ...about, ...request })));
  }

  /** @type {(verdict: object, told: string, onUnsettled?: (problem: string) => void) => void} */
  function decide(verdict, told, onUnsettled) {
    if (!mayResolve) return;
    const idempotency_key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    write("decide", { ...verdict, idempotency_key }, ({ unsettled, resolution_id }) => {
      if (unsettled) return onUnsettled?.(unsettled);
      toast(`${told} ${shown?.key.subject} / ${shown?.key.predicate}.`, { resolution_id });
      onDecided();
    });
  }

  /** @param {Chosen[]} sides */
  const named = (sides) => sides.map((each) => clipped(each.value, 60)).join(", otherwise ");

  /** A side that applies only in some contexts or times may leave a dispute. The next one is ranked after it.
   * @param {Chosen | null} [side] */
  function choose(side) {
    if (!side || shown?.detected) return;
    const sides = [...(ranking?.sides ?? []).filter((each) => each.side !== side.side), side];
    const select = sides.map((each) => (each.side === pick?.side ? pick : each).claim_id);
    decide({ select }, `Chose ${named(sides)} for`, (problem) => setRanking({ sides, problem }));
  }

  /** @param {string} typed */
  const sideAt = (typed) => shown?.sides[+typed - 1 - shown.offset];
  const keepAll = () => decide({ outcome: "preserve" }, "Kept all sides of");
  const putOff = () => decide({ outcome: "abstain" }, "Put off");
  const mayType = mayResolve && mayWrite && !shown?.detected;
  /** @param {"typing" | Side | null} which */
  function ask(which) {
    action.clear();
    setDialog(which);
  }
  useKeys({
    digit: (key) => (shown && shown.total > 9 ? !isOff && setDigits(digits + key) : choose(sideAt(key))),
    Enter: () => {
      choose(digits ? sideAt(digits) : pick);
      setDigits("");
    },
    Escape: () => setDigits(""),
    e: () => shown && mayType && ask("typing"),
    p: keepAll,
    d: putOff,
    r: () => reason.current?.focus(),
    h: () => shown && location.assign(link("key", shown.key)),
    w: () => shown && location.assign(link("graph", { claim_id: shown.sides[0].claim_id })),
  });

  const last = useRef(shown?.key);
  last.current = shown?.key ?? last.current;
  if (!shown) {
    const gone = html`
      <${Empty} title="This is no longer a conflict">
        ${last.current && html`<a class="button" href=${link("key", last.current)}>See what became of ${keyName(last.current)}</a>`}
        <button onClick=${() => go({ case: null, near: null })}>Next conflict</button>
      <//>`;
    return html`<div class="case">${latest.error?.code === "changed" ? gone : loaded(latest, () => null)}</div>`;
  }

  function showAnew() {
    accept();
    action.clear();
    setRanking(null);
    setRound(round + 1);
    if (dialog !== "typing") setDialog(null);
  }
  const changed =
    hasChanged &&
    !action.isBusy &&
    html`
    <${Changed} noun="conflict" accept=${showAnew}>
      ${latest.data ? [valuesOf(latest.data), latest.data.decisions.map((line) => html`<p>${line}</p>`)] : "It is no longer a conflict."}
    <//>`;
  const trouble = changed || html`<${Alert} error=${action.error} />`;
  const hasKeys = shown.other_keys.length > 0;
  /** @param {Side} side */
  function retract(side) {
    write("retract", { claim_id: side.claim_id }, () => {
      toast(`Retracted the claim on ${side.key.subject} / ${side.key.predicate}.`);
      onDecided();
    });
  }
  /** @type {(text: string, key: string, onClick: () => void) => Content} */
  const button = (text, key, onClick) =>
    html`<button disabled=${isOff} onClick=${onClick}>${text}${key && kbd(key)}</button>`;
  /** @type {(side: Side, number: number) => Content} */
  function sideButton(side, number) {
    if (shown?.detected) return mayWrite && button("Retract this claim", "", () => ask(side));
    const style = side.side === pick?.side ? "primary" : "";
    return (
      mayResolve &&
      html`<button class=${style} disabled=${isOff} onClick=${() => choose(side)}>Choose${kbd(number)}</button>`
    );
  }

  return html`
    <section class="case ${isReady ? "ready" : hasChanged ? "stale" : "settling"}" aria-label="The conflict">
      <div class="head">
        <h2>${keyName(shown.key)}</h2>${badge(shown.status)}<span class="dim">${hasKeys ? "across keys" : shown.kind}</span>
        <a href=${link("key", shown.key)}>History ${kbd("h")}</a>
      </div>
      <div class="body" tabindex="0">
        ${[shown.reason, ...shown.decisions].map((line) => line && html`<p class="note">${line}</p>`)}
        ${shown.detected && html`<p class="advice given">${DETECTED}</p>`}
        ${!shown.detected && shown.status !== "resolved" && html`<${Advice} advice=${advice} isOff=${isOff} accept=${mayResolve && (() => choose(pick))} />`}
        <div class="sides">
          ${shown.sides.map(
            (side, at) => html`
              <${SideCard} key=${side.side} side=${side} records=${advice.data?.records} hasKey=${hasKeys || shown.detected}
                suggestion=${side.side === pick?.side && pick} unlike=${shown.sides[at ? 0 : 1]?.value}>
                ${sideButton(side, shown.offset + at + 1)}
              <//>`,
          )}
        </div>
        <${Pager} total=${shown.total} offset=${shown.offset} turn=${turn} />
      </div>
      <div class="actions">
        ${!dialog && trouble}
        ${
          ranking &&
          html`
          <p class="notice" role="alert">
            <span>Choosing ${named(ranking.sides)} ${ranking.problem}. <strong>Choose a side for there too.</strong></span>
            <button onClick=${() => setRanking(null)}>Start over</button>
          </p>`
        }
        ${digits && html`<p class="notice" role="alert">Side ${digits}: ${sideAt(digits) ? `Enter chooses ${clipped(sideAt(digits)?.value ?? "", 120)}` : "it is not on this page"}, and Esc cancels.</p>`}
        ${
          mayResolve
            ? html`
              <${Reason} box=${reason} />
              ${mayType && button("New value", "e", () => ask("typing"))}
              ${button("Keep all", "p", keepAll)}${button("Put off", "d", putOff)}
              ${shown.decisions.length > 0 && shown.status !== "reopened" && button("Reopen", "", () => decide({ outcome: "reopen" }, "Reopened"))}`
            : html`<p class="dim">This token may read, and not resolve.</p>`
        }
      </div>
      ${
        dialog === "typing"
          ? html`
            <${Dialog} title="New value" close=${() => ask(null)} action="Resolve" isOff=${isOff}
              submit=${(/** @type {Record<string, string>} */ { typed }) => decide({ typed }, `Set ${clipped(typed, 60)} for`)}>
              <p>${keyName(shown.key)}, in place of ${valuesOf(shown)}</p>
              <input name="typed" aria-label="New value" required autocomplete="off" />
              ${trouble}
            <//>`
          : dialog &&
            html`
              <${Dialog} title="Retract this claim?" close=${() => ask(null)} action="Retract" isOff=${isOff} submit=${() => retract(dialog)}>
                <p>${keyName(dialog.key)} = ${stated(dialog)}</p>
                <p class="dim">This cannot be undone, but the claim can be made again.</p>
                ${trouble}
              <//>`
      }
    </section>`;
}
