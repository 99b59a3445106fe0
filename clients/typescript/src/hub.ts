import pRetry from "p-retry";
import { HubError, InvalidValueError, StateFuseError, UnreachableError, mayPass, refusalOf, wasPutOff } from "./errors.js";
import { Connection, follow, type HubEvent } from "./events.js";
import { decode, encode, encodeQuery } from "./json.js";
import { takes } from "./schema.js";
import { withAnswers, type Body, type Item, type PagedPath, type Path, type Query, type Reply, type Schemas } from "./types.js";

export interface HubOptions {
  /** A token from `statefuse token STORE issue`. Writes are made under its identity. */
  token: string;
  /** How often to repeat a request that failed for a passing reason. By default 5. */
  retries?: number;
  /** How long one try may take. By default a minute. */
  timeoutMs?: number;
  /** Used in place of the global one. */
  fetch?: typeof fetch;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

type Arguments<Q> = {} extends Q ? [query?: Q, options?: CallOptions] : [query: Q, options?: CallOptions];

interface Call<T> extends CallOptions {
  path: string;
  body?: string;
  accept: string;
  read: (response: Response) => Promise<T>;
  retries?: number;
  isRepeatable?: boolean;
}

const PAGE = 100;
const JSON_TYPE = "application/json";

const has = (field: keyof typeof takes, path: string) => (takes[field] as readonly string[]).includes(path);
const readJson = async (response: Response) => withAnswers(decode(await response.text()));

/** A client of one hub. A call rejects with a `StateFuseError`, or with the reason of its `signal`. */
export class Hub {
  readonly #url: string;
  readonly #options: HubOptions;

  constructor(url: string | URL, options: HubOptions) {
    if (!URL.canParse(url) || !/^https?:\/\/[^@?#]+$/.test(String(url))) {
      throw new InvalidValueError("url: must be like https://hub.example.com, with no password or query");
    }
    if (!/^[ -~]+$/.test(options.token?.trim() ?? "")) {
      throw new InvalidValueError("token: must be printable ASCII, and not empty");
    }
    this.#url = String(url).replace(/\/+$/, "");
    this.#options = { ...options, token: options.token.trim() };
  }

  /** Reads from any route, as in `hub.get("/v1/answer", key)`. */
  async get<P extends Path<"get">>(path: P, ...[query, options]: Arguments<Query<P>>): Promise<Reply<P, "get">> {
    return (await this.#get(path, query ?? {}, options)) as Reply<P, "get">;
  }

  /** Yields all the items of a route that has pages. `limit` is the size of a page. */
  async *all<P extends PagedPath>(path: P, ...[query, options]: Arguments<Query<P>>): AsyncGenerator<Item<P>, void> {
    const page: { limit: number; offset?: number } = { limit: PAGE, ...(query as object) };
    page.limit ??= PAGE;
    for (;;) {
      const items = (await this.#get(path, page, options)) as { name?: string; key?: Schemas["ClaimKey"] }[];
      yield* items as Item<P>[];
      if (items.length < page.limit) return;
      const { name, key } = items.at(-1)!;
      if (has("offset", path)) page.offset = (page.offset ?? 0) + items.length;
      else if (has("after", path)) Object.assign(page, { after: name });
      else Object.assign(page, { after_subject: key!.subject, after_predicate: key!.predicate });
    }
  }

  /**
   * Writes to any route, as in `hub.post("/v1/claims", { ...key, value })`.
   *
   * Where the route takes an `idempotency_key` and none is given, one is made, so that a retry writes once.
   * Other routes are repeated only if the hub says that it did nothing.
   */
  async post<P extends Path<"post">>(path: P, body: Body<P>, options?: CallOptions): Promise<Reply<P, "post">> {
    const given = body as { idempotency_key?: string | null };
    const key = has("idempotency_key", path) ? (given.idempotency_key ?? newKey()) : undefined;
    const text = encode(key === undefined ? body : { ...given, idempotency_key: key });
    const call = { ...options, path, body: text, accept: JSON_TYPE, read: readJson, isRepeatable: key !== undefined };
    try {
      return (await this.#send(call)) as Reply<P, "post">;
    } catch (error) {
      if (error instanceof StateFuseError && key !== undefined) error.idempotencyKey = key;
      throw error;
    }
  }

  /**
   * Follows the hub's changes, from when this resolves or from the event whose id is `after`.
   *
   * It resumes after any outage and misses nothing. It ends when the loop is left or `signal` aborts, and
   * throws if the token stops working.
   */
  async events({ after, signal }: CallOptions & { after?: string } = {}): Promise<AsyncGenerator<HubEvent, void>> {
    const open = (after: string | undefined, patience?: { retries: number }) => {
      const path = `/v1/events?${encodeQuery({ after })}`;
      return this.#send({ path, accept: "text/event-stream", read: Connection.open, signal, ...patience });
    };
    const reopen = async (id: string) => {
      await pause(100 + 400 * Math.random(), signal); // So that a hub's clients do not all return at once.
      return open(id, { retries: Infinity });
    };
    return follow(await open(after), reopen, signal);
  }

  #get(path: string, query: object, options?: CallOptions): Promise<unknown> {
    return this.#send({ ...options, path: `${path}?${encodeQuery(query)}`, accept: JSON_TYPE, read: readJson });
  }

  #send<T>(call: Call<T>): Promise<T> {
    return pRetry(() => this.#try(call), {
      retries: call.retries ?? this.#options.retries ?? 5,
      minTimeout: 100,
      maxTimeout: 5_000,
      randomize: true,
      signal: call.signal,
      shouldRetry: async ({ error }) => {
        if (!(call.isRepeatable === false ? wasPutOff(error) : mayPass(error))) return false;
        if (error instanceof HubError) await pause(error.retryAfter * 1_000, call.signal);
        return true;
      },
    });
  }

  async #try<T>({ path, body, accept, read, signal }: Call<T>): Promise<T> {
    const { token, timeoutMs = 60_000, fetch: send = fetch } = this.#options;
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(new Error(`it took over ${timeoutMs} ms`)), timeoutMs);
    try {
      const response = await send(this.#url + path, {
        headers: { authorization: `Bearer ${token}`, accept, "content-type": JSON_TYPE },
        redirect: "manual", // Following one would turn a write into a read.
        signal: signal ? AbortSignal.any([signal, limit.signal]) : limit.signal,
        ...(body === undefined ? {} : { method: "POST", body }),
      });
      if (!response.ok || !response.headers.get("content-type")?.startsWith(accept)) throw await refusalOf(response);
      return await read(response);
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof StateFuseError) throw cause;
      throw new UnreachableError(`no answer from ${this.#url}: ${(cause as Error).message}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

/** `crypto.randomUUID` is missing on a page that is not served over TLS. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}
