import json
from pathlib import Path

KEY = "sk-" + "A1b2" * 8


def test_a_conversation_is_imported_shown_exported_masked_and_erased(cli):
    parts = [
        {"type": "text", "content": f"\x1b[2J {KEY}"},
        {"type": "tool_call", "name": "gate", "arguments": {}},
    ]
    Path("in.json").write_text(json.dumps([{"role": "assistant", "parts": parts}]))
    cli("init a.db")
    assert cli("conversation a.db t --import in.json") == "Imported 1 message.\n"
    shown = cli("conversation a.db t")
    assert "calls gate with {}" in shown and "\x1b" not in shown
    assert cli.json("conversation a.db t")[0]["role"] == "assistant"
    assert cli.json("conversation a.db t --export out.json") == {"messages": 1}
    assert KEY not in Path("out.json").read_text()
    assert "absent.json" in cli.fails(1, "conversation a.db t --import absent.json")
    cli("erase a.db --namespace runs --agent conversation --thread t --reason asked")
    assert "no conversation" in cli.fails(2, "conversation a.db t")
