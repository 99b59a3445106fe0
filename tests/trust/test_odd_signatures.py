"""The quick check of signatures admits just what OpenSSL does."""

from hashlib import sha512

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec.structs import replace
from nacl import bindings

from statefuse import Memory, SigningKey
from statefuse.log import delivered_units
from statefuse.trust import _signing, surely_signed

ORDER = 2**252 + 27742317777372353535851937790883648493
NEUTRAL = b"\1" + bytes(31)
OF_ORDER_8 = bytes.fromhex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05")


def point(scalar, torsion):
    base = (
        bindings.crypto_scalarmult_ed25519_base_noclamp(scalar.to_bytes(32, "little")) if scalar else NEUTRAL
    )
    return bindings.crypto_core_ed25519_add(base, torsion)


@pytest.mark.parametrize("secret", [0, 7])
@pytest.mark.parametrize("nonce", [0, 11])
@pytest.mark.parametrize("torsions", [(NEUTRAL, NEUTRAL), (OF_ORDER_8, NEUTRAL), (NEUTRAL, OF_ORDER_8)])
@pytest.mark.parametrize("excess", [0, ORDER])
def test_a_signature_with_odd_points_is_judged_as_openssl_does(secret, nonce, torsions, excess):
    (memory := Memory()).add_claim("n", "s", "p", 1)
    (op,) = memory.ops()
    key, commitment, message = point(secret, torsions[0]), point(nonce, torsions[1]), _signing._message(op)
    challenge = int.from_bytes(sha512(commitment + key + message).digest(), "little")
    signature = commitment + ((nonce + secret * challenge) % ORDER + excess).to_bytes(32, "little")
    (unit,) = delivered_units([[replace(op, signature=b"\1" + key + signature)]])
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        assert unit.faults
    else:
        assert not unit.faults


def test_on_several_threads_only_the_false_one_is_left_out(monkeypatch):
    monkeypatch.setattr(_signing, "_OPS_PER_THREAD", 2)
    memory = Memory(signing_key=SigningKey.generate())
    for number in range(9):
        memory.add_claim("n", "s", "p", number)
    first, *rest = memory.ops()
    assert surely_signed([replace(first, signature=rest[0].signature), *rest]) == set(rest)
