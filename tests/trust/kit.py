"""Signers, trust files, and a history with every kind of op."""

import json

from statefuse import Memory, SigningKey
from tests.upkeep.looking import picture

KEY = bytes(range(32))
SEAT = "n", "seat", "side"
EVERYTHING = {"write": True, "resolve": True, "erase": True}


class Signer(Memory):
    """A memory with a new key of its own."""

    def __init__(self, replica_id="a"):
        self.key = SigningKey.generate()
        self.public_key = self.key.public_key
        super().__init__(replica_id=replica_id, signing_key=self.key)


def trust_text(grants):
    """Return a trust file for a dict from each signer to its settings."""
    return "".join(
        f'[[keys]]\nkey = "{signer.public_key}"\n'
        + "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        for signer, settings in grants.items()
    )


def write_trust(path, grants):
    path.write_text(trust_text(grants))
    return path


def reasons(memory):
    return [(each.hold, each.reason) for each in memory.quarantine()]


def says(memory):
    """Return the answers, conflicts and figures that do not depend on where the ops are kept."""
    answers, conflicts, status = picture(memory)
    return list(answers.items()), conflicts, status.digest, status.claims, status.ops_by_kind
