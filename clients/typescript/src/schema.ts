// Made from the hub's OpenAPI document by `make client-types`. Do not edit.
export interface paths {
    "/v1/answer": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Read a key from the claims that apply at `valid_at` (by default now) and in `context`. It needs the read right. */
        get: operations["get_answer"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/find": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of answers in key order. A page shorter than `limit` is the last. It needs the read right. */
        get: operations["find"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/namespaces": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of the caller's namespaces, each with its number of keys and conflicts. It needs the read right. */
        get: operations["list_namespaces"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/subjects": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of a namespace's subjects. It needs the read right. */
        get: operations["list_subjects"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/predicates": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of the predicates in use in a namespace. It needs the read right. */
        get: operations["list_predicates"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/rules": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List the rules and schemas that are declared in a namespace. It needs the read right. */
        get: operations["list_rules"];
        put?: never;
        /** @description Say how the values of a predicate compare, and whether several may stand together. It needs the write right. */
        post: operations["declare_predicate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List a key's claims and every op about them, oldest first. It needs the read right. */
        get: operations["get_history"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/evidence": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List the evidence that a claim cites and its sources, less any that is erased or has not arrived. It needs the read right. */
        get: operations["get_evidence"];
        put?: never;
        /** @description Record something that was seen, for claims to cite. It needs the write right. */
        post: operations["add_evidence"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conflicts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of conflicts. A page shorter than `limit` is the last. It needs the read right. */
        get: operations["list_conflicts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/suggestions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Give a resolver's advice on each of one page of conflicts. Nothing is written. It needs the read right. */
        get: operations["list_suggestions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Count the ops, claims and conflicts, or for a limited token the claims and conflicts that it sees. It needs the read right. */
        get: operations["get_status"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List the answers of the keys that match best. It needs the read right. */
        get: operations["search"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/context": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Make text for a prompt within a budget. The server stores a receipt for it. It needs the read right. */
        post: operations["make_context"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/receipts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List one page of receipts, latest first. A token that the policy restricts gets only its own. It needs the read right. */
        get: operations["list_receipts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/replay": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Make the text of a receipt's pack again. It needs the read right. */
        get: operations["replay"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/ingest": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Store the claims that a message makes, with its evidence. The same message again adds nothing. It needs the write right. */
        post: operations["ingest_text"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sources": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Record who or what evidence comes from. It needs the write right. */
        post: operations["add_source"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/batch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Commit several writes together, or none. In place of an id, `$0` stands for that of the first write. It needs the write right. */
        post: operations["write_batch"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/derivations": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Record that claims follow from others, so that they show as unsupported when an input falls. It needs the write right. */
        post: operations["add_derivation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/claims": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description State that a key has a value. It stands beside the key's other claims, and may conflict. It needs the write right. */
        post: operations["add_claim"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/claims/update": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Add a claim that replaces others. If they are in dispute, it must name them. It needs the write right. */
        post: operations["update_claim"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/claims/retract": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Take a claim back for good. Given the id of a value retraction, withdraw that. It needs the write right. */
        post: operations["retract_claim"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/values/retract": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Take back a key's claims of a value, also those to come from replicas that had not seen this. It needs the write right. */
        post: operations["retract_value"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/resolve": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Decide a conflict. A merge writes a claim, so it needs the write right too. It needs the resolve right. */
        post: operations["resolve"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/aliases": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List the aliases in force in a namespace. It needs the read right. */
        get: operations["list_aliases"];
        put?: never;
        /** @description Make two subjects, or two predicates, one name. Their claims meet on one key, and may then conflict. It needs the resolve right. */
        post: operations["alias"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/unalias": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Part a name from its aliases. Each gets back what a decision or update across them took from it. It needs the resolve right. */
        post: operations["unalias"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/disputes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Make claims clash, whatever their keys, until the conflict is resolved. It needs the resolve right. */
        post: operations["dispute"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/namespaces/declare": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Say how values compare in a namespace, for predicates with no rule of their own. It needs the write right. */
        post: operations["declare_namespace"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/suspects": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description List names that may be one and claims that may contradict, the likeliest first. No model is asked. It needs the read right. */
        get: operations["list_suspects"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/suspects/confirm": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Alias two names, dispute two claims, or retract a withdrawn edit, for all of some suspects or none. It needs the resolve right. */
        post: operations["confirm_suspects"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/suspects/dismiss": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Record that suspects are wrong, so that no replica raises them again. It needs the resolve right. */
        post: operations["dismiss_suspects"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/suspects/undo": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Take back what still stands of a confirmation. It needs the resolve right. */
        post: operations["undo_confirmation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/erase": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Remove claims, the ops that quote them and the evidence that only they cite. It cannot be undone. It needs the erase right. */
        post: operations["erase"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/sync": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Answer one frame of the sync protocol. */
        post: operations["sync"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/mcp": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** @description Answer one message of the Model Context Protocol. Its tools have the token's rights. */
        post: operations["mcp"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Follow the log as server-sent `change` and `reset` events. It needs the read right. */
        get: operations["events"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description For Prometheus. It needs the metrics right. */
        get: operations["metrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/openapi.json": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description This document. */
        get: operations["openapi"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/healthz": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description The process answers. */
        get: operations["healthz"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/readyz": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** @description Every store can be read. */
        get: operations["readyz"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /**
         * Answer
         * @description What memory holds for one key, at one time and context.
         *
         *     Attributes:
         *         values: The distinct values in play.
         *         claims: The active claims that apply, oldest first, rejected ones too.
         *         conflicts: The conflicts that make the answer `conflicted`; otherwise those settled in it.
         *         unsupported: Ids of the claims whose every derivation rests on an inactive or rejected claim.
         *         invalid: Ids of the claims that break the predicate's schema. They count like any other.
         */
        Answer: {
            key: components["schemas"]["ClaimKey"];
            status: components["schemas"]["AnswerStatus"];
            values: unknown[];
            claims: components["schemas"]["Claim"][];
            conflicts: components["schemas"]["Conflict"][];
            unsupported: string[];
            /** @default [] */
            invalid: string[];
        };
        ClaimKey: {
            namespace: string;
            subject: string;
            predicate: string;
        };
        /**
         * AnswerStatus
         * @description What kind of answer a key has.
         *
         *     It is `unknown` if no claim applies, `agreed` if all give one value, and `resolved` if a decision left
         *     one. It is `multiple` if several values stand without conflict, and `conflicted` if a conflict needs
         *     review.
         * @enum {unknown}
         */
        AnswerStatus: "agreed" | "conflicted" | "multiple" | "resolved" | "unknown";
        /**
         * Claim
         * @description One replica's statement that a key has a value.
         *
         *     Attributes:
         *         context, validity: Where and when it applies.
         *         evidence_ids: What it rests on. `Memory.evidence` reads them.
         *         replaces: The ids of the claims that it took the place of.
         *         replica_id, recorded_at: Its author, and the time by its author's clock.
         */
        Claim: {
            claim_id: string;
            key: components["schemas"]["ClaimKey"];
            value: unknown;
            confidence: number | null;
            /** @enum {unknown} */
            kind: "belief" | "fact" | "goal" | "instruction" | "policy" | "preference";
            context: Record<string, unknown>;
            validity: components["schemas"]["ValidityInterval"];
            evidence_ids: string[];
            replaces: string[];
            labels: string[];
            metadata: Record<string, unknown>;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * ValidityInterval
         * @description When a claim holds: from `valid_from` up to, but not at, `valid_until`. None leaves an end open.
         */
        ValidityInterval: {
            /** @default null */
            valid_from: string | null;
            /** @default null */
            valid_until: string | null;
        };
        /**
         * Conflict
         * @description Active claims that cannot all hold, and what has been decided about them.
         *
         *     Attributes:
         *         conflict_id: Derives from the candidates, so it changes when they do.
         *         key: Their key. For a dispute or a detector's conflict over several keys, the first of them.
         *         candidates: The claims, oldest first, rejected ones too.
         *         values: Their distinct values.
         *         resolutions: The resolutions that name them and are not replaced.
         *         conflict_subclass: The candidates' `kind`, `mixed` if it differs, or a detector's own word.
         *         reason: A detector's explanation, or a dispute's. It is None for a clash between a key's own values.
         */
        Conflict: {
            conflict_id: string;
            key: components["schemas"]["ClaimKey"];
            status: components["schemas"]["ConflictStatus"];
            candidates: components["schemas"]["Claim"][];
            values: unknown[];
            resolutions: components["schemas"]["Resolution"][];
            conflict_class: components["schemas"]["ConflictClass"];
            conflict_subclass: string;
            /** @default null */
            reason: string | null;
        };
        /**
         * ConflictStatus
         * @description Where a conflict stands. All but `resolved` need review.
         *
         *     It is `open` with no decision, `reopened` if one no longer covers it, `deferred` if someone abstained, and
         *     `contested` if decisions disagree.
         * @enum {unknown}
         */
        ConflictStatus: "contested" | "deferred" | "open" | "reopened" | "resolved";
        /**
         * Resolution
         * @description A decision on a conflict, as `Memory.resolve` records it.
         *
         *     Attributes:
         *         kept, rejected: The ids of the candidates that stand, the preferred first, and of those that do not.
         *         replaces: The ids of the earlier resolutions that it overrules.
         *         reason: None once the op is erased.
         */
        Resolution: {
            resolution_id: string;
            outcome: components["schemas"]["Outcome"];
            candidate_ids: string[];
            kept: string[];
            rejected: string[];
            replaces: string[];
            reason: string | null;
            actor_id: string | null;
            metadata: Record<string, unknown>;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * Outcome
         * @description What a resolution does with its conflict.
         * @enum {unknown}
         */
        Outcome: "abstain" | "merge" | "preserve" | "reopen" | "select";
        /**
         * ConflictClass
         * @description Whether a conflict is about what is true, what should be, or what can be done.
         * @enum {unknown}
         */
        ConflictClass: "epistemic" | "execution" | "normative";
        /**
         * Problem
         * @description An error. `code` is for programs, and the rest for people.
         */
        Problem: {
            code: string;
            message: string;
            remedy: string;
        };
        /**
         * NameCount
         * @description A namespace, subject or predicate.
         *
         *     Attributes:
         *         keys: How many of its keys have an active claim that has not expired.
         *         conflicts: How many conflicts on those need review. A dispute counts under its first key.
         */
        NameCount: {
            name: string;
            keys: number;
            conflicts: number;
        };
        /**
         * PredicateRule
         * @description How the values of a predicate compare in a namespace. `predicate` is empty for the namespace's rule.
         */
        PredicateRule: {
            rule_id: string;
            namespace: string;
            predicate: string;
            multi_valued: boolean;
            compare: ("auto" | "boolean" | "date" | "datetime" | "email" | "money" | "number" | "phone" | "text" | "time" | "word_set") | null;
            replica_id: string;
            recorded_at: string;
            /** @default null */
            schema: Record<string, unknown> | null;
        };
        /**
         * OpEntry
         * @description An op and what it says. `record` is null if its body is gone or its kind is unknown.
         */
        OpEntry: {
            op_id: string;
            kind: string;
            namespace: string | null;
            replica_id: string;
            recorded_at: string;
            record: unknown;
        };
        /**
         * Support
         * @description The evidence that a claim cites, and the sources of that.
         */
        Support: {
            evidence: components["schemas"]["Evidence"][];
            sources: components["schemas"]["Source"][];
        };
        /**
         * Evidence
         * @description Something that was seen: where it is, and its text for a reviewer to read.
         */
        Evidence: {
            evidence_id: string;
            pointer: string;
            content: string | null;
            source_id: string | null;
            labels: string[];
            metadata: Record<string, unknown>;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * Source
         * @description Who or what evidence came from.
         */
        Source: {
            source_id: string;
            source_type: string;
            actor_id: string | null;
            system: string | null;
            uri: string | null;
            session_id: string | null;
            message_id: string | null;
            timestamp: string | null;
            metadata: Record<string, unknown>;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * Advice
         * @description The claim that a resolver would select, and why. If it abstains, there is only the `reason`.
         */
        Advice: {
            conflict: components["schemas"]["Conflict"];
            reason: string;
            /** @default null */
            claim_id: string | null;
            /** @default null */
            confidence: number | null;
        };
        /**
         * Status
         * @description A replica in figures.
         *
         *     Attributes:
         *         claims: Active claims.
         *         conflicts: Conflicts that are not resolved.
         *         unknown_ops: Ops of kinds that this version stores and relays but cannot read.
         *         quarantined: Ops that arrived and were not admitted.
         *         peers: The servers, and the peers of background syncs, that this store has been synced with.
         */
        Status: {
            ops: number;
            claims: number;
            conflicts: number;
            digest: string;
            ops_by_kind: {
                [key: string]: number;
            };
            conflicts_by_status: {
                [key: string]: number;
            };
            unknown_ops: number;
            quarantined: number;
            disputed_rules: components["schemas"]["PredicateRule"][];
            peers: components["schemas"]["PeerStatus"][];
        };
        /**
         * PeerStatus
         * @description How far this replica is from a peer.
         *
         *     Attributes:
         *         last_synced: When a sync last succeeded, to within a minute.
         *         behind: Ops that the peer had then, and that were not pulled.
         *         unsent: Ops added here since the last complete push, or None if there never was one.
         *         last_error: Why the latest sync failed, or None if it did not.
         *         namespaces: The only ones that are synced, or None for all. Ops of others never count as unsent.
         */
        PeerStatus: {
            name: string;
            address: string;
            last_synced: string | null;
            behind: number;
            unsent: number | null;
            last_error: string | null;
            namespaces: string[] | null;
        };
        /**
         * NamespaceStatus
         * @description The figures that a token limited to some namespaces is shown. They count only those.
         */
        NamespaceStatus: {
            namespaces: string[];
            claims: number;
            conflicts: number;
            conflicts_by_status: {
                [key: string]: number;
            };
            disputed_rules: components["schemas"]["PredicateRule"][];
        };
        /**
         * ContextRequest
         * @description A context pack to make.
         */
        ContextRequest: {
            /** @default 1000 */
            max_tokens?: number;
            /** @default null */
            subject?: string | null;
            query: string;
            namespace: string;
            /** @default null */
            valid_at?: string | null;
            /** @default null */
            as_of?: (number | string) | null;
        };
        /**
         * ContextPack
         * @description Text for a prompt, and its receipt, which is None if it was not recorded.
         */
        ContextPack: {
            text: string;
            tokens: number;
            receipt: components["schemas"]["Receipt"] | null;
        };
        /**
         * Receipt
         * @description The record of a context pack.
         *
         *     Attributes:
         *         position: The length of the log that it was read from, on the replica that made it.
         *         policy: The whole policy as it was, if there was one.
         *         text_hash: The SHA-256 of the text in UTF-8, in hexadecimal.
         *         signature: That of its op, in hexadecimal, if the replica had a signing key.
         */
        Receipt: {
            receipt_id: string;
            namespace: string;
            query: string;
            subject: string | null;
            position: number;
            valid_at: string;
            max_tokens: number;
            caller: string;
            policy: Record<string, unknown> | null;
            claim_ids: string[];
            text_hash: string;
            signature: string | null;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * Replayed
         * @description The text of a context pack, as it was given.
         */
        Replayed: {
            text: string;
        };
        /**
         * IngestRequest
         * @description A message to extract claims from.
         */
        IngestRequest: {
            text: string;
            namespace: string;
            /** @default message */
            source_type?: string;
            /** @default null */
            actor_id?: string | null;
            /** @default null */
            message_id?: string | null;
            /** @default null */
            labels?: string[] | null;
        };
        /**
         * IngestReport
         * @description What came of a message.
         *
         *     Attributes:
         *         claim_ids: The claims that were added.
         *         conflicts: Those that need review, and that an added claim is part of.
         *         already_ingested: This extractor has read this message before, so it was not asked.
         *         echoes: How many lines and claims were passed over, as they repeat what memory holds or took back.
         */
        IngestReport: {
            claim_ids: string[];
            conflicts: components["schemas"]["Conflict"][];
            already_ingested: boolean;
            echoes: number;
        };
        /**
         * NewSource
         * @description Who or what evidence comes from.
         */
        NewSource: {
            source_type: string;
            /** @default null */
            actor_id?: string | null;
            /** @default null */
            system?: string | null;
            /** @default null */
            uri?: string | null;
            /** @default null */
            session_id?: string | null;
            /** @default null */
            message_id?: string | null;
            /** @default null */
            timestamp?: string | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Written
         * @description The op that was written. Its id is also that of the claim, source, evidence or resolution.
         */
        Written: {
            op_id: string;
        };
        /**
         * NewEvidence
         * @description Something that was seen: where it is, and its text. Its `source` is written with it.
         */
        NewEvidence: {
            pointer: string;
            /** @default null */
            content?: string | null;
            /** @default null */
            source_id?: string | null;
            /** @default null */
            source?: components["schemas"]["NewSource"] | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * BatchRequest
         * @description Writes to commit together. Each sees those before it.
         */
        BatchRequest: {
            writes: (components["schemas"]["AddSource"] | components["schemas"]["AddEvidence"] | components["schemas"]["AddClaim"] | components["schemas"]["AddDerivation"] | components["schemas"]["DeclarePredicate"] | components["schemas"]["UpdateClaim"] | components["schemas"]["RetractClaim"] | components["schemas"]["RetractValue"] | components["schemas"]["Resolve"])[];
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * AddSource
         * @description A write of a batch, as for `POST /v1/sources`.
         */
        AddSource: {
            /** @enum {unknown} */
            call: "add_source";
            source_type: string;
            /** @default null */
            actor_id?: string | null;
            /** @default null */
            system?: string | null;
            /** @default null */
            uri?: string | null;
            /** @default null */
            session_id?: string | null;
            /** @default null */
            message_id?: string | null;
            /** @default null */
            timestamp?: string | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * AddEvidence
         * @description A write of a batch, as for `POST /v1/evidence`.
         */
        AddEvidence: {
            /** @enum {unknown} */
            call: "add_evidence";
            pointer: string;
            /** @default null */
            content?: string | null;
            /** @default null */
            source_id?: string | null;
            /** @default null */
            source?: components["schemas"]["NewSource"] | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * AddClaim
         * @description A write of a batch, as for `POST /v1/claims`.
         */
        AddClaim: {
            /** @enum {unknown} */
            call: "add_claim";
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            evidence_ids?: string[] | null;
            /** @default null */
            evidence?: components["schemas"]["NewEvidence"][] | null;
            /**
             * @default fact
             * @enum {unknown}
             */
            kind?: "belief" | "fact" | "goal" | "instruction" | "policy" | "preference";
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default null */
            ttl?: (number | string) | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Validity
         * @description When a claim holds: from `valid_from` up to, but not at, `valid_until`.
         */
        Validity: {
            /** @default null */
            valid_from?: string | null;
            /** @default null */
            valid_until?: string | null;
        };
        /**
         * AddDerivation
         * @description A write of a batch, as for `POST /v1/derivations`.
         */
        AddDerivation: {
            /** @enum {unknown} */
            call: "add_derivation";
            rule_id: string;
            input_claim_ids: string[];
            output_claim_ids: string[];
            /** @default  */
            explanation?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * DeclarePredicate
         * @description A write of a batch, as for `POST /v1/rules`.
         */
        DeclarePredicate: {
            /** @enum {unknown} */
            call: "declare_predicate";
            namespace: string;
            predicate: string;
            /** @default false */
            multi_valued?: boolean;
            /** @default null */
            compare?: ("auto" | "boolean" | "date" | "datetime" | "email" | "money" | "number" | "phone" | "text" | "time" | "word_set") | null;
            /** @default null */
            schema?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * UpdateClaim
         * @description A write of a batch, as for `POST /v1/claims/update`.
         */
        UpdateClaim: {
            /** @enum {unknown} */
            call: "update_claim";
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            evidence_ids?: string[] | null;
            /** @default null */
            evidence?: components["schemas"]["NewEvidence"][] | null;
            /**
             * @default fact
             * @enum {unknown}
             */
            kind?: "belief" | "fact" | "goal" | "instruction" | "policy" | "preference";
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default null */
            ttl?: (number | string) | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            replaces?: string[] | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * RetractClaim
         * @description A write of a batch, as for `POST /v1/claims/retract`.
         */
        RetractClaim: {
            /** @enum {unknown} */
            call: "retract_claim";
            claim_id: string;
            /** @default  */
            reason?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * RetractValue
         * @description A write of a batch, as for `POST /v1/values/retract`.
         */
        RetractValue: {
            /** @enum {unknown} */
            call: "retract_value";
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default  */
            reason?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Resolve
         * @description A write of a batch, as for `POST /v1/resolve`.
         */
        Resolve: {
            /** @enum {unknown} */
            call: "resolve";
            conflict_id: string;
            /** @default null */
            select?: string | string[] | null;
            value?: unknown;
            /** @default null */
            outcome?: ("abstain" | "merge" | "preserve" | "reopen" | "select") | null;
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default  */
            reason?: string;
            /** @default null */
            reviewer?: string | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * BatchWritten
         * @description The id of each write of a batch, in order.
         */
        BatchWritten: {
            op_ids: string[];
        };
        /**
         * NewRule
         * @description The whole rule for a predicate.
         */
        NewRule: {
            namespace: string;
            predicate: string;
            /** @default false */
            multi_valued?: boolean;
            /** @default null */
            compare?: ("auto" | "boolean" | "date" | "datetime" | "email" | "money" | "number" | "phone" | "text" | "time" | "word_set") | null;
            /** @default null */
            schema?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * NewDerivation
         * @description Claims that follow from others.
         */
        NewDerivation: {
            rule_id: string;
            input_claim_ids: string[];
            output_claim_ids: string[];
            /** @default  */
            explanation?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * NewClaim
         * @description The statement that a key has a value. Its `evidence` is written with it, and cited.
         */
        NewClaim: {
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            evidence_ids?: string[] | null;
            /** @default null */
            evidence?: components["schemas"]["NewEvidence"][] | null;
            /**
             * @default fact
             * @enum {unknown}
             */
            kind?: "belief" | "fact" | "goal" | "instruction" | "policy" | "preference";
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default null */
            ttl?: (number | string) | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * ClaimUpdate
         * @description A claim that `replaces` others: by default, the key's of the same context and validity.
         *
         *     It takes over their labels. With a `valid_from`, the old value ends then and stays the answer before it.
         */
        ClaimUpdate: {
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            evidence_ids?: string[] | null;
            /** @default null */
            evidence?: components["schemas"]["NewEvidence"][] | null;
            /**
             * @default fact
             * @enum {unknown}
             */
            kind?: "belief" | "fact" | "goal" | "instruction" | "policy" | "preference";
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default null */
            ttl?: (number | string) | null;
            /** @default null */
            labels?: string[] | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            replaces?: string[] | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * ClaimRetraction
         * @description A claim to take back, or a value retraction to withdraw.
         */
        ClaimRetraction: {
            claim_id: string;
            /** @default  */
            reason?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * ValueRetraction
         * @description A value to take back, whoever claims it.
         */
        ValueRetraction: {
            namespace: string;
            subject: string;
            predicate: string;
            value: unknown;
            /** @default  */
            reason?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Decision
         * @description A resolution. Give one of `select` (a claim or a ranked list), `value` (a merge) and `outcome`.
         */
        Decision: {
            conflict_id: string;
            /** @default null */
            select?: string | string[] | null;
            value?: unknown;
            /** @default null */
            outcome?: ("abstain" | "merge" | "preserve" | "reopen" | "select") | null;
            /** @default null */
            context?: Record<string, unknown> | null;
            /** @default null */
            validity?: components["schemas"]["Validity"] | null;
            /** @default  */
            reason?: string;
            /** @default null */
            reviewer?: string | null;
            /** @default null */
            metadata?: Record<string, unknown> | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Alias
         * @description A decision that `name` is another name for `to`.
         *
         *     Attributes:
         *         kind: Whether they are subjects or predicates.
         *         same: False for the opposite decision, which `unalias` and dismissing a suspect write.
         */
        Alias: {
            alias_id: string;
            namespace: string;
            /** @enum {unknown} */
            kind: "predicate" | "subject";
            name: string;
            to: string;
            same: boolean;
            reason: string;
            replica_id: string;
            recorded_at: string;
        };
        /**
         * NewAlias
         * @description A `subject` or a `predicate`, and the name that it is `to` go by.
         */
        NewAlias: {
            /** @default null */
            idempotency_key?: string | null;
            namespace: string;
            /** @default null */
            subject?: string | null;
            /** @default null */
            predicate?: string | null;
            /** @default  */
            reason?: string;
            to: string;
        };
        /**
         * Unalias
         * @description A name. Give one of `subject` and `predicate`.
         */
        Unalias: {
            /** @default null */
            idempotency_key?: string | null;
            namespace: string;
            /** @default null */
            subject?: string | null;
            /** @default null */
            predicate?: string | null;
            /** @default  */
            reason?: string;
        };
        /**
         * NewDispute
         * @description The ids of two or more active claims of one namespace.
         */
        NewDispute: {
            claims: string[];
            /** @default  */
            reason?: string;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * NewNamespaceRule
         * @description The rule for a namespace's predicates that have none.
         */
        NewNamespaceRule: {
            namespace: string;
            /** @default false */
            multi_valued?: boolean;
            /** @default null */
            compare?: ("auto" | "boolean" | "date" | "datetime" | "email" | "money" | "number" | "phone" | "text" | "time" | "word_set") | null;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * Suspect
         * @description A guess for a reviewer to confirm or dismiss. It changes no answer.
         *
         *     Attributes:
         *         suspect_id: The same on every replica, for as long as the names or the claims are.
         *         kind: `subject` or `predicate`: the two `names` are one. `contradiction`: the two `claims` cannot
         *             both hold. `withdrawn`: the claim is an edit of one that another writer retracted.
         *         names: Two subjects or predicates, the second being the one to go by. Otherwise each claim's
         *             subject and predicate, with a slash between.
         *         claims: For two names, a few claims under each.
         *         score: An estimate of the chance that it is right, from 0 to 1.
         */
        Suspect: {
            suspect_id: string;
            /** @enum {unknown} */
            kind: "contradiction" | "predicate" | "subject" | "withdrawn";
            namespace: string;
            names: string[];
            claims: components["schemas"]["Claim"][];
            reason: string;
            score: number;
        };
        /**
         * Confirmation
         * @description Suspects to confirm.
         */
        Confirmation: {
            namespace: string;
            suspect_ids: string[];
            /** @default  */
            reason?: string;
            /** @default false */
            dry_run?: boolean;
        };
        /**
         * ConfirmReport
         * @description What `confirm` wrote, or with a dry run would write.
         *
         *     Attributes:
         *         below_threshold: The suspects that scored too low.
         *         skipped: Those that are settled already, or whose claims have changed since they were listed.
         *         run_id: Names the run for `undo`, if anything was written.
         */
        ConfirmReport: {
            applied: number;
            below_threshold: number;
            skipped: components["schemas"]["Unconfirmed"][];
            op_ids: string[];
            run_id: string | null;
        };
        /**
         * Unconfirmed
         * @description A suspect for which nothing was written, and why.
         */
        Unconfirmed: {
            suspect: components["schemas"]["Suspect"];
            reason: string;
        };
        /**
         * ChosenSuspects
         * @description Some of the suspects that are listed now.
         */
        ChosenSuspects: {
            namespace: string;
            suspect_ids: string[];
            /** @default  */
            reason?: string;
        };
        /**
         * OpIds
         * @description The ops that were written, or taken back.
         */
        OpIds: {
            op_ids: string[];
        };
        /**
         * ConfirmationUndo
         * @description A confirmation to take back.
         */
        ConfirmationUndo: {
            run_id: string;
            /** @default  */
            reason?: string;
        };
        /**
         * EraseRequest
         * @description What to erase: a namespace (and perhaps one subject of it), claims, or a source by id or actor.
         */
        EraseRequest: {
            /** @default null */
            namespace?: string | null;
            /** @default null */
            subject?: string | null;
            /** @default null */
            claim_ids?: string[] | null;
            /** @default null */
            source?: string | null;
            /** @default  */
            reason?: string;
            /** @default false */
            dry_run?: boolean;
            /** @default null */
            idempotency_key?: string | null;
        };
        /**
         * ErasureReport
         * @description What an erasure removed, or with a dry run would.
         *
         *     Attributes:
         *         other_ops: Resolutions, retractions, derivations, documents' updates and other ops that held content.
         *         erasure_ids: The ops that carry the erasure to peers. There are none if nothing matched, unless
         *             one was needed to record an idempotency key.
         *         scrubbed: The bytes are gone from the store's files. If False, a long read in another
         *             process or a full disk prevented that, and it is done at the next open or sync; or this
         *             is a branch, and its parent or another branch still has them.
         *         names: If a subject had aliases, all its names. Each was erased.
         */
        ErasureReport: {
            claims: number;
            evidence: number;
            sources: number;
            other_ops: number;
            erasure_ids: string[];
            scrubbed: boolean;
            /** @default [] */
            names: string[];
        };
        /**
         * ChangeEvent
         * @description The data of a `change` event. `erased` has the ids of erased ops, by namespace.
         */
        ChangeEvent: {
            /** @default [] */
            keys: components["schemas"]["ClaimKey"][];
            /** @default [] */
            new_conflicts: components["schemas"]["NewConflict"][];
            /** @default {} */
            erased: {
                [key: string]: string[];
            };
        };
        /**
         * NewConflict
         * @description A conflict that needs review now and did not before. Its values, of any size, are left out.
         */
        NewConflict: {
            conflict_id: string;
            key: components["schemas"]["ClaimKey"];
            status: components["schemas"]["ConflictStatus"];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    get_answer: {
        parameters: {
            query: {
                namespace: string;
                subject: string;
                predicate: string;
                as_of?: (number | string) | null;
                valid_at?: string | null;
                context?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Answer"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    find: {
        parameters: {
            query: {
                namespace: string;
                subject?: string | null;
                predicate?: string | null;
                value?: string | null;
                json_value?: boolean;
                status?: components["schemas"]["AnswerStatus"][] | null;
                source?: string | null;
                label?: string | null;
                since?: string | null;
                valid_at?: string | null;
                context?: string | null;
                as_of?: string | null;
                limit?: number;
                after_subject?: string | null;
                after_predicate?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Answer"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_namespaces: {
        parameters: {
            query?: {
                prefix?: string;
                limit?: number;
                after?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NameCount"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_subjects: {
        parameters: {
            query: {
                namespace: string;
                prefix?: string;
                limit?: number;
                after?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NameCount"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_predicates: {
        parameters: {
            query: {
                namespace: string;
                prefix?: string;
                limit?: number;
                after?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NameCount"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_rules: {
        parameters: {
            query: {
                namespace: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PredicateRule"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    declare_predicate: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewRule"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_history: {
        parameters: {
            query: {
                namespace: string;
                subject: string;
                predicate: string;
                as_of?: (number | string) | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpEntry"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_evidence: {
        parameters: {
            query: {
                claim_id: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Support"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_evidence: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewEvidence"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_conflicts: {
        parameters: {
            query?: {
                namespace?: string | null;
                subject?: string | null;
                status?: components["schemas"]["ConflictStatus"][] | null;
                conflict_class?: components["schemas"]["ConflictClass"] | null;
                source?: string | null;
                as_of?: (number | string) | null;
                predicate?: string | null;
                since?: string | null;
                valid_at?: string | null;
                expired?: boolean;
                limit?: number;
                offset?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Conflict"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_suggestions: {
        parameters: {
            query?: {
                namespace?: string | null;
                resolver?: "confidence" | "latest" | "majority" | "reliability";
                limit?: number;
                offset?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Advice"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_status: {
        parameters: {
            query?: {
                as_of?: (number | string) | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Status"] | components["schemas"]["NamespaceStatus"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    search: {
        parameters: {
            query: {
                limit?: number;
                query: string;
                namespace: string;
                valid_at?: string | null;
                as_of?: (number | string) | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Answer"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    make_context: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ContextRequest"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ContextPack"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_receipts: {
        parameters: {
            query?: {
                namespace?: string | null;
                caller?: string | null;
                limit?: number;
                offset?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    replay: {
        parameters: {
            query: {
                receipt_id: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Replayed"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    ingest_text: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["IngestRequest"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["IngestReport"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_source: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewSource"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    write_batch: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["BatchRequest"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BatchWritten"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_derivation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewDerivation"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_claim: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewClaim"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    update_claim: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ClaimUpdate"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    retract_claim: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ClaimRetraction"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    retract_value: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ValueRetraction"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resolve: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Decision"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_aliases: {
        parameters: {
            query: {
                namespace: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alias"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    alias: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewAlias"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    unalias: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Unalias"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dispute: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewDispute"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    declare_namespace: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewNamespaceRule"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Written"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_suspects: {
        parameters: {
            query?: {
                namespace?: string | null;
                subject?: string | null;
                kind?: ("contradiction" | "predicate" | "subject" | "withdrawn") | null;
                limit?: number;
                offset?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Suspect"][];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    confirm_suspects: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Confirmation"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConfirmReport"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dismiss_suspects: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ChosenSuspects"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpIds"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    undo_confirmation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConfirmationUndo"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OpIds"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    erase: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["EraseRequest"];
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ErasureReport"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    sync: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/msgpack": string;
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/msgpack": string;
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    mcp: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": Record<string, unknown>;
            };
        };
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    events: {
        parameters: {
            query?: {
                after?: string | null;
                detail?: boolean;
            };
            header?: {
                "Last-Event-ID"?: string;
                /** @description Asks for frames of the sync protocol instead. */
                "Statefuse-Ops"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": components["schemas"]["ChangeEvent"];
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    metrics: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/plain": string;
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    openapi: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    healthz: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: string;
                    };
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
    readyz: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: string;
                    };
                };
            };
            /** @description An error. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Problem"];
                };
            };
        };
    };
}

/** The routes that take each of the fields which the client fills in. */
export const takes = {
    "idempotency_key": [
        "/v1/rules",
        "/v1/evidence",
        "/v1/sources",
        "/v1/batch",
        "/v1/derivations",
        "/v1/claims",
        "/v1/claims/update",
        "/v1/claims/retract",
        "/v1/values/retract",
        "/v1/resolve",
        "/v1/aliases",
        "/v1/unalias",
        "/v1/disputes",
        "/v1/namespaces/declare",
        "/v1/erase"
    ],
    "offset": [
        "/v1/conflicts",
        "/v1/suggestions",
        "/v1/receipts",
        "/v1/suspects"
    ],
    "after": [
        "/v1/namespaces",
        "/v1/subjects",
        "/v1/predicates",
        "/v1/events"
    ],
    "after_subject": [
        "/v1/find"
    ]
} as const;
