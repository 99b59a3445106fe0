// Runs: a list of streams, and one of them as it was at the slider's position.

import { get, oneAtATime } from "./api.js";
import { counted, empty, fill, h, kbd, link, moment, pager } from "./dom.js";
import { timeSlider } from "./slider.js";
import { details, summary, totals, waterfall } from "./waterfall.js";

const streamName = ({ namespace, agent, thread }) => [h("span.dim", h("bdi", namespace), " / "), h("bdi", agent), h("span.dim", " / "), h("bdi", thread)];
const forked = (lines) => lines > 1 && h("span.badge.forked", `forked: ${lines} lines`);
const isSame = (one, other) => ["namespace", "agent", "thread"].every((part) => one[part] === other?.[part]);

export function runs(root, { namespace, agent, thread, ...params }, session) {
  const slider = session.overview.limited ? null : timeSlider(params.as_of, () => ((chosen = offset = null), loadRun()));
  const search = h("input", { type: "search", "aria-label": "Search runs", placeholder: "Search runs", value: params.search, oninput: () => turnList(0) });
  const [list, footer, caption, panel] = [h("ul.rows"), h("div"), h("div.caption"), h("div.stack")];
  const stepper = (text, key, way) => h("button", { onclick: () => step(way) }, text, kbd(key));
  const steppers = { previous: stepper("Step back", "k", "previous"), next: stepper("Step on", "j", "next") };
  let name = namespace && agent && thread ? { namespace, agent, thread } : null;
  let chosen = params.event, offset = params.event || params.as_of ? null : 0; // With none, the page of the chosen or latest step.
  let streams = [], listOffset = 0, shown, drawn, turn = Promise.resolve();

  function remember() {
    if (root.isConnected) history.replaceState(null, "", link("runs", { ...name, as_of: slider?.point, event: chosen, search: search.value }));
  }

  const turnList = (to) => ((listOffset = to), loadList());
  const loadList = oneAtATime(async () => {
    const page = await get("runs", { search: search.value, offset: listOffset });
    if (!page.rows.length && listOffset) return void turnList(0);
    streams = page.rows;
    name ??= streams[0]?.name;
    fill(footer, pager(listOffset, page.total, turnList));
    drawList();
    remember();
  });

  function drawList() {
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    fill(list, streams.length ? streams.map((row) => h("li", h("button", { "aria-current": isSame(row.name, name) && "true", onclick: () => open(row.name) },
      h("span.name", streamName(row.name)), forked(row.lines), h("span.values", `${counted(row.steps, "step")} · ${moment(row.at)}`)))) : h("li.empty", search.value ? "Nothing matches." : "No streams."));
    list.querySelectorAll("button")[focused]?.focus();
  }

  function open(stream) {
    [name, chosen, offset] = [stream, null, 0];
    panel.scrollTop = 0;
    drawList();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    return loadRun();
  }

  const loadRun = oneAtATime(async () => {
    remember();
    const [stream, point, event] = [name, slider?.point, chosen];
    if (!stream) return fill(panel, empty("No run to show", "What agents record on run streams shows up here."));
    const run = await get("run", { ...stream, as_of: point, event, offset });
    const opened = run.has_event && (await get("event", { event_id: event }));
    shown = run;
    for (const way in steppers) steppers[way].disabled = !run[way];
    if (slider) {
      fill(caption, slider.found(point, run.position), point && [h("button.chip", { onclick: () => slider.rewind(slider.end) }, "Back to now"),
        h("a", { href: link("timeline", { as_of: point }) }, "Memory at this point")]);
    }
    // Others' writes must not undo a selection or a scroll in a step's data.
    const content = JSON.stringify([stream, { ...run, position: null }, opened]);
    if (content !== drawn) draw(stream, run, opened);
    drawn = content;
  });

  function draw(stream, run, opened) {
    const focused = document.activeElement.dataset.event;
    const nothing = run.next ? empty("Not begun yet", "This run's first step reached the log later.") : empty("No such run", "It may have been erased.");
    fill(panel, h("section.case", h("div.head", h("h1", streamName(stream)), forked(run.lines)), !run.total ? nothing : [summary(run),
      waterfall(run, opened?.event_id, opened && details(opened), (id) => (id === chosen ? close() : choose(id))),
      run.total > 50 && pager(run.offset, run.total, (to) => ((offset = to), loadRun().then(() => panel.firstChild.scrollIntoView())))]), totals(run));
    if (focused) panel.querySelector(`[data-event="${focused}"]`)?.focus({ preventScroll: true });
  }

  // Moves are made in order, so that each of several quick keys goes one step further.
  const inTurn = (move) => (turn = turn.catch(() => {}).then(move));
  const choose = (id) => inTurn(() => goTo(id));
  const step = (way) => inTurn(() => shown?.[way] && goTo(shown[way]));
  const close = () => ((chosen = null), (offset = shown.offset), loadRun());

  async function goTo(id) {
    const { position } = await get("event", { event_id: id });
    // When an inherited step was written, this run had not begun.
    const isInherited = shown.branches.some((each) => each.status === "inherited" && each.steps.some((step) => step.event_id === id));
    if (slider && position > slider.end) await slider.refresh();
    if (!isInherited) slider?.place(position);
    [chosen, offset] = [id, null];
    await loadRun();
    panel.querySelector("[aria-expanded=true]")?.parentNode.scrollIntoView({ block: "nearest" });
  }

  function openNext(by) {
    const row = streams[streams.findIndex((each) => isSame(each.name, name)) + by];
    if (row) open(row.name);
  }

  const KEYS = { j: () => step("next"), k: () => step("previous"), "]": () => openNext(1), "[": () => openNext(-1), "/": () => search.focus(), Escape: () => chosen && close() };
  function onKey({ key }) {
    KEYS[key]?.();
    return key in KEYS;
  }

  async function refresh() {
    await Promise.all([slider?.refresh(), loadList()]);
    if (!panel.isConnected) {
      fill(root, h("div.toolbar", h("h1", "Runs"), search, h("span.gap"), steppers.previous, steppers.next),
        slider && h("section.card.rewind", caption, slider.parts), h("div.split", h("aside", list, footer), panel));
    }
    await loadRun();
  }
  return { refresh, onKey };
}
