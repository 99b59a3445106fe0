// Accepting many suggestions at once, after a preview.

import { code, keyName } from "./claims.js";
import { counted, number, percent } from "./format.js";
import { html, useState } from "./lib.js";
import { Alert, Dialog, loaded, Pager, Table, typedIn } from "./parts.js";
import { go, post, state, toast, useAction, useCall } from "./store.js";

/** @param {{namespace?: string, resolver: string, close: () => void}} props */
export function Bulk({ namespace, resolver, close }) {
  const [[least, offset], setAsked] = useState([90, 0]);
  const request = { namespace, resolver, min_confidence: least / 100 };
  const preview = useCall("preview", { ...request, offset }, state.written);
  const { run, isBusy, error } = useAction();
  const count = preview.isCurrent ? preview.data?.accepted : undefined;

  async function accept() {
    const { applied, run_id } = await post("accept", { ...request, preview: preview.data?.preview });
    toast(`Resolved ${counted(applied, "conflict")}.`, run_id && { run_id });
    close();
    go({ case: null, near: null, offset: null });
  }

  return html`
    <${Dialog} title="Accept suggestions" close=${close} isOff=${isBusy || !count} submit=${() => run(accept)}
      action=${count == null ? "Counting…" : `Accept ${counted(count, "suggestion")}`}>
      <p class="dim">From ${resolver}, in ${namespace ?? "all namespaces"}, whatever the inbox's other filters. What was put off stays.</p>
      <div class="toolbar">
        <span>Confidence of at least</span>
        <input type="range" min="0" max="99" value=${least} aria-label="Least confidence"
          onInput=${(/** @type {Event} */ event) => setAsked([+typedIn(event), 0])} />
        <output>${least}%</output>
      </div>
      <${Alert} error=${error?.code === "changed" ? new Error("Memory changed meanwhile, so nothing was accepted. This is the new preview.") : error} />
      ${loaded(preview, ({ waiting, accepted, sample }) => {
        const rows = sample.map(([key, value, chance, title]) => [
          keyName(key),
          code(value),
          html`<span title=${title}>${percent(chance)}</span>`,
        ]);
        return html`
          <p>${number(accepted)} of ${counted(waiting, "conflict")} would be resolved. ${accepted ? "The least sure come first." : "Decide a few yourself, or lower the threshold."}</p>
          ${accepted > 0 && html`<${Table} headers=${["Key", "Value", "Confidence"]} rows=${rows} />`}
          <${Pager} total=${accepted} offset=${offset} turn=${(/** @type {number} */ to) => setAsked([least, to])} />`;
      })}
    <//>`;
}
