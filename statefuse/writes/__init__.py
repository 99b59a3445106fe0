"""Turning calls into ops, and committing them."""

from statefuse.writes._claims import (
    add_claim,
    put_claim,
    retract_claim,
    retract_value,
    supersede,
    update_claim,
)
from statefuse.writes._draft import Batch, Draft, key_collision, link, same_content
from statefuse.writes._fields import claim_body, clean_labels
from statefuse.writes._joining import (
    WITHDRAWABLE,
    alias,
    dismiss,
    dispute,
    named_part,
    reinstate,
    said_of,
    unalias,
    withdraw,
)
from statefuse.writes._links import (
    FolderLink,
    PeerLink,
    ServerLink,
    address_of,
    clean_namespaces,
    link_to,
    peer_store,
    remote_of,
)
from statefuse.writes._naming import remember_replica_id
from statefuse.writes._provenance import add_derivation, add_evidence, add_source
from statefuse.writes._resolutions import ResolveArguments, Unset, resolve, target_of
from statefuse.writes._rules import declare_namespace, declare_predicate
from statefuse.writes._syncing import Options, Syncer, SyncReport
from statefuse.writes._vetting import vetted
from statefuse.writes._writer import Writer

__all__ = [
    "WITHDRAWABLE",
    "Batch",
    "Draft",
    "FolderLink",
    "Options",
    "PeerLink",
    "ResolveArguments",
    "ServerLink",
    "SyncReport",
    "Syncer",
    "Unset",
    "Writer",
    "add_claim",
    "add_derivation",
    "add_evidence",
    "add_source",
    "address_of",
    "alias",
    "claim_body",
    "clean_labels",
    "clean_namespaces",
    "declare_namespace",
    "declare_predicate",
    "dismiss",
    "dispute",
    "key_collision",
    "link",
    "link_to",
    "named_part",
    "peer_store",
    "put_claim",
    "reinstate",
    "remember_replica_id",
    "remote_of",
    "resolve",
    "retract_claim",
    "retract_value",
    "said_of",
    "same_content",
    "supersede",
    "target_of",
    "unalias",
    "update_claim",
    "vetted",
    "withdraw",
]
