import pytest

from statefuse import Memory
from statefuse.formats import import_file


@pytest.fixture
def memory():
    return Memory(replica_id="importer")


@pytest.fixture
def load(memory, tmp_path):
    """Save text or bytes as a file, and import it into the namespace `n`."""

    def load(content, name="claims.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_file(memory, path, **{"namespace": "n", **options})

    return load


@pytest.fixture
def claims(memory):
    """List the active claims in the order of their ids."""

    def claims():
        by_key = memory.materialize().active_claims_by_key
        return sorted((claim for each in by_key.values() for claim in each), key=lambda claim: claim.claim_id)

    return claims


@pytest.fixture
def triples(claims):
    return lambda: [(claim.key.subject, claim.key.predicate, claim.value) for claim in claims()]
