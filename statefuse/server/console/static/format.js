// Numbers, times and names as text. Times are shown and read in the browser's zone.

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} chance */
export const percent = (chance) => `${Math.floor(chance * 100 + 1e-9)}%`;

/** @type {(text: string, most: number) => string} */
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 3)}...` : text);

const MOMENT = new Intl.DateTimeFormat([], {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
});

/** @param {string} time */
export const moment = (time) => MOMENT.format(new Date(time)).replace(/\s/g, " ");

const ZONELESS = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?$/;

/** Gives a typed time that names no zone the browser's. Any other text stays as it is.
 * @param {string} typed */
export function withZone(typed) {
  const [, day, time = "00:00"] = typed.trim().match(ZONELESS) ?? [];
  const instant = new Date(`${day}T${time}`);
  return day && !Number.isNaN(+instant) ? instant.toISOString() : typed.trim();
}

/** The reverse of `withZone`, for a field.
 * @param {string} text */
export function asLocal(text = "") {
  const instant = new Date(text);
  if (!/^\d{4}-.*Z$/.test(text) || Number.isNaN(+instant)) return text;
  return new Date(+instant - instant.getTimezoneOffset() * 60_000).toISOString().replace(/(:00)?\.000Z$|Z$/, "");
}

/** @param {SourceKey} source */
export const sourceName = (source) => source.actor_id || source.system || source.source_type;

/** @param {SourceKey} source */
export const sourceId = (source) => [source.source_type, source.system, source.actor_id].join("/");

/** @type {(one: Key, other: Key) => boolean} */
export const isSameKey = (one, other) =>
  one.namespace === other.namespace && one.subject === other.subject && one.predicate === other.predicate;
