import pytest

from statefuse import ValidationError
from statefuse.policy import Policy
from tests.policy.kit import POLICY, RULES

RULE = "rules:\n  - labels: [pii]\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (RULE + "    action: hide\n", 3, "deny, redact"),
        (RULE + "    action: deny\n    caller: bot\n", 4, "not 'caller'"),
        (RULE + "    action: deny\n    action: redact\n", 4, "twice"),
        (RULE + "    action: deny\n    callers: ['*']\n", 4, "wildcard"),
        (RULE + "    action: deny\n    callers: a, b\n", 4, "brackets"),
        (RULE + "    action: deny\n    callers: []\n", 4, "one or more"),
        (RULE + "\taction: deny\n", 3, "cannot start"),
        (RULE, 2, "action is missing"),
        ("mode: enforced\nrules: []", 1, "log_only"),
        ("rules: []\nversion: 2", 2, "upgrade"),
        ("rules: []\n---\nrules: []", 2, "document"),
        ("rules: \x00", 1, "control"),
        ("# nothing", 1, "empty"),
    ],
)
def test_a_malformed_policy_is_refused_with_its_line(tmp_path, text, line, cause):
    (path := tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(ValidationError, match=f"policy.yaml, line {line}: .*{cause}"):
        Policy.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "policy.yaml").write_text(RULES, encoding, newline="\r\n")
    assert Policy.load(path)._snapshot() == POLICY._snapshot()


@pytest.mark.parametrize(("encoding", "line"), [("cp1250", 2), ("utf-16", 1)])
def test_a_policy_that_is_not_utf_8_is_refused_and_not_misread(tmp_path, encoding, line):
    (path := tmp_path / "policy.yaml").write_text("rules:\n- {caller: Dvořák, action: deny}\n", encoding)
    with pytest.raises(ValidationError, match=f"policy.yaml, line {line}: is not UTF-8"):
        Policy.load(path)


def test_words_that_yaml_would_convert_stay_names():
    assert Policy("rules: [{labels: [no, 1.0], action: deny}]")._snapshot()["rules"][0]["labels"] == [
        "no",
        "1.0",
    ]
