// The hub stores integers of 64 bits, and a `number` holds only 53.
import { isInteger, parse, stringify } from "lossless-json";
import { InvalidValueError } from "./errors.js";

/** Reads JSON. An integer that a `number` could round becomes a `bigint`. */
export function decode(text: string): unknown {
  return parse(text, null, (digits) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
  );
}

/** Writes JSON, and refuses what would arrive as something else. */
export function encode(body: unknown): string {
  return stringify(body, (name, value) => {
    // From 1e21 a number is written with an exponent, and so as the float that it is.
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21) {
      throw new InvalidValueError(`${name}: ${value} may have been rounded; give a bigint`);
    }
    if (typeof value === "number" ? !Number.isFinite(value) : value instanceof Map || value instanceof Set) {
      throw new InvalidValueError(`${name}: ${String(value)} cannot be written as JSON`);
    }
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) {
      throw new InvalidValueError(`${name}: a buffer or typed array cannot be written as JSON; give an array or text`);
    }
    return value;
  }) as string;
}

/** Writes a query string. `URLSearchParams` would replace half a character, and so name another key. */
export function encodeQuery(query: object): string {
  const pairs = Object.entries(query).flatMap(([name, given]) => [given ?? []].flat().map((each) => [name, each]));
  try {
    return pairs.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
  } catch (cause) {
    throw new InvalidValueError("a text in the query is not valid Unicode", { cause });
  }
}
