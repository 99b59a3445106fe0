// Reads the hub's OpenAPI document on standard input, and writes src/schema.ts. `make client-types` runs it.
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import openapiTS, { astToString } from "openapi-typescript";

const document = await json(process.stdin);

function fieldsOf({ get, post }) {
  const body = post?.requestBody.content["application/json"]?.schema.$ref?.split("/").pop();
  const query = get?.parameters?.map((each) => each.name) ?? [];
  return [...query, ...Object.keys(document.components.schemas[body]?.properties ?? {})];
}

const taking = (field) => Object.keys(document.paths).filter((path) => fieldsOf(document.paths[path]).includes(field));
const takes = Object.fromEntries(["idempotency_key", "offset", "after", "after_subject"].map((f) => [f, taking(f)]));
const types = await openapiTS(document, { defaultNonNullable: false, emptyObjectsUnknown: true });

writeFileSync(
  new URL("src/schema.ts", import.meta.url),
  `// Made from the hub's OpenAPI document by \`make client-types\`. Do not edit.
${astToString(types)}
/** The routes that take each of the fields which the client fills in. */
export const takes = ${JSON.stringify(takes, null, 4)} as const;
`,
);
