"""Making artifacts and merging them, with no server."""

import base64
import socket
import sys
from pathlib import Path

import pytest
from a2a.helpers import new_data_part, new_message, new_text_part
from a2a.types import (
    Artifact,
    Part,
    SendMessageResponse,
    StreamResponse,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)
from google.protobuf import json_format

from statefuse import (
    AccessError,
    CorruptionError,
    EncryptionError,
    FormatError,
    Memory,
    SigningKey,
    TooLargeError,
    UsageError,
    ValidationError,
)
from statefuse.integrations.a2a import MEDIA_TYPE, bundle_artifact, memory_skill, merge_artifact
from statefuse.trust import _cipher

KEY = "project", "launch", "deadline"


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(_cipher, "SCRYPT_COST", 2)


@pytest.fixture
def sender():
    memory = Memory(replica_id="sender")
    memory.add_claim(*KEY, "2026-04-10", evidence_ids=[memory.add_evidence("mail://7", "the tenth")])
    memory.add_claim("billing", "card", "limit", 9000)
    return memory


@pytest.fixture
def receiver():
    return Memory(replica_id="receiver")


def holding(*contents):
    return Artifact(artifact_id="a", parts=[Part(raw=each, media_type=MEDIA_TYPE) for each in contents])


def chunks(artifact, name="a"):
    return [
        TaskArtifactUpdateEvent(task_id="t", artifact=Artifact(artifact_id=name, parts=[part]), append=at > 0)
        for at, part in enumerate(artifact.parts)
    ]


def refused(memory, received, error, match=None, **options):
    before = memory.status().digest
    with pytest.raises(error, match=match):
        merge_artifact(memory, received, **options)
    assert (memory.status().digest, memory.quarantine()) == (before, [])


def test_an_artifact_is_a_bundle_file_in_one_raw_part(sender, receiver, tmp_path):
    (part,) = bundle_artifact(sender).parts
    assert (part.WhichOneof("content"), part.media_type) == ("raw", MEDIA_TYPE)
    assert list(memory_skill().input_modes) == list(memory_skill().output_modes) == [MEDIA_TYPE]
    (path := tmp_path / "a.bundle").write_bytes(part.raw)
    assert receiver.apply_bundle(path).applied == 3
    sender.create_bundle(path)
    report = merge_artifact(Memory(), holding(path.read_bytes()))
    assert (report.applied, report.bytes_received) == (3, path.stat().st_size)


def message_of(artifact):
    return new_message([new_text_part("here"), *artifact.parts, Part(raw=b"x", media_type="image/png")])


WRAPPINGS = {
    "artifact": lambda a: a,
    "message": message_of,
    "task": lambda a: Task(id="t", artifacts=[Artifact(artifact_id="b", parts=[new_text_part("hi")]), a]),
    "task's status": lambda a: Task(id="t", status=TaskStatus(message=message_of(a))),
    "status update": lambda a: TaskStatusUpdateEvent(status=TaskStatus(message=message_of(a))),
    "response": lambda a: SendMessageResponse(message=message_of(a)),
    "stream response": lambda a: StreamResponse(task=Task(artifacts=[a])),
    "task's artifacts": lambda a: Task(artifacts=[a]).artifacts,
    "chunks": lambda a: (StreamResponse(artifact_update=each) for each in chunks(a)),
    "chunks, then the task": lambda a: [*chunks(a, a.artifact_id), Task(id="t", artifacts=[a])],
    "chunks begun again": lambda a: chunks(a)[:2] + chunks(a),
    "resubscription": lambda a: [Task(id="t", artifacts=[chunks(a)[0].artifact]), *chunks(a)[1:]],
}


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
def test_a_bundle_is_found_in_all_that_a2a_delivers(sender, receiver, wrap):
    artifact = bundle_artifact(sender, chunk_bytes=64)
    assert len(artifact.parts) > 3
    report = merge_artifact(receiver, wrap(artifact))
    assert (report.applied, report.duplicates) == (3, 0)
    assert receiver.status().digest == sender.status().digest


def test_several_bundles_give_one_report(sender):
    (other := Memory()).add_claim(*KEY, "2026-05-01")
    one, two = (bundle_artifact(each, chunk_bytes=64) for each in (sender, other))
    interleaved = sorted(
        [*enumerate(chunks(one, "a")), *enumerate(chunks(two, "b"))], key=lambda pair: pair[0]
    )
    for received in new_message([*one.parts, *two.parts]), [chunk for _, chunk in interleaved]:
        report = merge_artifact(Memory(), received)
        assert (report.applied, len(report.new_conflicts)) == (4, 1)


def test_increments_form_a_chain(sender, receiver):
    first = bundle_artifact(sender, namespaces=["project"], chunk_bytes=64)
    empty = bundle_artifact(sender, namespaces=["project"], since=first)
    sender.add_claim("project", "launch", "owner", "marketing")
    last = bundle_artifact(sender, namespaces=["project"], since=empty)
    reports = [merge_artifact(receiver, each) for each in (last, empty, first)]
    assert [(each.applied, each.duplicates) for each in reports] == [(1, 0), (0, 0), (2, 0)]
    with pytest.raises(ValidationError, match="since: was made from another store, or for other namespaces"):
        bundle_artifact(sender, since=first)


def test_an_encrypted_store_is_handed_over_with_no_file_written(tmp_path, receiver):
    written, watching = [], True
    with Memory.open(tmp_path / "secret.db", passphrase="store") as secret:
        secret.add_claim(*KEY, "2026-04-10")
        sys.addaudithook(
            lambda event, args: watching and event == "open" and args[2] & 3 and written.append(args[0])
        )
        artifact = bundle_artifact(secret, passphrase="shared")
        assert merge_artifact(receiver, artifact, passphrase="shared").applied == 1
        watching = False
        assert written == []
        refused(Memory(), artifact, EncryptionError, "give its key or passphrase")
        refused(Memory(), artifact, EncryptionError, "is wrong", passphrase="other")
        refused(Memory(), bundle_artifact(secret), EncryptionError, "not encrypted", passphrase="shared")


def test_a_task_that_failed_says_why(receiver):
    task = Task(id="t")
    task.status.state = TaskState.TASK_STATE_FAILED
    task.status.message.parts.append(new_text_part("no such namespace"))
    with pytest.raises(FormatError, match="the task failed: 'no such namespace'"):
        merge_artifact(receiver, task)


def test_what_holds_no_bundle_is_refused(sender, receiver):
    own = message_of(bundle_artifact(sender))
    for empty in Artifact(), StreamResponse(), [], new_message([new_text_part("hi")]), Task(history=[own]):
        refused(receiver, empty, FormatError, "holds no statefuse bundle")
    for wrong in None, b"bytes", "text", {"parts": []}, [[Artifact()]], Part():
        refused(receiver, wrong, ValidationError, "received: must be an A2A Artifact")
    refused(receiver, holding(b"PK\3\4"), FormatError, "is not a statefuse bundle")
    refused(receiver, holding(b"statefuse bundle\n\2"), FormatError, "upgrade statefuse")


def test_only_raw_parts_are_read_and_a_url_is_never_fetched(sender, receiver):
    good = bundle_artifact(sender)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        parts = {
            "url part, which is never fetched": Part(url=f"http://127.0.0.1:{listener.getsockname()[1]}/b"),
            "data part": new_data_part({"ops": [1]}),
            "text part": Part(text=base64.b64encode(good.parts[0].raw).decode()),
            "blank part": Part(),
        }
        for problem, part in parts.items():
            part.media_type = MEDIA_TYPE
            refused(receiver, [good, Artifact(parts=[part])], FormatError, problem)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_any_cut_or_changed_byte_is_refused_with_the_good_bundle_before_it(sender, receiver):
    good = bundle_artifact(sender)
    content, errors = good.parts[0].raw, (CorruptionError, FormatError, EncryptionError)
    for at in range(len(content)):
        altered = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        refused(receiver, [good, holding(content[:at])], errors)
        refused(receiver, [good, holding(altered)], errors)
    refused(receiver, holding(content, b"more"), CorruptionError, "A2A artifact 'a' was cut short or altered")


def test_chunks_that_are_missing_or_out_of_order_are_refused(sender, receiver):
    first, second, third, *rest = chunks(bundle_artifact(sender, chunk_bytes=64))
    refused(receiver, [second, third, *rest], CorruptionError, "lacks its first chunk")
    for stream in [first], [first, third, *rest], [first, third, second, *rest]:
        refused(receiver, stream, CorruptionError, "cut short or altered")


def test_the_size_limit_holds_as_sent_and_once_inflated(sender, receiver):
    sender.add_claim("project", "notes", "text", "a" * 1_000_000)
    artifact = bundle_artifact(sender)
    size = len(artifact.parts[0].raw)
    refused(receiver, artifact, TooLargeError, "as sent", max_bytes=size - 1)
    refused(receiver, artifact, TooLargeError, "once inflated", max_bytes=size)
    refused(receiver, [artifact, artifact], TooLargeError, "once inflated", max_bytes=1_500_000)
    assert merge_artifact(receiver, artifact, max_bytes=1_500_000).applied == 4


def test_a_receiver_takes_only_its_namespaces(sender, receiver):
    refused(
        receiver, bundle_artifact(sender), AccessError, "may not write in 'billing'", namespaces=["project"]
    )
    part = bundle_artifact(sender, namespaces=["project"])
    refused(receiver, part, AccessError, namespaces=[])
    assert merge_artifact(receiver, part, namespaces=["project"]).applied == 2
    assert receiver.evidence(receiver.get(*KEY).claims[0])[0].content == "the tenth"


def test_a_sender_cannot_erase_the_evidence_of_other_namespaces(sender, receiver):
    merge_artifact(receiver, first := bundle_artifact(sender))
    (claim,) = receiver.get(*KEY).claims
    receiver.add_claim("private", "launch", "seen", True, evidence_ids=claim.evidence_ids)
    sender.erase(namespace="project")
    erasure = bundle_artifact(sender, since=first)
    refused(receiver, erasure, AccessError, "evidence that other namespaces cite", namespaces=["project"])


def test_the_trust_file_holds(sender, tmp_path):
    key = SigningKey.generate()
    (trust := tmp_path / "trust.toml").write_text(
        f'[[keys]]\nname = "known"\nkey = "{key.public_key}"\nreplica_ids = ["known"]\nwrite = ["project"]\n'
    )
    (known := Memory(replica_id="known", signing_key=key)).add_claim(*KEY, "2026-05-01")
    guarded = Memory(trust=trust)
    report = merge_artifact(guarded, [holding(bundle_artifact(sender).parts[0].raw), bundle_artifact(known)])
    assert (report.applied, report.quarantined) == (1, 3)
    assert {each.peer for each in guarded.quarantine()} == {"A2A artifact 'a'"}
    assert guarded.get(*KEY).value == "2026-05-01"


def test_bad_arguments_are_named(sender, receiver):
    good = bundle_artifact(sender)
    for field, value in [
        ("chunk_bytes", 0),
        ("since", Artifact()),
        ("since", "a.bundle"),
        ("namespaces", "n"),
    ]:
        with pytest.raises(ValidationError, match=f"^{field}: "):
            bundle_artifact(sender, **{field: value})
    for field, value in [("max_bytes", None), ("namespaces", "n"), ("passphrase", "")]:
        refused(receiver, good, ValidationError, f"^{field}: ", **{field: value})
    with receiver.batch():
        refused(receiver, good, UsageError, "merge_artifact cannot be part of a batch")


def test_an_artifact_of_the_first_release_is_merged(receiver):
    stored = json_format.Parse(Path(__file__).with_name("artifact-1.json").read_text(), Artifact())
    merge_artifact(receiver, stored)
    assert receiver.get("project", "order", "number").value == 2**53 + 1
