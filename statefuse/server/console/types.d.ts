// What the server's calls reply, for the type checker.

type Params = Record<string, string | undefined>;
type Changes = Record<string, string | number | boolean | null | undefined>;
type Content = import("preact").ComponentChildren;
type Page<T> = { total: number | null; rows: T[] };
type Key = { namespace: string; subject: string; predicate: string };
type SourceKey = { source_type: string; system: string | null; actor_id: string | null };
type Stream = { namespace: string; agent: string; thread: string };
type Undo = { resolution_id?: string; run_id?: string };
type When = { position: number | null; arrived_at: string | null; valid_at: string };

interface Stated {
  claim_id: string;
  key: Key;
  value: string;
  is_cut: boolean;
  valid_from: string | null;
  valid_until: string | null;
  context: string | null;
}

interface Claim extends Stated {
  sources: SourceKey[];
  recorded_at: string;
  confidence: number | null;
  evidence: { evidence_id: string; pointer: string; content: string; is_cut: boolean }[];
  evidence_count: number;
  standing?: string;
  is_derived?: boolean;
}

interface Fact extends Stated {
  claim_ids: string[];
  standing: "stands" | "rejected" | "elsewhere";
  is_unsupported: boolean;
  sources: SourceKey[];
  recorded_at: string;
  doubts: { suspect_id: string; namespace: string; score: number; reason: string; rival: Stated | null }[];
}

type Row = { key: Key; status: string; values: string[]; more: number };
type Conflict = Row & { conflict_id: string; near: string; other_keys: Key[] };
type Answer = Row & { facts: Fact[]; conflicts: Conflict[] };
type Op = { op_id: string; kind: string; replica_id: string; recorded_at: string; about: string; lines: string[] };
type Side = Stated & { side: string; verdicts: string[]; sources: SourceKey[]; claims: Claim[]; claim_count: number };
type Suggestion = { side: string; claim_id: string; value: string; confidence: number; reason: string };
type TrackRecord = { accuracy: number; conflicts: number; reviewed: number; right: number };
type Reliability = TrackRecord & { source: SourceKey; by_predicate: Record<string, TrackRecord>; echoes: SourceKey[] };
type Suspect = { suspect_id: string; kind: string; namespace: string; names: string[]; reason: string; score: number };
type GraphNode = { op_id: string; kind: string; label: string; standing: string | null; key: Key | null };

interface Totals {
  calls: number;
  errors: number;
  latency_ms: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
  calls_without_price: number;
  calls_without_usage: number;
}

interface Step {
  event_id: string;
  seq: number;
  kind: string;
  name: string;
  start: number;
  latency_ms: number | null;
  error: string | null;
  tokens: (number | null)[] | null;
  usage: Totals | null;
}

interface Branch {
  number: number;
  status: string;
  thread: string;
  replica_id: string;
  after: [number, number] | null;
  has_gap: boolean;
  steps: Step[];
}

interface Replies {
  overview: {
    identity: string;
    rights: string[];
    limited: boolean;
    expired: number;
    figures: {
      claims: number;
      conflicts: number;
      conflicts_by_status: Record<string, number>;
      ops?: number;
      quarantined?: number;
      peers?: { name: string; last_synced: string | null; behind: number; last_error: string | null }[];
    };
    namespaces: [string, number][];
    quarantine: { op_id: string; hold: string; reason: string; peer: string }[] | null;
  };
  inbox: Page<Conflict> & { expired: number };
  case: Conflict & {
    version: string;
    kind: string;
    reason: string | null;
    detected: boolean;
    decisions: string[];
    sides: Side[];
    offset: number;
    total: number;
  };
  advice: { suggestion: Suggestion | null; records: Record<string, [number, number, number]> };
  preview: { waiting: number; accepted: number; preview: string; sample: [Key, string, number, string][] };
  last: { undo: Undo | null; lines: string[]; claims: Stated[] };
  suspects: Page<Suspect>;
  suspect: Suspect & { version: string; sides: Claim[][]; clashes: Page<Row[]> };
  names: Page<{ name: string; keys: number; conflicts: number }>;
  search: Page<Answer>;
  subject: { when: When; names: string[]; alike: Suspect[]; answers: Page<Answer> };
  history: { ops: (Op & { claim: Claim | null })[]; total: number };
  graph: {
    roots: string[];
    nodes: GraphNode[];
    edges: { start: string; role: string; end: string }[];
    truncated: boolean;
  };
  op: Op & { fields: [string, string][]; key: Key | null };
  sources: Page<Reliability>;
  source: { source: SourceKey; record: Reliability | null; derived: number; claims: Page<Claim> };
  retraction: { claims: Page<Claim>; kept: number; preview: string };
  timeline: { position: number; tags: { name: string; position: number }[]; branches: { name: string }[] };
  past: {
    when: When;
    position: number;
    claims: number | null;
    waiting: number | null;
    totals: Record<string, number | null>;
    answers: Answer[];
    conflicts: Conflict[];
    ops: [number, Op][];
  };
  diff: {
    before: number;
    after: number;
    valid_at: string;
    is_across: boolean;
    answers: Page<Answer[]>;
    documents: Page<string[]>;
  } & Record<"conflicts_opened" | "conflicts_closed", Page<Conflict>> &
    Record<"added" | "replaced" | "retracted", Page<Claim>>;
  runs: Page<{ name: Stream; steps: number; lines: number; at: string }>;
  run: {
    position: number | null;
    total: number;
    offset: number;
    lines: number;
    is_branched: boolean;
    is_later: boolean;
    branches: Branch[];
    usage: Totals;
    by_model: Page<[string, Totals]>;
    by_tool: Page<[string, Totals]>;
  } & Record<"previous" | "next" | "failed", string | null>;
  event: {
    event_id: string;
    replica_id: string;
    recorded_at: string;
    data: string;
    more: number;
    attachment: number | null;
    position: number | null;
  };
}
