import type { Schemas } from "./types.js";

/** The root of this package's errors. */
export class StateFuseError extends Error {
  override name = "StateFuseError";
  /** The key that a failed write was sent with. Send it again with this, and it is written at most once. */
  idempotencyKey?: string;
}

/** A value or an option cannot be sent as it is. Nothing was sent. */
export class InvalidValueError extends StateFuseError {
  override name = "InvalidValueError";
}

/** No answer came from the hub. A write may or may not have been committed. */
export class UnreachableError extends StateFuseError {
  override name = "UnreachableError";
}

/** The commonest codes. The hub's manual lists them all, and a later hub may have more. */
export type ErrorCode =
  | "invalid"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "in_dispute"
  | "key_reused"
  | "compacted"
  | "too_large"
  | "rate_limited"
  | "busy"
  | "unavailable"
  | (string & {});

/** The hub refused a request. The code is `not_a_hub` if something else answered, such as a proxy. */
export class HubError extends StateFuseError {
  override name = "HubError";
  readonly code: ErrorCode;
  readonly remedy: string;

  constructor(
    readonly status: number,
    problem: Schemas["Problem"],
    /** The seconds that the hub asks a client to wait, or 0. */
    readonly retryAfter = 0,
  ) {
    super(problem.message);
    this.code = problem.code;
    this.remedy = problem.remedy;
  }
}

/** Returns the error for a response that is not what was asked for. */
export async function refusalOf(response: Response): Promise<HubError> {
  const body = await response.json().catch(() => undefined);
  const foreign = {
    code: "not_a_hub",
    message: `a reply with status ${response.status} is not from a statefuse hub`,
    remedy: "check the URL, and any proxy",
  };
  const isOurs = typeof body?.code === "string" && typeof body.remedy === "string";
  return new HubError(response.status, isOurs ? body : foreign, Number(response.headers.get("retry-after")) || 0);
}

/** Tells whether the hub turned a request away before doing any of it, and asks for it again. */
export function wasPutOff(error: unknown): boolean {
  return error instanceof HubError && (error.status === 429 || error.code === "busy");
}

/** Tells whether the same request may succeed later. */
export function mayPass(error: unknown): boolean {
  return error instanceof HubError ? [408, 429, 502, 503, 504].includes(error.status) : error instanceof UnreachableError;
}
