import json
from pathlib import Path

import pytest

from examples.framework_adapter import Chat
from statefuse import AccessError, ConflictError, FormatError, Memory, ValidationError
from statefuse.conversations import Conversation, Message, Part
from statefuse.integrations import MemoryTools, NotCarriedWarning
from statefuse.policy import Policy

STORED = Path(__file__).parents[1] / "stored" / "v1_conversation"
POLICY = Policy("rules: [{labels: [secret], action: deny}]")
KEY = "sk-" + "A1b2" * 8


def said(text, role="user"):
    return Message(role, [Part.text(text)])


def texts(talk, **options):
    return [each.text for each in talk.messages(**options)]


def lines(talk):
    return sorted(texts(talk, at=head) for head in talk.stream.heads())


@pytest.fixture
def here():
    return Memory(replica_id="here")


@pytest.fixture
def there():
    return Memory(replica_id="there")


@pytest.fixture
def talk(here):
    (talk := Conversation(here, "t")).append([said("one")])
    return talk


def test_lines_made_apart_are_both_kept_and_each_writer_goes_on_with_its_own(talk, here, there):
    here.sync(there)
    talk.append([said("mine")])
    Conversation(there, "t").append([said("theirs")])
    here.sync(there)
    talk.append([said("more", "assistant")])
    assert lines(talk) == [["one", "mine", "more"], ["one", "theirs"]]
    for call in talk.messages, talk.clear:
        with pytest.raises(ConflictError):
            call()


@pytest.mark.parametrize("how", ["reply", "rewrite"])
def test_writing_without_having_read_a_peers_message_forks(talk, here, there, how):
    known = talk.messages()
    here.sync(there)
    Conversation(there, "t").append([said("theirs")])
    here.sync(there)
    reply = said("reply", "assistant")
    talk.append([reply]) if how == "reply" else talk.rewrite(lambda _: [*known, reply])
    assert lines(talk) == [["one", "reply"], ["one", "theirs"]]


def test_a_reader_of_an_empty_thread_does_not_overwrite_a_peer(here, there):
    talk = Conversation(here, "t")
    assert talk.messages() == []
    Conversation(there, "t").append([said("theirs")])
    here.sync(there)
    talk.rewrite(lambda _: [said("mine")])
    assert lines(talk) == [["mine"], ["theirs"]]


def test_a_new_turn_follows_what_a_peer_added(talk, here, there):
    talk.messages()
    here.sync(there)
    Conversation(there, "t").append([said("theirs")])
    here.sync(there)
    talk.append([said("two")])
    talk.append([said("reply", "assistant")])
    assert texts(talk) == ["one", "theirs", "two", "reply"]


def test_clearing_keeps_the_history_and_erasing_reaches_peers(talk, here, there):
    talk.clear()
    talk.append([said("two")])
    here.sync(there)
    theirs = Conversation(there, "t")
    assert (texts(theirs), texts(theirs, at=theirs.stream.events()[0])) == (["two"], ["one"])
    talk.erase()
    here.sync(there)
    assert theirs.stream.history() == theirs.messages() == []
    theirs.append([said("again", "assistant")])
    assert texts(theirs) == ["again"]


@pytest.mark.parametrize(
    "bad",
    ["text", Message(7, []), Message("user", ["text"]), Message("user", [Part("data", {1, 2})])],
)
def test_a_bad_message_is_refused_with_those_beside_it(talk, bad):
    with pytest.raises(ValidationError):
        talk.append([said("two"), bad])
    assert texts(talk) == ["one"]


def test_a_malformed_event_is_reported_and_a_newer_format_is_refused(talk, here):
    talk.stream.append("message", {"role": "user", "parts": [{"type": "text", "content": 7}]})
    with pytest.warns(NotCarriedWarning, match="malformed"):
        assert Chat(here, "t").read() == [{"role": "user", "content": "one"}]
    talk.stream.append("message", {"format": 2})
    with pytest.raises(FormatError, match="upgrade"):
        talk.messages()


def test_a_restricted_caller_cannot_read_change_or_erase_anothers_thread(talk, here, tmp_path):
    other = Conversation(here, "t", policy=POLICY)
    for call in other.messages, other.clear, other.erase, lambda: other.export_json(tmp_path / "t.json"):
        with pytest.raises(AccessError):
            call()
    assert texts(talk) == ["one"]


def test_another_framework_is_given_only_what_a_models_api_takes(talk, here):
    talk.append(
        [
            Message("assistant", [Part.call(None, "a", "not json")]),
            Message("assistant", [Part.call("b", "b", "")]),
            Message("assistant", [Part.call("c", "never", {})]),
            Message("tool", [Part.result(None, {"n": 1}), Part.result("b", "2"), Part.result("x", "stray")]),
            Message("user", [Part.text("two"), Part.attachment("image", url="file:///notes.png")]),
        ]
    )
    with pytest.warns(NotCarriedWarning):
        _, calling, first, second, last = (chat := Chat(here, "t")).read()
    assert [each["function"]["arguments"] for each in calling["tool_calls"]] == [
        '{"input": "not json"}',
        "{}",
    ]
    assert [each["id"] for each in calling["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert (json.loads(first["content"]), second["content"], last["content"]) == ({"n": 1}, "2", "two")
    assert [each.partition(" in the ")[0] for each in chat.not_carried] == [
        "tool_call with no result",
        "tool_call_response with no call",
        "uri that is not on the web",
    ]


def test_trimming_the_start_keeps_the_rest_as_its_writer_stored_it(talk, here):
    talk.append([rich := Message("assistant", [Part.text("two")], None, "other", {"signature": "x"})])
    Chat(here, "t").edit(lambda items: items[1:])
    assert [each.native for each in talk.messages()] == [rich.native]


def test_an_export_masks_credentials_in_both_forms_and_keeps_files_whole(here, tmp_path):
    function = {"name": "login", "arguments": json.dumps({"user": "ana", "password": 'hun"ter2'})}
    Chat(here, "t").append(
        [{"role": "assistant", "content": f"Use {KEY}", "tool_calls": [{"id": "1", "function": function}]}]
    )
    blob = "A" * 2000 + "/AIza" + "b" * 35
    (talk := Conversation(here, "t")).append([Message("user", [Part.attachment("image/png", base64=blob)])])
    talk.export_json(path := tmp_path / "t.json")
    assert [each in path.read_text() for each in (KEY, "ter2", "ana", blob)] == [False, False, True, True]
    Conversation(here, "masked").import_json(path)
    assert json.loads(
        Chat(here, "masked").conversation.messages()[0].native["tool_calls"][0]["function"]["arguments"]
    )
    talk.export_json(path, include_credentials=True)
    assert KEY in path.read_text()


def test_an_import_adds_only_what_is_new_and_never_mixes_two_conversations(talk, there, tmp_path):
    talk.export_json(path := tmp_path / "t.json")
    copy = Conversation(there, "t")
    assert [copy.import_json(path), copy.import_json(path)] == [1, 0]
    talk.append([said("two")])
    talk.export_json(path)
    assert (copy.import_json(path), texts(copy)) == (1, ["one", "two"])
    (other := Conversation(there, "u")).append([said("other")])
    with pytest.raises(ConflictError):
        other.import_json(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_opentelemetry_messages_is_imported_whole(here, tmp_path, encoding):
    given = {"role": "assistant", "parts": [{"type": "text", "content": "é"}], "finish_reason": "stop"}
    (path := tmp_path / "t.json").write_text(json.dumps([given], ensure_ascii=False), encoding)
    (talk := Conversation(here, "t")).import_json(path)
    assert [(each.text, each.native) for each in talk.messages()] == [("é", given)]


@pytest.mark.parametrize(
    "text", ["", "{}", "[7]", '[{"role": "user"}]', "[" * 5000, '{"statefuse_conversation": 2}']
)
def test_a_file_that_is_no_conversation_is_refused(here, tmp_path, text):
    (path := tmp_path / "t.json").write_text(text)
    with pytest.raises(FormatError):
        Conversation(here, "t").import_json(path)
    assert list(here.ops()) == []


def test_the_first_format_of_events_and_of_files_still_reads(here, tmp_path):
    (store := tmp_path / "log.jsonl").write_bytes((STORED / "log.jsonl").read_bytes())
    Conversation(here, "t").import_json(STORED / "export.json")
    with Memory.open(store) as stored:
        for memory in stored, here:
            assert Chat(memory, "t").read() == [{"role": "user", "content": "Which gate?", "name": "ana"}]


def test_an_agent_corrects_itself_and_disputes_others(here):
    recall, remember = MemoryTools(here, caller="planner")
    assert remember.call(subject="flight", predicate="gate", value="A1") == "Remembered."
    assert remember.run('{"Subject": ["flight"], "predicate": "gate", "value": "B7"}') == "Remembered."
    assert here.get("memories", "flight", "gate").value == "B7"
    other = MemoryTools(here, caller="support")
    assert "DISPUTED" in other.remember("flight", "gate", "C2")
    assert all(each in recall.call(query="gate") for each in ("DISPUTED", "B7", "C2"))
    other.forget()
    assert here.get("memories", "flight", "gate").value == "B7"


def test_an_agent_hears_of_a_rival_under_another_spelling(here):
    here.add_claim("memories", "Acme Corp", "plan", "Pro")
    tools = MemoryTools(here)
    assert tools.remember("Acme Corporation", "plan", "Team").endswith('contradict "Acme Corp" "plan" "Pro".')
    assert "DISPUTED" in tools.remember("acme_corp", "Plan", "Free")
    assert here.get("memories", "Acme Corp", "plan").values == ["Pro", "Free"]


def test_a_models_mistake_is_answered_in_words(here):
    recall, remember = MemoryTools(here)
    assert remember.call(subject="flight").startswith("Error: ")
    assert remember.run("nonsense").startswith("Error: ")
    assert "limit" in recall.call(query="gate", limit=3)
    assert list(here.ops()) == []


def test_the_tools_are_held_to_a_policy(here):
    here.add_claim("memories", "door", "code", "4711", labels=["secret"])
    tools = MemoryTools(here, policy=POLICY, caller="bot")
    assert "4711" not in tools.recall("door code") + tools.remember("door", "code", "1")
    assert "4711" in MemoryTools(here).recall("door code")
