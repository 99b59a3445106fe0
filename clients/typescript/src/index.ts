export { Hub, type CallOptions, type HubOptions } from "./hub.js";
export { HubError, InvalidValueError, StateFuseError, UnreachableError, type ErrorCode } from "./errors.js";
export type { HubEvent } from "./events.js";
export type { Answer, Body, Json, Query, Schemas } from "./types.js";
