import { createParser, type EventSourceMessage } from "eventsource-parser";
import { UnreachableError } from "./errors.js";
import type { Schemas } from "./types.js";

/**
 * A `change` names keys that may have another answer. After a `reset`, as when the hub was restored, read
 * everything again. To go on from an event in a later process, give its `id` as `after`.
 */
export type HubEvent = { id: string } & (({ type: "change" } & Schemas["ChangeEvent"]) | { type: "reset" });

const SILENCE_MS = 30_000; // Three heartbeats.

/** One connection to the hub's events, whose first message has come. That holds its place in the log. */
export class Connection {
  readonly #reader: ReadableStreamDefaultReader<string>;
  readonly #waiting: EventSourceMessage[] = [];
  readonly #parser = createParser({ onEvent: (message) => this.#waiting.push(message) });

  private constructor(body: NonNullable<Response["body"]>) {
    this.#reader = body.pipeThrough(new TextDecoderStream()).getReader();
    this.#parser.feed("data:\n"); // The opening id comes with no data, and the parser would drop it.
  }

  static async open(response: Response): Promise<Connection> {
    const connection = new Connection(response.body!);
    if (!(await connection.#fill())) throw new UnreachableError("the stream of events ended as it began");
    return connection;
  }

  /** Returns the next message, or nothing once the connection has ended, broken or fallen silent. */
  async next(): Promise<EventSourceMessage | undefined> {
    await this.#fill();
    return this.#waiting.shift();
  }

  close(): void {
    this.#reader.cancel().catch(() => {});
  }

  async #fill(): Promise<boolean> {
    while (!this.#waiting.length) {
      const watchdog = setTimeout(() => this.close(), SILENCE_MS);
      const chunk = await this.#reader.read().catch(() => undefined);
      clearTimeout(watchdog);
      if (chunk?.value === undefined) return false;
      this.#parser.feed(chunk.value);
    }
    return true;
  }
}

/** Yields events until `signal` aborts, and opens another connection whenever one is lost. */
export async function* follow(
  connection: Connection,
  reopen: (after: string) => Promise<Connection>,
  signal?: AbortSignal,
): AsyncGenerator<HubEvent, void> {
  let id = "";
  try {
    while (!signal?.aborted) {
      const message = await connection.next();
      if (!message) {
        connection = await reopen(id);
        continue;
      }
      id = message.id ?? id;
      if (message.event === "change" || message.event === "reset") {
        yield { ...JSON.parse(message.data), type: message.event, id };
      }
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    connection.close();
  }
}
