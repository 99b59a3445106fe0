// A TypeScript agent that says when the launch is, and finds that another agent disagrees.
import { Hub } from "statefuse";

const hub = new Hub(process.argv[2]!, { token: process.env.STATEFUSE_TOKEN! });
const key = { namespace: "project", subject: "launch", predicate: "deadline" };

await hub.post("/v1/claims", {
  ...key,
  value: "2026-04-17",
  evidence: [{ pointer: "mail/41", content: "We slip by a week.", source: { source_type: "email" } }],
});

const answer = await hub.get("/v1/answer", key);
if (answer.status === "conflicted") {
  for (const claim of answer.claims) console.log(`${claim.replica_id} says ${claim.value}`);
} else if (answer.status === "agreed" || answer.status === "resolved") {
  console.log(`The deadline is ${answer.value}`);
}
