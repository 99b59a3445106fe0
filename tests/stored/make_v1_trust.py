"""Make the files in v1_trust/: `python -m tests.stored.make_v1_trust`.

They stand for what users have on disk, so never run this once format 1 is released. The keys
guard nothing but these files.
"""

import shutil
from pathlib import Path
from random import Random
from unittest.mock import patch

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from statefuse import Memory, SigningKey
from tests.stored.make_v1 import clock

FOLDER = Path(__file__).with_name("v1_trust")
KEY = bytes(range(32))
PASSPHRASE = "café sesame"
SIGNING_KEY = SigningKey(Ed25519PrivateKey.from_private_bytes(bytes(range(32, 64))))
SECRETS = {"encrypted.db": {"key": KEY}, "encrypted.jsonl": {"passphrase": PASSPHRASE}}

TRUST = f"""version = 1

[[keys]]
name = "laptop"
key = "{SIGNING_KEY.public_key}"
replica_ids = ["a"]
write = true
resolve = ["n"]
erase = false

[[keys]]
key = "ed25519:{"ab" * 32}"
revoked = true
"""


def author():
    memory = Memory(replica_id="a", clock=clock, signing_key=SIGNING_KEY)
    memory.add_claim("n", "seat", "side", "aisle")
    with memory.batch():
        evidence = memory.add_evidence("chat://1", "A window, please.")
        window = memory.add_claim("n", "seat", "side", "window", evidence_ids=[evidence])
    memory.resolve(memory.conflicts()[0], select=window, reason="asked last")
    memory.erase(claim_ids=[memory.add_claim("other", "ana", "phone", "555")])
    return memory


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    (FOLDER / "trust.toml").write_bytes(TRUST.encode())
    with patch("os.urandom", Random(1).randbytes), patch("statefuse.trust._cipher.SCRYPT_COST", 8):
        memory = author()
        for name, secret in SECRETS.items():
            memory.backup(FOLDER / name, **secret)
        memory.create_bundle(FOLDER / "plain.bundle")
        memory.create_bundle(FOLDER / "encrypted.bundle", passphrase=PASSPHRASE)
    op = next(memory.ops())
    parts = (part.hex() for part in (op.id, op.header, op.body, op.signature))
    (FOLDER / "signed-op.txt").write_bytes("\n".join(["# id, header, body, signature", *parts, ""]).encode())
    for side_file in FOLDER.glob("*.jsonl.*"):
        side_file.unlink()


if __name__ == "__main__":
    main()
