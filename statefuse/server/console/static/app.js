// Signing in, the bar, and the choice of view. A view is a component that reads its parameters from `state`.

import { Browse, Search } from "./browse.js";
import { Diff } from "./diff.js";
import { number } from "./format.js";
import { Graph, OpPage } from "./graph.js";
import { Inbox } from "./inbox.js";
import { html, render, useEffect, useRef } from "./lib.js";
import { Home } from "./overview.js";
import { loaded, submitting } from "./parts.js";
import { Runs } from "./runs.js";
import { Source, Sources } from "./sources.js";
import { follow, link, Overview, signIn, signOut, start, state, useCall, useKeys, useStore } from "./store.js";
import { Subject } from "./subject.js";
import { Suspects } from "./suspects.js";
import { Timeline } from "./timeline.js";
import { Toast } from "./undo.js";

/** Each view, with the tab that it belongs to.
 * @type {Record<string, [() => Content, string?]>} */
const VIEWS = {
  overview: [Home, "overview"],
  inbox: [Inbox, "inbox"],
  suspects: [Suspects, "inbox"],
  browse: [Browse, "browse"],
  subject: [Subject, "browse"],
  key: [Subject, "browse"],
  search: [Search],
  sources: [Sources, "sources"],
  source: [Source, "sources"],
  runs: [Runs, "runs"],
  timeline: [Timeline, "timeline"],
  diff: [Diff, "diff"],
  graph: [Graph],
  op: [OpPage],
};

function Gate() {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => input.current?.focus(), []);
  return html`
    <main>
      <form class="card gate" onSubmit=${submitting(({ token }) => signIn(token))}>
        <h1>statefuse</h1>
        <p class="dim">Paste a token of this server.</p>
        <input ref=${input} name="token" type="password" aria-label="Token" placeholder="sf_…" required autocomplete="off" />
        ${state.refusal && html`<p class="error" role="alert">${state.refusal}</p>`}
        <button class="primary">Sign in</button>
      </form>
    </main>`;
}

/** @param {{overview?: Replies["overview"], tab?: string}} props */
function Bar({ overview, tab }) {
  const names = ["Overview", "Inbox", "Browse", "Sources", "Runs", ...(overview?.limited ? [] : ["Timeline", "Diff"])];
  const tabs = names.map((text) => {
    const name = text.toLowerCase();
    const count = name === "inbox" && html`<span class="count">${number(overview?.figures.conflicts ?? 0)}</span>`;
    return html`<a href=${link(name)} aria-current=${name === tab ? "page" : null}>${text}${count}</a>`;
  });
  const onSubmit = submitting(({ search }) => location.assign(link("search", { search })));
  return html`
    <header id="bar">
      <a class="brand" href=${link("overview")}><img src="icon.svg" alt="" />statefuse</a>
      <nav aria-label="Views">${overview && tabs}</nav>
      <form role="search" onSubmit=${onSubmit}>
        <input type="search" name="search" aria-label="Search memory" placeholder="Search memory" required />
      </form>
      <span class="live ${state.isLive ? "on" : "off"}">${state.isLive ? "Live" : "Offline"}</span>
      <bdi class="identity dim">${overview?.identity}</bdi>
      <button class="quiet" onClick=${() => signOut()}>Sign out</button>
    </header>`;
}

function Shell() {
  const overview = useCall("overview", {});
  const name = Object.hasOwn(VIEWS, state.view) ? state.view : "overview";
  const [View, tab] = VIEWS[name];
  const { error } = overview;
  useEffect(() => void follow(), []);
  useEffect(() => {
    if (error && ["forbidden", "wrong_region"].includes(error.code)) signOut(error.message);
  }, [error]);
  /** @param {string} where */
  const box = (where) => /** @type {HTMLElement | null} */ (document.querySelector(`${where} input[type=search]`));
  useKeys({ "/": () => (box("main") ?? box("header"))?.focus() });
  return html`
    <${Overview.Provider} value=${overview.data}>
      <${Bar} overview=${overview.data} tab=${tab} />
      <main key=${name}>${loaded(overview, () => html`<div class=${name}><${View} /></div>`)}</main>
      ${overview.data && html`<${Toast} />`}
    <//>`;
}

function App() {
  useStore();
  return state.token ? html`<${Shell} key=${state.token} />` : html`<${Gate} />`;
}

start();
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
