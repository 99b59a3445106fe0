"""In a browser: every answer is that of `get`, every list pages, and all text can be read."""

import re
from datetime import datetime, timezone

from playwright.sync_api import expect

from examples.console_demo import add_customers
from statefuse import Memory, ValidityInterval
from statefuse.server import issue_token
from tests.console.kit import API, click, show, told
from tests.review.votes import Voting
from tests.server.kit import problem

MARCH = "2020-03-01T12:00Z"


def row(page, text):
    return page.locator("tbody tr", has_text=text).first


def test_answers_are_those_of_get_at_the_time_and_context_that_the_address_keeps(page, visit):
    memory = Memory()
    memory.add_claim("n", "a", "discount", "20%", validity=ValidityInterval(valid_until=MARCH))
    memory.add_claim("n", "a", "plan", "basic", validity=ValidityInterval(valid_until=MARCH))
    memory.add_claim("n", "a", "plan", "pro", validity=ValidityInterval(valid_from=MARCH))
    for region in "eu", "us":
        memory.add_claim("n", "a", "tax", f"tax-{region}", context={"region": region})
    visit(memory, "timeline")
    expect(row(page, "discount").locator(".answered")).to_have_text("unknown")
    expect(row(page, "plan").locator(".answered")).to_have_text('agreed"pro"from Mar 1, 2020, 7:00 AM EST')
    expect(row(page, "tax")).to_contain_text('"tax-eu"in {"region": "eu"}')
    page.get_by_label("Valid at").fill("2020-03-01T06:59")
    page.get_by_label("Context").fill('{"region": "us"}')
    click(page, "Read")
    expect(row(page, "tax").locator(".answered")).to_have_text('agreed"tax-us"in {"region": "us"}')
    row(page, "plan").get_by_role("link").click()
    expect(page.locator(".fact.stands")).to_contain_text("basic")
    page.reload()
    expect(page.locator(".validity")).to_contain_text(
        'Answers for Mar 1, 2020, 6:59 AM EST, in {"region": "us"}'
    )
    expect(page.locator(".fact.stands")).to_contain_text("basic")
    show(page, "key?namespace=n&subject=a&predicate=discount")
    expect(page.locator(".answer")).to_contain_text(re.compile("unknown.*20%.*not at this time"))
    show(page, "diff?before=0")
    expect(row(page, "plan").locator(".answered").last).to_contain_text('agreed"pro"from Mar 1, 2020')
    expect(row(page, "discount")).to_contain_text("until Mar 1, 2020")


def test_a_key_that_is_opened_from_the_past_stays_there_and_says_so(page, visit):
    (memory := Memory()).add_claim("n", "a", "city", "Porto")
    memory.update_claim("n", "a", "city", "Ghent")
    visit(memory, "timeline?as_of=1")
    click(page, "n / a / city")
    expect(page.locator(".notice")).to_contain_text("This is the past: memory as it was at position 1")
    expect(page.locator(".history li")).to_contain_text(["Porto"])
    assert "Ghent" not in page.locator("main").inner_text() and page.get_by_text("Correct").count() == 0
    click(page, "Back to now")
    expect(page.locator(".fact")).to_contain_text("Ghent")


def test_long_values_evidence_and_spaces_can_be_read_whole_and_told_apart(page, visit):
    memory, start = Memory(), "word " * 29
    url, quote = f"https://example.com/{'path/' * 60}end", "said " * 500 + "finally"
    memory.add_claim("n", "a", "p", f"{start}first")
    memory.tag("then")
    memory.update_claim("n", "a", "p", f"{start}other", evidence_ids=[memory.add_evidence(url, quote)])
    for value in "a b", "a  b", "x" * 3_000 + "tail":
        memory.add_claim("n", "b", "p", value)
    visit(memory, "diff")
    assert row(page, "n / a / p").inner_text().count(start) == 2
    expect(row(page, "n / a / p").locator("mark")).to_have_text(['first"', 'other"'])
    row(page, "n / a / p").get_by_role("link").click()
    expect(page.locator(".pointer")).to_contain_text(url)
    click(page, "Read it whole")
    expect(page.locator("dd", has_text="finally")).to_have_text(quote)
    show(page, "inbox")
    expect(values := page.locator(".side .value code")).to_have_count(3)
    assert values.all_inner_texts()[:2] == ['"a b"', '"a  b"'] and values.locator(".spaces").count() == 1
    click(page, "Read it whole")
    expect(page.locator("dd", has_text="tail")).to_have_text(f'"{"x" * 3_000}tail"')


def test_a_compaction_takes_only_its_own_keys_from_the_past(page, visit):
    memory = Memory()
    for subject in "ab":
        memory.add_claim("n", subject, "p", "old")
    memory.update_claim("n", "a", "p", "new")
    memory.compact()
    visit(memory, "timeline?as_of=2")
    expect(page.locator(".answered")).to_have_text(["compacted", 'agreed"old"'])


def test_a_time_typed_into_diff_is_local_and_now_is_the_present(page, visit):
    now = [datetime(2026, 1, 5, 12, tzinfo=timezone.utc)]
    memory = Memory(clock=lambda: now[0])
    for hour in 12, 16, 20:  # In New York, 7:00, 11:00 and 15:00.
        now[0] = now[0].replace(hour=hour)
        memory.update_claim("n", "a", "p", hour)
    visit(memory, "diff")
    page.get_by_label("From").fill("2026-01-05 13:00")
    page.get_by_label("To", exact=True).fill("now")
    click(page, "Compare")
    expect(page.locator(".range")).to_contain_text("From position 2 to 3")
    assert "before=2026-01-05T18%3A00" in page.url
    expect(page.get_by_label("From")).to_have_value("2026-01-05T13:00")


def test_every_long_list_leads_to_its_end(page, visit):
    memory = Memory()
    with memory.batch():
        for number in range(400):
            memory.add_claim("n", f"s{number:03}", "p", 1)
    with memory.batch():
        last = []
        for number in range(600):
            last = [memory.update_claim("m", "a", "often", f"v{number}", replaces=last)]
        for number in range(70):
            memory.add_claim("m", "wide", f"p{number:02}", 1)
        for number in range(61):
            memory.add_claim("m", "a", "sides", f"side-{number}")
        for number in range(200):
            memory.add_derivation(f"rule-{number}", [memory.add_claim("d", "in", f"p{number}", 1)], last)
    visit(memory, "overview")
    for view, last_page, end in [
        ("key?namespace=m&subject=a&predicate=often&older=700", "751–800 of 800", '"v0"'),
        ("subject?namespace=m&subject=wide", "51–70 of 70", "p69"),
        ("diff?before=0&after=400&part=answers&offset=300", "351–400 of 400", "s399"),
        ("browse?namespace=n&offset=300", "351–400 of 400", "s399"),
        ("timeline?as_of=400&part=answers&offset=300", "351–400 of 400", "s399"),
        ("inbox", "51–61 of 61", "side-60"),
    ]:
        show(page, view)
        page.locator(f"main > .{view.partition('?')[0]}").locator("button:text-is('Next')").first.click()
        expect(page.locator(".pager").first).to_contain_text(last_page)
        expect(page.locator("main")).to_contain_text(end)
    show(page, f"graph?claim_id={last[0]}")
    page.locator("button:text-is('Show more')").click()
    expect(page.locator(".node.derivation")).to_have_count(200)


def test_a_history_names_each_claims_source_and_marks_the_rejected(page, visit, memory):
    memory.pick(memory.get("n", "a", "p").claims[0].claim_id)
    visit(memory, "key?namespace=n&subject=a&predicate=p")
    expect(page.locator(".history li:has(.said)")).to_have_text(
        [
            re.compile(f'"{value}"{standing}seen ?{name}')
            for value, standing, name in [
                ("green", "rejected", "z"),
                ("red", "stands", "y"),
                ("red", "stands", "x"),
            ]
        ]
    )


def test_a_subject_is_found_by_browsing_or_search_and_its_values_are_corrected_and_retracted(page, visit):
    add_customers(memory := Memory())
    visit(memory, "browse")
    click(page, "crm")
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["Acme Corp", "6", "1 to review"])
    click(page, "Acme Corp")
    expect(page.locator(".aliases")).to_have_text("Also calledACME")
    expect(page.locator(".fact", has_text="EUR")).to_contain_text(re.compile("billing.*as ACME / currency"))
    page.locator(".fact", has_text="enterprise").get_by_text("Correct").click()
    page.get_by_label("New value").fill("pro")
    page.get_by_label("Reason").fill("per the contract")
    page.keyboard.press("Enter")
    expect(page.locator(".history li").first).to_contain_text("per the contract")
    assert [memory.get("crm", "ACME", "plan", valid_at=f"2026-{m}-02").value for m in ("02", "03")] == [
        "basic",
        "pro",
    ]
    page.locator(".fact", has_text="140").get_by_text("Retract").click()
    page.get_by_role("dialog").get_by_role("button", name="Retract").click()
    told(page, "Retracted Acme Corp / seats")
    assert memory.get("crm", "Acme Corp", "seats").value == 120
    page.get_by_label("Search memory").fill("ghent")
    page.keyboard.press("Enter")
    expect(page.locator(".search tbody tr")).to_contain_text(["crm / Acme Corporation / city"])
    show(page, "browse?search=seats")
    click(page, "Search keys and values instead")
    expect(page.locator(".search tbody tr")).to_contain_text(["crm / Acme Corp / seats"])


def test_a_source_shows_what_rests_on_it_and_only_what_was_previewed_is_retracted(page, visit):
    memory = Voting()
    total = memory.add_claim("n", "all", "total", 7)
    memory.add_derivation("sum", [memory.vote("a", x=1, z=2)["z"]], [total])
    visit(memory, "sources")
    click(page, "z")
    expect(row(page, "total")).to_contain_text("derived")
    click(page, "Retract this source…")
    expect(page.locator("dialog tbody tr")).to_have_count(1)
    memory.vote("b", z=3)
    click(page, "Retract 1 claim")
    expect(page.get_by_role("alert")).to_contain_text("nothing was retracted")
    click(page, "Retract 2 claims")
    expect(row(page, "total")).to_contain_text("unsupported")
    assert [memory.get("n", subject, "p").values for subject in "ab"] == [[1], []]


def test_diff_compares_branches(page, visit):
    (memory := Memory()).add_claim("n", "a", "city", "Porto")
    memory.branch("trial").update_claim("n", "a", "city", "Ghent")
    memory.add_claim("n", "b", "city", "Oslo")
    hub = visit(memory, "diff")
    page.get_by_label("To branch").select_option("trial")
    expect(page.locator(".diff")).to_contain_text("What merging trial into main would change")
    expect(page.locator(".answered")).to_have_text(
        ['agreed"Porto"', 'agreed"Ghent"', 'agreed"Oslo"', "unknown"]
    )
    assert problem(hub.get(API + "diff", after_branch="typo"))[0] == 404 and len(memory.branches()) == 1


def test_a_value_that_has_changed_is_not_corrected_and_anothers_side_needs_the_right_to_resolve(
    serve, memory
):
    hub, (claim, *_) = serve(memory), memory.get("n", "a", "p").claims
    writer = issue_token(memory, "writer", rights=["read", "write"]).token
    assert problem(hub.post(API + "edit", writer, claim_ids=[claim.claim_id]))[0] == 403
    memory.retract_claim(claim.claim_id)
    assert problem(hub.post(API + "edit", claim_ids=[claim.claim_id], typed="blue")) == (409, "changed")
    assert memory.get("n", "a", "p").values == ["red", "green"]
