// Runs: a list of streams, and one of them as it was at the slider's position.

import { counted, moment } from "./format.js";
import { html, useEffect, useRef } from "./lib.js";
import { Empty, Filter, kbd, loaded, Pager, Picker } from "./parts.js";
import { go, link, state, useCall, useKeys, useOverview } from "./store.js";
import { Summary, TotalsCard, Waterfall } from "./waterfall.js";
import { Slider } from "./when.js";

/** @param {Stream} name */
const streamName = ({ namespace, agent, thread }) =>
  html`<span class="key"><span class="dim"><bdi>${namespace}</bdi> / </span><bdi>${agent}</bdi><span class="dim"> / </span><bdi>${thread}</bdi></span>`;

/** @param {number} lines */
const forked = (lines) => lines > 1 && html`<span class="badge forked">forked: ${lines} lines</span>`;

/** @param {Partial<Stream>} name */
const idOf = ({ namespace, agent, thread }) => JSON.stringify([namespace, agent, thread]);

/** @param {string} event */
const choose = (event) => go({ event, offset: null });

/** @param {{name: Stream, run: Replies["run"]}} props */
function Run({ name, run }) {
  const { event } = state.params;
  const nothing = run.is_later
    ? html`<${Empty} title="Not begun yet">This run's first step reached the log later.<//>`
    : html`<${Empty} title="No such run">It may have been erased.<//>`;
  return html`
    <section class="case" aria-label="The run">
      <div class="head"><h2>${streamName(name)}</h2>${forked(run.lines)}</div>
      ${
        run.total
          ? html`
            <${Summary} run=${run} choose=${choose} />
            <${Waterfall} run=${run} chosen=${event} choose=${(/** @type {string} */ id) => go({ event: id === event ? null : id, offset: run.offset })} />
            <${Pager} total=${run.total} offset=${run.offset} turn=${(/** @type {number} */ offset) => go({ offset })} />`
          : nothing
      }
    </section>
    <div class="columns totals"><${TotalsCard} noun="Model" page=${run.by_model} /><${TotalsCard} noun="Tool" page=${run.by_tool} /></div>`;
}

export function Runs() {
  const { limited } = useOverview();
  const { namespace, agent, thread, search, listed = 0, event, offset } = state.params;
  const as_of = limited ? null : state.params.as_of;
  const list = useCall("runs", { search, offset: listed });
  const streams = list.data?.rows ?? [];
  const name = namespace && agent && thread ? { namespace, agent, thread } : null;
  // With no offset, the server gives the page of the chosen step, or of the latest.
  const reply = useCall("run", name && { ...name, as_of, event, offset: offset ?? (event || as_of ? null : 0) });
  const run = reply.data;

  /** @param {number} at */
  const open = (at) => streams[at] && go({ ...streams[at].name, event: null, offset: null });
  useEffect(() => void (name || open(0)));

  // Keys wait their turn, so that each of several quick ones goes one step further.
  const steps = useRef(/** @type {("next" | "previous")[]} */ ([]));
  function advance() {
    const way = reply.isCurrent && state.params.event === event && steps.current.shift();
    const to = way && run?.[way];
    if (to) choose(to);
    else if (way) steps.current = [];
  }
  useEffect(advance);
  /** @param {"next" | "previous"} way */
  const step = (way) => () => {
    steps.current.push(way);
    advance();
  };
  const place = streams.findIndex((row) => idOf(row.name) === idOf(state.params));
  useKeys({
    j: step("next"),
    k: step("previous"),
    "]": () => open(place + 1),
    "[": () => open(place - 1),
    Escape: () => go({ event: null, offset: run?.offset }),
  });

  const rows = streams.map((row) => ({
    id: idOf(row.name),
    content: html`${streamName(row.name)}${forked(row.lines)}<span class="values">${counted(row.steps, "step")} · ${moment(row.at)}</span>`,
  }));
  const nothing = html`<${Empty} title="No run to show">What agents record on run streams shows up here.<//>`;
  return html`
    <div class="toolbar">
      <h1>Runs</h1><${Filter} label="Search runs" also=${{ listed: null }} /><span class="gap" />
      <button disabled=${!run?.previous} onClick=${step("previous")}>Step back${kbd("k")}</button>
      <button disabled=${!run?.next} onClick=${step("next")}>Step on${kbd("j")}</button>
    </div>
    ${!limited && html`<${Slider} position=${run?.position}>${as_of && html`<a href=${link("timeline", { as_of })}>Memory at this point</a>`}<//>`}
    <div class="split">
      <${Picker} label="Streams" rows=${rows} chosen=${idOf(state.params)} choose=${open}>
        ${list.data && html`<${Pager} total=${list.data.total} offset=${+listed} turn=${(/** @type {number} */ to) => go({ listed: to || null })} />`}
      <//>
      <div class="stack">${name ? loaded(reply, (data) => html`<${Run} name=${name} run=${data} />`) : loaded(list, () => nothing)}</div>
    </div>`;
}
