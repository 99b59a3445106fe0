// Talking to the server. The token lives in this tab alone, and is sent only as a header.

const STORED = `statefuse-token ${location.pathname}`;
const UNDO = `statefuse-undo ${location.pathname}`;

export const signOut = () => [STORED, UNDO].forEach((name) => sessionStorage.removeItem(name));
export const isSignedIn = () => Boolean(sessionStorage.getItem(STORED));

export function signIn(token) {
  if (token.trim() !== sessionStorage.getItem(STORED)) signOut();
  sessionStorage.setItem(STORED, token.trim());
}

// What this token can undo outlasts a reload. Returns what `change` makes of the stack.
export function withUndo(change) {
  const stack = JSON.parse(sessionStorage.getItem(UNDO)) ?? [];
  const result = change(stack);
  sessionStorage.setItem(UNDO, JSON.stringify(stack));
  return result;
}

export class Problem extends Error {
  constructor({ code, message, remedy }) {
    super(`${message[0].toUpperCase()}${message.slice(1)}${code === "invalid" ? "." : `; ${remedy}.`}`);
    this.code = code;
  }
}

async function send(path, options = {}) {
  let response;
  try {
    response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${sessionStorage.getItem(STORED)}` } });
  } catch {
    throw new Problem({ code: "unreachable", message: "the server did not answer", remedy: "check that it is running" });
  }
  if (response.ok) return response;
  const fallback = { code: "failed", message: `the server answered ${response.status}`, remedy: "try again" };
  throw new Problem(await response.json().catch(() => fallback));
}

export async function get(call, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return (await send(`api/${call}?${new URLSearchParams(given)}`)).json();
}

export async function post(call, body) {
  return (await send(`api/${call}`, { method: "POST", body: JSON.stringify(body) })).json();
}

// Runs `work` now, or once more after the run under way. So slow calls never pile up or overtake each other.
export function oneAtATime(work) {
  let running, again;
  return function run() {
    again = true;
    running ??= (async () => {
      try {
        while (again) {
          again = false;
          await work();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}

// EventSource cannot send a header, so the stream is read by hand.
export async function follow(onChange, onLive) {
  for (let isFirst = true; ; isFirst = false) {
    try {
      const reader = (await send("../v1/events?detail=false")).body.pipeThrough(new TextDecoderStream()).getReader();
      onLive(true);
      if (!isFirst) onChange();
      for (let chunk; !(chunk = await reader.read()).done; ) if (chunk.value.trim().length > 1) onChange();
    } catch (error) {
      if (error.code === "unauthorized") return onChange();
    }
    onLive(false);
    await new Promise((resume) => setTimeout(resume, 2000));
  }
}
