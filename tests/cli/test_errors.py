import os
from pathlib import Path

import pytest

from statefuse import Memory, ValidationError


@pytest.mark.parametrize(
    "command",
    [
        "status a.db",
        "get a.db n s p",
        "history a.db n s p",
        "update a.db n s p x",
        "retract a.db abcd",
        "declare a.db n p",
        "conflicts a.db",
        "resolve a.db abcd --outcome preserve",
        "sync a.db b.db",
        "export a.db out.csv",
        "verify a.db",
        "repair a.db --force",
        "quarantine a.db",
        "backup a.db b.db",
        "compact a.db",
        "erase a.db --namespace n --reason r",
    ],
)
def test_other_commands_do_not_create_a_store(cli, command):
    assert "run `statefuse init`" in cli.fails(1, command)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ad", "Did you mean 'add'? See `statefuse --help`"),
        ("get a.db n", "SUBJECT'. See `statefuse get --help`"),
        ("status a.db extra", "extra"),
        ("status a.txt", "must end in .db"),
        ("add a.db n s p x --label", "'--label' requires a value"),
        ("add a.db n s p x --kind rumour", "--kind"),
        ("add a.db n s p x --confidence nan", "--confidence: must be a number from 0 to 1"),
        ("add a.db n s p x --json-value", "value: is not JSON"),
        ("add a.db n s p NaN --json-value", "JSON cannot hold"),
        ("add a.db n s p x --context eu", "like region=eu"),
        ("add a.db n s p x --context a=1 --context a=2", "twice"),
        ("add a.db n s p x --valid-from soon", "--valid-from: 'soon' is not a time"),
        ("add a.db n s p x --replica=", "--replica: must not be empty"),
        ("add a.db n s p \udcff", "surrogate"),
        ("update a.db n s p x --replaces ffffffff", "--replaces: ffffffff matches 0 ops"),
        ("retract a.db n s p", "give a claim's id, or"),
        ("conflicts a.db --limit -1", "--limit: must be"),
        ("conflicts a.db abcd --namespace n", "leave out"),
        ("resolve a.db abcd", "--select CLAIM, --value VALUE or --outcome"),
        ("sync a.db b.db --max-ops 0", "--max-ops: must be"),
        ("quarantine a.db empty", "'list', 'retry', 'drop'"),
        ("quarantine a.db drop", "either the ids of ops or --all"),
        ("quarantine a.db drop abcd --all", "either the ids of ops or --all"),
        ("quarantine a.db drop abcd", "abcd matches 0 ops"),
        ("quarantine a.db retry abcd", "only drop takes ids"),
        ("backup a.db a.db", "never overwrites"),
        ("compact a.db --before soon", "--before: 'soon' is not a time"),
        ("erase a.db --namespace n", "--reason"),
        ("erase a.db --reason r", "give one of --namespace"),
        ("erase a.db --reason r --namespace n --source s", "give one of --namespace"),
        ("erase a.db --reason r --source s --subject s", "--namespace: must be given with a subject"),
        ("erase a.db --reason r --claim ffffffff", "--claim: ffffffff matches 0 ops"),
        ("schema Nothing", "record: must be one of"),
    ],
)
def test_wrong_usage_is_one_line_and_exit_2(cli, command, message):
    cli("init a.db")
    assert message in cli.fails(2, command)
    assert cli.json("status a.db")["ops"] == 0


@pytest.mark.parametrize("store", ["a.db", "a.jsonl", "new/folder/a.db"])
@pytest.mark.parametrize("mistake", ["--confidence 2", "--replica="])
def test_a_failed_add_leaves_no_new_store(cli, store, mistake):
    cli.fails(2, f"add {store} n s p x {mistake}")
    assert os.listdir() == []


def test_a_failed_add_keeps_a_new_store_that_another_writer_has_open(cli, monkeypatch):
    others = []

    def fail_late(*_, **__):
        others.append(Memory.open("a.db"))
        raise ValidationError("value", "is wrong")

    with monkeypatch.context() as patch:
        patch.setattr(Memory, "add_claim", fail_late)
        cli.fails(2, "add a.db n s p x")
    with others[0] as other:
        other.add_claim("n", "s", "p", "kept")
    assert cli.json("get a.db n s p")["values"] == ["kept"]


@pytest.mark.parametrize("store", ["a.db", "a.jsonl"])
def test_a_file_that_is_not_a_store_is_left_alone(cli, store):
    Path(store).write_text(text := "my notes\n" * 100)
    assert "not a statefuse store" in cli.fails(1, f"add {store} n s p x")
    assert Path(store).read_text() == text


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_an_interrupt_is_one_line_and_leaves_no_new_store(cli, monkeypatch):
    monkeypatch.setattr(Memory, "add_claim", raising(KeyboardInterrupt()))
    assert "interrupted" in cli.fails(130, "add a.db n s p x")
    assert os.listdir() == []


def test_a_bug_is_one_line_unless_the_traceback_is_asked_for(cli, monkeypatch):
    monkeypatch.setattr(Memory, "add_claim", raising(RuntimeError("two\nlines")))
    assert "STATEFUSE_TRACEBACK=1" in cli.fails(1, "add a.db n s p x")
    monkeypatch.setenv("STATEFUSE_TRACEBACK", "1")
    with pytest.raises(RuntimeError):
        cli("add a.db n s p x")
