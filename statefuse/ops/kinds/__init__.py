"""The kinds of op. Each has a module, with its stored body and its record, and one entry in `KINDS`.

Bodies have one-letter field names and leave out what is empty, as every op repeats them. A field that
this version does not know is ignored, so later ones can add some. Each read builds its own records,
so changing one changes nothing stored.
"""

from collections.abc import Callable

from statefuse.ops.kinds._alias import ALIAS, Alias, AliasBody, KeyPart, alias_of, show_alias
from statefuse.ops.kinds._claim import (
    CLAIM,
    CLAIM_KINDS,
    Claim,
    ClaimBody,
    ClaimKind,
    claim_of,
    scope_of,
    show_claim,
)
from statefuse.ops.kinds._derivation import (
    DERIVATION,
    Derivation,
    DerivationBody,
    read_derivation,
    show_derivation,
)
from statefuse.ops.kinds._dispute import (
    DISMISSAL,
    DISPUTE,
    Dismissal,
    Dispute,
    read_dismissal,
    read_dispute,
    show_dismissal,
    show_dispute,
)
from statefuse.ops.kinds._document import (
    DOCUMENT_UPDATE,
    DocumentBody,
    DocumentUpdate,
    read_update,
    show_update,
)
from statefuse.ops.kinds._erasure import ERASURE, Erasure, ErasureBody, read_erasure, show_erasure
from statefuse.ops.kinds._evidence import EVIDENCE, Evidence, EvidenceBody, read_evidence, show_evidence
from statefuse.ops.kinds._extraction import (
    EXTRACTION,
    Extraction,
    ExtractionBody,
    read_extraction,
    show_extraction,
)
from statefuse.ops.kinds._kind import Body, Kind, Micros, ReasonBody
from statefuse.ops.kinds._label import LABEL, LabelBody, Labelling, read_labelling, show_labelling
from statefuse.ops.kinds._namespace_rule import NAMESPACE_RULE, NamespaceRuleBody, read_namespace_rule
from statefuse.ops.kinds._receipt import (
    RECEIPT,
    PackBlock,
    PackLine,
    Receipt,
    ReceiptBody,
    receipt_of,
    show_receipt,
)
from statefuse.ops.kinds._resolution import (
    RESOLUTION,
    Resolution,
    ResolutionBody,
    decision_lines,
    resolution_of,
    show_resolution,
)
from statefuse.ops.kinds._retraction import (
    RETRACTION,
    Retraction,
    RetractionBody,
    read_retraction,
    show_retraction,
)
from statefuse.ops.kinds._rule import (
    COMPARISONS,
    PREDICATE_RULE,
    Comparison,
    PredicateRule,
    PredicateRuleBody,
    read_rule,
    rule_text,
    show_rule,
)
from statefuse.ops.kinds._run_event import (
    RUN_EVENT,
    RunEvent,
    RunEventBody,
    preceding,
    run_event_of,
    show_run_event,
)
from statefuse.ops.kinds._source import SOURCE, Source, SourceBody, read_source, show_source
from statefuse.ops.kinds._withdrawal import (
    SUPERSESSION,
    WITHDRAWAL,
    SupersessionBody,
    read_supersession,
    read_withdrawal,
)

KINDS: dict[str, Kind] = {
    SOURCE: Kind(SourceBody, read_source, show_source, namespace="none"),
    EVIDENCE: Kind(EvidenceBody, read_evidence, show_evidence, namespace="none"),
    CLAIM: Kind(ClaimBody, claim_of, show_claim, replaceable=True, retracted_by=RETRACTION),
    RETRACTION: Kind(RetractionBody, read_retraction, show_retraction, retracted_by=RETRACTION, plain=False),
    DERIVATION: Kind(
        DerivationBody, read_derivation, show_derivation, plain=False, judges=True, pins="in_use"
    ),
    RESOLUTION: Kind(
        ResolutionBody,
        resolution_of,
        show_resolution,
        right="resolve",
        replaceable=True,
        in_header=True,
        plain=False,
        judges=True,
        pins="in_use",
    ),
    PREDICATE_RULE: Kind(
        PredicateRuleBody, read_rule, show_rule, replaceable=True, plain=False, outlives_namespace=True
    ),
    ERASURE: Kind(
        ErasureBody,
        read_erasure,
        show_erasure,
        right="erase",
        namespace="optional",
        plain=False,
        outlives_namespace=True,
    ),
    DOCUMENT_UPDATE: Kind(
        DocumentBody, read_update, show_update, replaceable=True, chained=True, lenient=True
    ),
    LABEL: Kind(
        LabelBody,
        read_labelling,
        show_labelling,
        right="resolve",
        namespace="optional",
        replaceable=True,
        plain=False,
        judges=True,
        lenient=True,
    ),
    RECEIPT: Kind(
        ReceiptBody, receipt_of, show_receipt, replaceable=True, in_history=False, pins="body", lenient=True
    ),
    EXTRACTION: Kind(
        ExtractionBody, read_extraction, show_extraction, replaceable=True, in_history=False, lenient=True
    ),
    RUN_EVENT: Kind(
        RunEventBody,
        run_event_of,
        show_run_event,
        replaceable=True,
        chained=True,
        in_history=False,
        lenient=True,
    ),
    ALIAS: Kind(
        AliasBody,
        alias_of,
        show_alias,
        format=2,
        right="resolve",
        replaceable=True,
        retracted_by=WITHDRAWAL,
        plain=False,
    ),
    NAMESPACE_RULE: Kind(
        NamespaceRuleBody,
        read_namespace_rule,
        show_rule,
        format=2,
        replaceable=True,
        retracted_by=WITHDRAWAL,
        plain=False,
        outlives_namespace=True,
    ),
    DISPUTE: Kind(
        ReasonBody,
        read_dispute,
        show_dispute,
        format=2,
        right="resolve",
        retracted_by=WITHDRAWAL,
        in_header=True,
        plain=False,
        judges=True,
    ),
    DISMISSAL: Kind(
        ReasonBody,
        read_dismissal,
        show_dismissal,
        format=2,
        right="resolve",
        retracted_by=WITHDRAWAL,
        plain=False,
        judges=True,
    ),
    SUPERSESSION: Kind(
        SupersessionBody, read_supersession, show_retraction, format=2, retracted_by=WITHDRAWAL, plain=False
    ),
    WITHDRAWAL: Kind(ReasonBody, read_withdrawal, show_retraction, format=2, right="resolve", plain=False),
}

# A kind from a later version is stored and relayed, and says nothing.
_UNKNOWN = Kind(Body, lambda _: None, lambda _: [], namespace="optional", replaceable=True)

Record = (
    Source
    | Evidence
    | Claim
    | Retraction
    | Derivation
    | Resolution
    | PredicateRule
    | Erasure
    | DocumentUpdate
    | Labelling
    | Receipt
    | Extraction
    | RunEvent
    | Alias
    | Dispute
    | Dismissal
)


def kind_of(name: str) -> Kind:
    """Return the table's entry for a kind, known or not."""
    return KINDS.get(name, _UNKNOWN)


def kinds_where(test: Callable[[Kind], object]) -> tuple[str, ...]:
    """Return the names of the kinds whose entry passes a test."""
    return tuple(name for name, kind in KINDS.items() if test(kind))


__all__ = [
    "ALIAS",
    "CLAIM",
    "CLAIM_KINDS",
    "COMPARISONS",
    "DERIVATION",
    "DISMISSAL",
    "DISPUTE",
    "DOCUMENT_UPDATE",
    "ERASURE",
    "EVIDENCE",
    "EXTRACTION",
    "LABEL",
    "NAMESPACE_RULE",
    "PREDICATE_RULE",
    "RECEIPT",
    "RESOLUTION",
    "RETRACTION",
    "RUN_EVENT",
    "SOURCE",
    "SUPERSESSION",
    "WITHDRAWAL",
    "Alias",
    "AliasBody",
    "Body",
    "Claim",
    "ClaimBody",
    "ClaimKind",
    "Comparison",
    "Derivation",
    "DerivationBody",
    "Dismissal",
    "Dispute",
    "DocumentBody",
    "DocumentUpdate",
    "Erasure",
    "ErasureBody",
    "Evidence",
    "EvidenceBody",
    "Extraction",
    "ExtractionBody",
    "KeyPart",
    "LabelBody",
    "Labelling",
    "Micros",
    "NamespaceRuleBody",
    "PackBlock",
    "PackLine",
    "PredicateRule",
    "PredicateRuleBody",
    "ReasonBody",
    "Receipt",
    "ReceiptBody",
    "Resolution",
    "ResolutionBody",
    "Retraction",
    "RetractionBody",
    "RunEvent",
    "RunEventBody",
    "Source",
    "SourceBody",
    "SupersessionBody",
    "alias_of",
    "claim_of",
    "decision_lines",
    "preceding",
    "receipt_of",
    "resolution_of",
    "rule_text",
    "run_event_of",
    "scope_of",
]
