"""What an agent offers: its memory as an artifact, and the skill that says so."""

from collections.abc import Iterable
from io import BytesIO
from uuid import uuid4

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.errors import ValidationError
from statefuse.integrations.a2a._parts import MEDIA_TYPE, Sent, bundles_in
from statefuse.memory import Memory
from statefuse.session import restricted, session_of
from statefuse.sync import bookmark_of, write_bundle
from statefuse.trust import secret_of
from statefuse.writes import clean_namespaces

with needing("a2a"):
    from a2a.types import AgentSkill, Artifact, Part


def bundle_artifact(
    memory: Memory,
    *,
    namespaces: Iterable[str] | None = None,
    since: Sent | None = None,
    passphrase: str | None = None,
    chunk_bytes: int | None = None,
    policy: PolicySource = None,
    caller: str | None = None,
) -> Artifact:
    """Return a memory's ops as an artifact of raw bytes. To send it in a message, use its `parts`.

    Args:
        namespaces: Only these, with the sources and evidence that they cite.
        since: An earlier artifact of this store, with the same namespaces and passphrase. Its ops, and
            all before them, are left out.
        passphrase: Encrypt the bundle. Without one it is plain, even that of an encrypted store.
        chunk_bytes: Cut it into parts of this size, to stream one by one. By default there is one part.
        policy, caller: A `Policy` or its path, and the name of the agent that is to get the artifact.

    Raises:
        AccessError: The policy restricts that agent. A bundle holds ops whole, so it cannot be redacted.
    """
    session_of(restricted(memory, policy, caller)).caller.require_whole_log("take a bundle")
    if chunk_bytes is not None and (type(chunk_bytes) is not int or chunk_bytes < 64):
        raise ValidationError("chunk_bytes", "must be a whole number of at least 64")
    chosen, secret, bookmark = clean_namespaces(namespaces), secret_of(None, passphrase), None
    if since is not None:
        if len(earlier := bundles_in(since, "since")) != 1:
            raise ValidationError("since", f"must hold one bundle, and holds {len(earlier)}")
        bookmark = bookmark_of(earlier[0], secret)
    write_bundle(memory.store, output := BytesIO(), chosen, bookmark, secret, None)
    content = output.getvalue()
    step = chunk_bytes or len(content)
    # Raw, as a `data` part turns integers into floats, and so breaks ids and signatures.
    parts = [
        Part(raw=content[at : at + step], media_type=MEDIA_TYPE, filename="memory.bundle")
        for at in range(0, len(content), step)
    ]
    return Artifact(artifact_id=str(uuid4()), name="statefuse memory", parts=parts)


def memory_skill() -> AgentSkill:
    """Return the skill for the card of an agent that takes and gives bundles. Its id is `statefuse-sync`."""
    return AgentSkill(
        id="statefuse-sync",
        name="Share memory",
        description=(
            f"Merges the statefuse bundle in a message's raw {MEDIA_TYPE} parts, and answers with a bundle "
            "of its own memory. Claims that disagree are both kept, as a conflict."
        ),
        tags=["statefuse", "memory", "sync"],
        input_modes=[MEDIA_TYPE],
        output_modes=[MEDIA_TYPE],
    )
