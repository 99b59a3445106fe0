// Against a real hub, which test_typescript.py starts. A wrapped `fetch` only injects faults.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Hub, HubError, InvalidValueError, UnreachableError, type HubEvent, type HubOptions } from "statefuse";

const { HUB_URL: url = "", STATEFUSE_TOKEN: token = "", READ_TOKEN: readToken = "" } = process.env;
const client = (options: Partial<HubOptions> = {}) => new Hub(url, { token, ...options });
const hub = client();
const keyIn = (namespace: string, subject = "a&b=c é") => ({ namespace, subject, predicate: "p" });

async function listed<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** A `fetch` whose first requests reach the hub, and whose replies are lost. */
function losing(count: number): typeof fetch {
  return async (...request) => {
    const response = await fetch(...request);
    if (count-- <= 0) return response;
    await response.text();
    throw new TypeError("fetch failed");
  };
}

test("an answer has a value only once its status shows that it is not in dispute", async () => {
  const key = keyIn("answers");
  assert.equal((await hub.get("/v1/answer", key)).status, "unknown");
  const { op_id } = await hub.post("/v1/claims", { ...key, value: "May" });
  await hub.post("/v1/claims", { ...key, value: "June" });
  const answer = await hub.get("/v1/answer", key);
  // @ts-expect-error It may be conflicted.
  assert.equal(answer.value, undefined);
  assert(answer.status === "conflicted");
  assert.deepEqual(answer.values, ["May", "June"]);
  await hub.post("/v1/resolve", { conflict_id: answer.conflicts[0]!.conflict_id, select: op_id, reviewer: "Ann" });
  const [found] = await hub.get("/v1/find", { namespace: "answers", status: ["resolved", "agreed"] });
  assert(found?.status === "resolved");
  assert.equal(found.value, "May");
});

test("what the compiler refuses, the hub refuses with a typed error", async () => {
  // @ts-expect-error A claim needs a value.
  await assert.rejects(hub.post("/v1/claims", keyIn("errors")), { name: "HubError", code: "invalid", status: 400 });
  // @ts-expect-error There is no such route.
  await assert.rejects(hub.get("/v1/nothing"), { code: "no_route" });
  const refused = await client({ token: readToken })
    .post("/v1/claims", { ...keyIn("errors"), value: 1 })
    .catch((error: unknown) => error);
  assert(refused instanceof HubError && refused.code === "forbidden" && refused.remedy);
  await assert.rejects(client({ token: "wrong" }).events(), { code: "unauthorized" });
  await assert.rejects(hub.get("/v1/answer", keyIn("errors", "\ud800")), InvalidValueError);
  assert.throws(() => client({ token: "" }), InvalidValueError);
  assert.throws(() => new Hub("hub:8750", { token }), InvalidValueError);
});

test("values come back as they went, with all 64 bits", async () => {
  const odd = JSON.parse('{"__proto__": {"a": 1}, "text": "12345678901234567890n"}');
  const value = [2n ** 64n - 1n, -(2n ** 63n), 2n ** 53n + 1n, 2 ** 53 - 1, 0.1, 1e300, null, odd];
  await hub.post("/v1/claims", { ...keyIn("numbers"), value });
  const answer = await hub.get("/v1/answer", keyIn("numbers"));
  assert.deepEqual(answer.status === "agreed" && answer.value, value);
  for (const wrong of [2 ** 53, [-(2 ** 60)], { a: NaN }, Infinity, new Map([[1, 2]]), new Float32Array(2)]) {
    await assert.rejects(hub.post("/v1/claims", { ...keyIn("numbers"), value: wrong }), InvalidValueError);
  }
});

test("paging goes by offset, by name and by key", async () => {
  const namespace = "pages";
  const subjects = ["a", "b", "c", "d"];
  const writes = subjects.flatMap((subject) =>
    [1, 2].map((value) => ({ call: "add_claim" as const, ...keyIn(namespace, subject), value })),
  );
  assert.equal((await hub.post("/v1/batch", { writes })).op_ids.length, 8);
  for (const limit of [2, 3]) {
    const query = { namespace, limit };
    assert.deepEqual((await listed(hub.all("/v1/conflicts", query))).map((each) => each.key.subject), subjects);
    assert.deepEqual((await listed(hub.all("/v1/subjects", query))).map((each) => each.name), subjects);
    assert.deepEqual((await listed(hub.all("/v1/find", query))).map((each) => each.key.subject), subjects);
  }
});

test("a write whose reply is lost is repeated, and written once", async () => {
  const claim = { ...keyIn("retries"), value: 1 };
  const { op_id } = await client({ fetch: losing(2) }).post("/v1/claims", claim);
  const failed = await client({ fetch: losing(2), retries: 1 })
    .post("/v1/claims", claim)
    .catch((error: unknown) => error);
  assert(failed instanceof UnreachableError);
  const second = await hub.post("/v1/claims", { ...claim, idempotency_key: failed.idempotencyKey! });
  const { claims } = await hub.get("/v1/answer", keyIn("retries"));
  assert.deepEqual(claims.map((each) => each.claim_id), [op_id, second.op_id]);
});

test("a write that takes no key is not repeated, and a read is, until its tries run out", async () => {
  await assert.rejects(client({ fetch: losing(1) }).post("/v1/context", { namespace: "n", query: "q" }), UnreachableError);
  const faults = [new Response("<html>", { status: 502 })];
  const flaky = client({ fetch: async (...request) => faults.pop() ?? fetch(...request) });
  assert.deepEqual(await flaky.get("/healthz"), { status: "ok" });
  const hanging: typeof fetch = (_, options) =>
    new Promise((_, reject) => options!.signal!.addEventListener("abort", () => reject(options!.signal!.reason)));
  await assert.rejects(client({ fetch: hanging, timeoutMs: 1, retries: 1 }).get("/healthz"), /took over 1 ms/);
});

test("events resume where they were cut off, even before the first", async () => {
  const write = (subject: string) => hub.post("/v1/claims", { ...keyIn("events", subject), value: 1 });
  const subjects = (event: HubEvent | void) => event?.type === "change" && event.keys.map((key) => key.subject);
  let line = new AbortController();
  const cuttable = client({ fetch: (to, options) => fetch(to, { ...options, signal: (line = new AbortController()).signal }) });
  const events = await cuttable.events();
  let id = "";
  for (const subject of ["first", "second"]) {
    line.abort();
    await write(subject);
    const { value } = await events.next();
    assert.deepEqual(subjects(value), [subject]);
    id = value!.id;
  }
  await events.return();

  await write("third");
  const stop = new AbortController();
  const later = await hub.events({ after: id, signal: stop.signal });
  assert.deepEqual(subjects((await later.next()).value), ["third"]);
  const waiting = later.next();
  stop.abort();
  assert((await waiting).done);

  const lost = await hub.events({ after: "00" });
  assert.equal((await lost.next()).value?.type, "reset");
  await lost.return();
});
