def test_a_wrong_merge_is_decided_and_then_undone_with_nothing_lost(cli):
    kept = cli.id("add a.db crm acme plan pro")
    cli("add a.db crm apex plan basic")
    assert "That opened 1 conflict" in cli("alias a.db crm --subject apex --to acme --reason guess")
    assert [(each["name"], each["to"]) for each in cli.json("aliases a.db crm")] == [("apex", "acme")]
    assert "guess" in cli("aliases a.db crm") and "as apex/plan" in cli("get a.db crm acme plan")
    assert 'under the names "acme", "apex"' in cli(
        "erase a.db --namespace crm --subject apex --reason r --dry-run"
    )
    cli("resolve a.db", cli.json("conflicts a.db")[0]["conflict_id"], "--select", kept)
    assert "replaced nothing" not in cli("update a.db crm acme plan free")

    cli("unalias a.db crm --subject apex")
    assert [cli.json(f"get a.db crm {name} plan")["values"] for name in ("acme", "apex")] == [
        ["free"],
        ["basic"],
    ]
    assert '"apex" is not "acme"' in " ".join(cli("history a.db crm apex plan").split())
    assert "no aliases" in cli("aliases a.db crm")


def test_a_dispute_shows_each_side_with_its_key(cli):
    ids = cli.id("add a.db p ana home Porto"), cli.id("add a.db p ana city Ghent")
    assert "That opened 1 conflict" in cli("dispute a.db", *ids)
    assert 'ana/home = "Porto"' in cli("conflicts a.db")
    assert 'together with p/ana/city = "Ghent"' in cli("get a.db p ana home")
    assert "dispute" in cli("log a.db")


def test_declare_sets_a_namespaces_rule_and_warns_of_word_set(cli):
    cli("add a.db crm acme terms net-30")
    cli("add a.db crm acme terms", "Net 30")
    assert "every other predicate in crm" in cli("declare a.db crm --compare auto")
    assert cli.json("conflicts a.db") == []
    for text in cli("declare --help"), cli("declare a.db crm terms --compare word_set"):
        assert "word_set ignores digits" in " ".join(text.split())


def test_slips_are_refused_in_one_line(cli):
    claim = cli.id("add a.db crm acme plan pro")
    assert "either a subject or a predicate" in cli.fails(2, "alias a.db crm --to acme")
    assert "has no alias" in cli.fails(2, "unalias a.db crm --subject acme")
    assert "two or more" in cli.fails(2, "dispute a.db", claim)
