import type { components, paths, takes } from "./schema.js";

/** Every record of the API by its name, as in `Schemas["Conflict"]`. */
export type Schemas = components["schemas"];

/** A stored value. An integer past `Number.MAX_SAFE_INTEGER` is a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | { [name: string]: Json };

/** What memory holds for a key. It has a `value` only once `status` shows that there is just one. */
export type Answer = Omit<Schemas["Answer"], "status" | "values"> &
  (
    | { status: "unknown" }
    | { status: "agreed" | "resolved"; value: Json }
    | { status: "multiple"; values: Json[] }
    | { status: "conflicted"; values: Json[] }
  );

type WithAnswers<T> = T extends (infer Item)[] ? WithAnswers<Item>[] : T extends Schemas["Answer"] ? Answer : T;

/** Gives each answer in a reply its `value`, if it has one. */
export function withAnswers(reply: unknown): unknown {
  if (Array.isArray(reply)) return reply.map(withAnswers);
  const { status, values, claims } = reply as Partial<Schemas["Answer"]>;
  const hasOne = claims && values && (status === "agreed" || status === "resolved");
  return hasOne ? { ...(reply as object), value: values[0] ?? null } : reply;
}

type Content<T> = { content: { "application/json": T } };
type Replying<T> = { responses: { 200: Content<T> } };
type Method = "get" | "post";

/** The routes that speak JSON. */
export type Path<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends Replying<unknown> ? P : never;
}[keyof paths];

export type PagedPath = Path<"get"> & (typeof takes)["offset" | "after" | "after_subject"][number];

/** The parameters of a `GET` route. */
export type Query<P extends keyof paths> = paths[P]["get"] extends { parameters: { query?: infer Q } }
  ? [Q] extends [undefined]
    ? Record<string, never>
    : NonNullable<Q>
  : never;

/** The body of a `POST` route. */
export type Body<P extends keyof paths> = paths[P]["post"] extends { requestBody: Content<infer T> } ? T : never;

export type Reply<P extends keyof paths, M extends Method> =
  paths[P][M] extends Replying<infer T> ? WithAnswers<T> : never;

export type Item<P extends keyof paths> = Reply<P, "get"> extends (infer T)[] ? T : never;
