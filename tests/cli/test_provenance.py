import networkx


def test_why_and_impact(cli, dispute):
    _, aisle, _ = dispute
    assert "  cites evidence" in cli("why a.db", aisle[-12:]) and "(disputed)" in cli("why a.db", aisle)
    assert "(stands)" in cli("why a.db --as-of 3", aisle)
    assert len(networkx.parse_graphml(cli("why a.db --format graphml", aisle))) == 3
    assert cli("impact a.db --source chat --format mermaid").startswith("flowchart LR\n")
    assert cli.json("impact a.db", aisle)["roots"] == [aisle]
    assert "needs --source" in cli.fails(2, "impact a.db --retract", aisle)
    assert cli("impact a.db --source chat --retract --dry-run") == "Would retract 1 claim.\n"
    assert cli.json("impact a.db --source chat --retract --reason stale")["retracted"] == [aisle]
    assert cli.json("get a.db trip t1 seat")["values"] == ["window"]
