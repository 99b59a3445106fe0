// The page's state, and every request. The token lives in this tab alone, and is sent only as a header.

import { createContext, useContext, useEffect, useMemo, useRef, useState } from "./lib.js";

const STORED = `statefuse-token ${location.pathname}`;
const SETTLING_MS = 500;

/** What a token leaves behind. Signing out or in starts it anew. */
const blank = () => ({
  token: /** @type {string | null} */ (null),
  refusal: "",
  isLive: false,
  toast: /** @type {{text: string, undo?: Undo} | null} */ (null),
  isAskingToUndo: false,
  requests: new AbortController(),
});

export const state = {
  ...blank(),
  hash: "",
  view: "",
  params: /** @type {Params} */ ({}),
  revision: 0, // Grows whenever memory may have changed.
  written: 0, // The revision after this page's last write.
  undone: 0,
};

let redraw = () => {};

/** @param {Partial<typeof state>} change */
export function update(change) {
  Object.assign(state, change);
  redraw();
}

/** Draws the root component again at each update, so that all others can simply read `state`. */
export function useStore() {
  const [, setDrawn] = useState({});
  redraw = () => setDrawn({});
}

export const Overview = createContext(/** @type {Replies["overview"]} */ ({}));
export const useOverview = () => useContext(Overview);
/** @param {string} right */
export const useRight = (right) => useOverview().rights.includes(right);

// The address

/** @param {Changes} params */
function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
}

/** @type {(view: string, params?: Changes) => string} */
export const link = (view, params = {}) => `#/${view}?${queryOf(params)}`.replace(/\?$/, "");

/** The part of the address that says where answers are read. Links between answers keep it. */
export const when = ({ as_of, valid_at, context } = state.params) => ({ as_of, valid_at, context });

/** Changes parameters of the view. While a slider is dragged they are not final, as browsers ration addresses.
 * @type {(change: Changes, isFinal?: boolean) => void} */
export function go(change, isFinal = true) {
  if (location.hash !== state.hash) return; // Another view is about to open.
  const params = Object.fromEntries(new URLSearchParams(queryOf({ ...state.params, ...change })));
  if (isFinal) history.replaceState(null, "", link(state.view, params));
  update({ params, hash: location.hash });
}

export function readAddress() {
  if (location.hash.startsWith("#token=")) {
    const token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", link("overview"));
    signIn(token);
  }
  const [view, query] = location.hash.slice(2).split("?");
  update({ view: view || "overview", params: Object.fromEntries(new URLSearchParams(query)), hash: location.hash });
}

/** What is clicked, and a tab of the bar however it is chosen, lets go of the focus, so that Enter is for what opens.
 * @param {MouseEvent} event */
function releaseFocus({ target, detail }) {
  const control = target instanceof Element && target.closest(detail ? "a, button" : "#bar a");
  if (control instanceof HTMLElement && !control.closest("dialog")) control.blur();
}

export function start() {
  addEventListener("click", releaseFocus);
  state.token = sessionStorage.getItem(STORED);
  addEventListener("hashchange", readAddress);
  readAddress();
}

// Signing in and out

/** @param {string} pasted */
export function signIn(pasted) {
  const token = pasted.replace(/^[\s"'‘’“”„]+|[\s"'‘’“”„]+$/g, "");
  if (!/^[ -~]+$/.test(token)) return signOut("That has characters that no token has. Copy it again.");
  if (token === state.token) return;
  state.requests.abort();
  sessionStorage.setItem(STORED, token);
  update({ ...blank(), token });
}

export function signOut(refusal = "") {
  state.requests.abort();
  sessionStorage.removeItem(STORED);
  update({ ...blank(), refusal });
  history.replaceState(null, "", link("overview")); // It may name what the next token must not see.
  readAddress();
}

// Requests

export class Problem extends Error {
  /** @param {{code: string, message: string, remedy: string}} problem */
  constructor({ code, message, remedy }) {
    super(`${message[0].toUpperCase()}${message.slice(1)}${code === "invalid" ? "." : `; ${remedy}.`}`);
    this.code = code;
    this.mayPass = ["unreachable", "unavailable", "rate_limited"].includes(code);
  }
}

/** @param {string} message */
const unreachable = (message) => ({ code: "unreachable", message, remedy: "check that it is running, and try again" });

/** A request of a token that has been signed out never ends, so nothing that waits for it can reach the page.
 * @type {(path: string, body?: object, read?: (response: Response) => Promise<any>) => Promise<any>} */
async function send(path, body, read = (/** @type {Response} */ response) => response.json()) {
  const { signal } = state.requests;
  const options = { signal, headers: { Authorization: `Bearer ${state.token}` }, method: body ? "POST" : "GET" };
  let reply, problem;
  try {
    const response = await fetch(path, { ...options, body: body && JSON.stringify(body) });
    if (response.ok) reply = await read(response);
    else problem = await response.json().catch(() => unreachable(`the server answered ${response.status}`));
  } catch {
    problem = unreachable("the server did not answer");
  }
  if (!signal.aborted && problem?.code === "unauthorized")
    signOut("That token is wrong, revoked, or from an earlier run.");
  if (signal.aborted) return new Promise(() => {});
  if (problem) throw new Problem(problem.code ? problem : unreachable("the server did not answer"));
  return reply;
}

/** Writes. A request with an idempotency key is sent again if no reply came.
 * @type {(call: string, body: Record<string, unknown>) => Promise<any>} */
export async function post(call, body) {
  const sent = () => send(`api/${call}`, body);
  try {
    return await sent().catch((error) => (body.idempotency_key && error.mayPass ? sent() : Promise.reject(error)));
  } finally {
    update({ revision: state.revision + 1, written: state.revision + 1 });
  }
}

/** Runs `work` now, or once more after the run under way. So slow calls never pile up or overtake each other.
 * @param {() => Promise<unknown>} work */
function oneAtATime(work) {
  let [isRunning, isDue] = [false, false];
  return async () => {
    isDue = true;
    while (isDue && !isRunning) {
      [isRunning, isDue] = [true, false];
      await work();
      isRunning = false;
    }
  };
}

/** @param {number} ms */
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** Follows the log until the token is signed out. EventSource cannot send a header, so it is read by hand. */
export async function follow() {
  const { signal } = state.requests;
  const changed = oneAtATime(() => {
    update({ revision: state.revision + 1 });
    return pause(250); // A busy log must not keep the server drawing.
  });
  /** @param {Response} response */
  async function read({ body }) {
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    update({ isLive: true });
    changed();
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      if (chunk.value.trim().length > 1) changed();
    }
  }
  while (!signal.aborted) {
    await send("../v1/events?detail=false", undefined, read).catch(() => {});
    update({ isLive: false });
    await pause(1000);
  }
}

/** @template T @typedef {{data?: T, error?: Problem, isCurrent: boolean}} Reply */

/** Reads, again whenever the parameters or memory change. The last data stays until the next is here.
 * `isCurrent` says that it is for these parameters, and holds all of this page's writes.
 * @template {keyof Replies} C
 * @param {C} call
 * @param {Changes | null} params With null, nothing is asked.
 * @param {number} revision What to follow. `state.written` leaves out the writes of others.
 * @returns {Reply<Replies[C]>} */
export function useCall(call, params, revision = state.revision) {
  const query = params && queryOf(params);
  const [reply, setReply] = useState(/** @type {{query?: string, at?: number, data?: any, error?: Problem}} */ ({}));
  const wanted = useRef(query);
  const load = useMemo(
    () =>
      oneAtATime(async () => {
        const [query, at] = [wanted.current, state.revision];
        if (query == null) return;
        await send(`api/${call}?${query}`).then(
          (data) => setReply({ query, at, data }),
          (error) =>
            setReply((old) => ({
              query,
              at,
              error,
              data: error.mayPass && old.query === query ? old.data : undefined,
            })),
        );
      }),
    [call],
  );
  useEffect(() => {
    wanted.current = query;
    load();
    return () => {
      wanted.current = null;
    };
  }, [query, revision]);
  if (query == null) return { isCurrent: false };
  return { ...reply, isCurrent: reply.query === query && (reply.at ?? 0) >= state.written };
}

/** Runs one write at a time, and keeps its error for the form that asked. */
export function useAction() {
  const busy = useRef(false);
  const [status, setStatus] = useState(/** @type {{isBusy: boolean, error?: Problem}} */ ({ isBusy: false }));
  /** @param {() => Promise<unknown>} work */
  async function run(work) {
    if (busy.current) return;
    busy.current = true;
    setStatus({ isBusy: true });
    try {
      await work();
      setStatus({ isBusy: false });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      setStatus({ isBusy: false, error });
    } finally {
      busy.current = false;
    }
  }
  return { ...status, run, clear: () => setStatus({ isBusy: busy.current }) };
}

/** Holds what is about to be decided still. It is never swapped under a finger, and `isReady` waits
 * for a moment after it appears, so that the second half of a double click decides nothing.
 * @template T
 * @param {Reply<T>} latest
 * @param {(data: T) => string} versionOf */
export function useShown(latest, versionOf) {
  const held = useRef(latest.data);
  const [, setAccepted] = useState({});
  const [settled, setSettled] = useState("");
  const now = latest.data && versionOf(latest.data);
  if (!held.current || now === versionOf(held.current)) held.current = latest.data;
  const version = held.current && versionOf(held.current);
  const hasChanged = Boolean(version) && (now ? now !== version : latest.error?.code === "changed");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(version ?? ""), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [version]);
  function accept() {
    held.current = latest.data;
    setAccepted({});
  }
  return { shown: held.current, hasChanged, isReady: settled === version && !hasChanged, accept };
}

/** Calls the function named for a key, unless the key is being typed, or is held down and may not repeat.
 * @param {Record<string, (key: string) => unknown>} acts */
export function useKeys(acts) {
  const latest = useRef(acts);
  latest.current = acts;
  useEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      const target = /** @type {HTMLElement} */ (event.target);
      const { key } = event;
      if (
        event.ctrlKey ||
        event.metaKey ||
        event.altKey ||
        target.closest("dialog") ||
        document.querySelector("dialog")
      )
        return;
      if (target.matches("input, textarea, select")) return key === "Escape" && target.blur();
      const act = latest.current[/^\d$/.test(key) ? "digit" : key];
      if (!act || (key === "Enter" && target.matches("a, button, summary"))) return;
      event.preventDefault();
      if (!event.repeat || /^(j|k|Arrow\w+)$/.test(key)) act(key);
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

/** @type {(text: string, undo?: Undo) => void} */
export const toast = (text, undo) => update({ toast: { text, undo } });
