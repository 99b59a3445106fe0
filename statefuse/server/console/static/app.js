// Signing in, the bar, and routing. A view is a function of (root, params, session) that returns
// { refresh, onKey }: `refresh` draws it, at first and whenever memory changes.

import * as api from "./api.js";
import { empty, fill, h, link, number, toast } from "./dom.js";
import { graph } from "./graph.js";
import { inbox } from "./inbox.js";
import { key, overview, sources } from "./lists.js";
import { runs } from "./runs.js";
import { diff, timeline } from "./timeline.js";

const VIEWS = { overview, inbox, sources, runs, timeline, diff, key, graph };
const bar = document.getElementById("bar");
const main = document.getElementById("view");
const session = { overview: null };
let current, isLive = false, isFollowing = false;

function drawBar() {
  const { identity, figures, limited } = session.overview;
  const tab = (name, text, ...extra) => h("a", { href: link(name), "aria-current": current?.name === name && "page" }, text, extra);
  fill(bar,
    h("a.brand", { href: link("overview") }, h("img", { src: "icon.svg", alt: "" }), "statefuse"),
    h("nav", tab("overview", "Overview"), tab("inbox", "Inbox", h("span.count", number(figures.conflicts))), tab("sources", "Sources"), tab("runs", "Runs"),
      !limited && [tab("timeline", "Timeline"), tab("diff", "Diff")]),
    h(`span.live.${isLive ? "on" : "off"}`, isLive ? "Live" : "Offline"),
    h("span.dim", identity),
    h("button.quiet", { onclick: () => location.reload(api.signOut()) }, "Sign out"));
}

function askForToken(problem) {
  current = null;
  const input = h("input", { type: "password", "aria-label": "Token", placeholder: "sf_…", required: true, autocomplete: "off" });
  const onsubmit = (event) => route(event.preventDefault(), api.signIn(input.value));
  fill(bar);
  fill(main, h("form.card.gate", { onsubmit }, h("h1", "statefuse"), h("p.dim", "Paste a token of this server."), input,
    problem && h("p.error", { role: "alert" }, "That token is wrong, revoked, or from an earlier run."), h("button.primary", "Sign in")));
  input.focus();
}

function failed(error, view) {
  if (error.code === "unauthorized") askForToken(error, api.signOut());
  else if (view?.isDrawn) toast(error.message);
  else fill(view?.root ?? main, empty("That did not work", error.message));
}

const refresh = api.oneAtATime(async () => {
  const view = current;
  try {
    if (view) await Promise.all([view.refresh(), api.get("overview").then((told) => drawBar((session.overview = told)))]);
    await new Promise((resume) => setTimeout(resume, 150)); // A busy log must not keep the server drawing.
  } catch (error) {
    failed(error, view);
  }
});

async function route() {
  if (location.hash.startsWith("#token=")) {
    api.signIn(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", link("overview"));
    session.overview = null;
  }
  if (!api.isSignedIn()) return askForToken();
  document.querySelector("dialog")?.close();
  const [path, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(VIEWS, path) ? path : "overview";
  const view = (current = { name, root: h(`div.${name}`, h("p.loading", "Loading…")), refresh() {} });
  fill(main, view.root);
  try {
    session.overview ??= await api.get("overview");
    Object.assign(view, VIEWS[name](view.root, Object.fromEntries(new URLSearchParams(query)), session));
    drawBar();
    if (!isFollowing) {
      isFollowing = true;
      api.follow(refresh, (live) => (isLive = live, current && drawBar())).finally(() => (isFollowing = false));
    }
    await view.refresh();
    view.isDrawn = true;
  } catch (error) {
    failed(error, view);
  }
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => event.reason instanceof api.Problem && failed(event.reason, current, event.preventDefault()));
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range]), textarea, select");
  if (isTyping && event.key === "Escape") event.target.blur();
  const isTaken = isTyping || document.querySelector("dialog") || (event.key === "Enter" && event.target.matches("a, button, summary"));
  if (!isTaken && !event.ctrlKey && !event.metaKey && !event.altKey && current?.onKey?.(event)) event.preventDefault();
});
route();
