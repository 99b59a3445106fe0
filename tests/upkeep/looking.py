"""What a replica says, and what its files hold."""

from base64 import b64encode


def picture(memory):
    """Return all that replicas with the same ops must agree on."""
    state = memory.materialize()
    answers = {key: state.get(*key) for key in state.active_claims_by_key}
    return answers, list(state.conflicts), memory.status()


def active_ids(memory):
    by_key = memory.materialize().active_claims_by_key
    return {claim.claim_id for claims in by_key.values() for claim in claims}


def spellings(marker):
    """Return a marker's bytes, and its base64 at each of the three alignments."""
    plain = marker.encode()
    assert len(plain) >= 8, "so short a marker would turn up by chance"
    return [plain, *(b64encode(plain[skip:])[: (len(plain) - skip) // 3 * 4] for skip in range(3))]


def traces(path, *markers):
    """Return (file name, marker) for each marker in the store at `path` or in a file beside it."""
    files = {file.name: file.read_bytes() for file in path.parent.glob(f"{path.name}*")}
    assert path.name in files
    return [
        (name, marker)
        for marker in markers
        for name, content in files.items()
        if any(each in content for each in spellings(marker))
    ]
