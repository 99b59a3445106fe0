// Accepting many suggestions at once, after a preview.

import { get, oneAtATime, post } from "./api.js";
import { counted, dialog, fill, h, keyName, number, percent, table } from "./dom.js";

export function acceptInBulk({ namespace, resolver }, onAccepted) {
  const slider = h("input", { type: "range", min: 0, max: 99, value: 90, "aria-label": "Least confidence", oninput: () => preview() });
  const [threshold, result, problem] = [h("output"), h("div"), h("p.error", { role: "alert" })];
  const button = h("button.primary", { disabled: true, onclick: accept }, "Accept");
  const box = dialog("Accept suggestions",
    h("p.dim", `From ${resolver}, in ${namespace || "all namespaces"}, whatever the inbox's other filters.`),
    h("label.threshold", "Confidence of at least", slider, threshold), result, problem,
    h("div.actions", h("button", { onclick: () => box.close() }, "Cancel"), button));
  let shown;

  const load = oneAtATime(async () => {
    const request = { namespace: namespace || undefined, resolver, min_confidence: slider.value / 100 };
    const { waiting, accepted, preview, sample } = await get("preview", request);
    if (request.min_confidence !== slider.value / 100) return;
    shown = { ...request, preview };
    fill(button, `Accept ${counted(accepted, "suggestion")}`).disabled = !accepted;
    fill(result, h("p", `${number(accepted)} of ${counted(waiting, "conflict")} would be resolved. `, accepted ? "The least sure of them:" : "Decide a few yourself, or lower the threshold."),
      accepted > 0 && table(["Key", "Value", "Confidence"], sample.map(([key, value, confidence, title]) => [keyName(key), h("code", value), h("span", { title }, percent(confidence))])));
  });

  function preview() {
    fill(threshold, `${slider.value}%`);
    fill(button, "Counting…").disabled = true;
    load().catch((error) => fill(problem, error.message));
  }

  async function accept() {
    fill(button, "Accepting…").disabled = true;
    try {
      onAccepted(await post("accept", shown));
      box.close();
    } catch (error) {
      fill(problem, error.code === "changed" ? "Memory changed meanwhile, so nothing was accepted. This is the new preview." : error.message);
      preview();
    }
  }

  preview();
}
