// The line that says what was done, and undoing. Only what the page names is ever undone.

import { keyName, stated } from "./claims.js";
import { counted } from "./format.js";
import { html } from "./lib.js";
import { Alert, Dialog, kbd, loaded } from "./parts.js";
import { go, post, state, toast, update, useAction, useCall, useKeys, useRight, useShown } from "./store.js";

export const askToUndo = () => update({ isAskingToUndo: true });

/** @param {Undo} request */
async function undo(request) {
  const { undone, conflict_id, near } = await post("undo", request);
  const told = undone > 1 ? `Undone: ${counted(undone, "decision")}.` : "Undone.";
  toast(undone ? told : "Nothing was undone, as none of that still stands.");
  update({ isAskingToUndo: false, undone: state.undone + 1 });
  if (state.view === "inbox") go({ case: conflict_id, near });
}

/** Asks the log for the last decision, so it also works after a reload or a restart. */
function LastDecision() {
  const latest = useCall("last", {});
  const { shown, hasChanged, accept } = useShown(latest, (last) => JSON.stringify(last.undo));
  const { run, isBusy, error } = useAction();
  const request = shown?.undo;
  return html`
    <${Dialog} title="Undo your last decision?" close=${() => update({ isAskingToUndo: false })}
      action=${request && "Undo"} isOff=${isBusy || hasChanged} submit=${() => request && run(() => undo(request))}>
      ${loaded({ ...latest, data: shown }, ({ lines, claims }) => [
        request ? lines.map((line) => html`<p>${line}</p>`) : html`<p>There is nothing to undo.</p>`,
        claims.map((claim) => html`<p>${keyName(claim.key)} = ${stated(claim)}</p>`),
      ])}
      ${hasChanged && !isBusy && html`<p class="notice" role="alert">That is no longer your last decision.<button type="button" onClick=${accept}>Show the last</button></p>`}
      <${Alert} error=${error} />
    <//>`;
}

export function Toast() {
  const mayResolve = useRight("resolve");
  const { text, undo: request } = state.toast ?? {};
  const { run } = useAction();
  function onUndo() {
    if (!request) return mayResolve && askToUndo();
    const told = text?.replace(/^Not undone.*\n/, "");
    run(() =>
      undo(request).catch((error) =>
        toast(`Not undone. ${error.message}\n${told}`, error.mayPass ? request : undefined),
      ),
    );
  }
  useKeys({ u: onUndo });
  return html`
    <footer id="toast" hidden=${!text}>
      <span role="status">${text}</span>
      ${request && html`<button onClick=${onUndo}>Undo${kbd("u")}</button>`}
      <button class="quiet" onClick=${() => update({ toast: null })}>Close</button>
    </footer>
    ${state.isAskingToUndo && html`<${LastDecision} />`}`;
}
