"""In a browser: a decision applies only to what was on the screen, and nothing outlasts its token."""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from examples.console_demo import add_customers
from statefuse import Memory, ValidityInterval
from statefuse.server import issue_token, revoke_token
from tests.console.kit import click, press, show, statuses, told
from tests.review.votes import Voting
from tests.server.kit import ALL


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_a_revoked_token_leaves_nothing_for_the_next(page, visit, memory):
    memory.vote("s", namespace="small", x=1, y=2)
    first = issue_token(memory, "first", rights=ALL)
    visit(memory, "inbox?order=key&namespace=n", first.token)
    press(page, "a", "1")
    press(page, "b", "e")
    expect(page.get_by_role("dialog")).to_be_visible()
    revoke_token(memory, first.token_id)
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert page.locator("dialog").count() == page.evaluate("sessionStorage.length") == 0
    sign_in(page, issue_token(memory, "second", rights=["read"], namespaces=["small"]).token)
    expect(page.locator(".identity")).to_have_text("second")
    expect(page.locator("#bar nav a")).to_have_text(["Overview", "Inbox1", "Browse", "Sources", "Runs"])
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_label("Namespace").locator("option")).to_have_text(["All namespaces", "small"])
    expect(page.locator(".actions")).to_have_text("This token may read, and not resolve.")
    expect(page.locator("#toast")).to_be_hidden()
    click(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0 and page.url.endswith("#/overview")


def test_a_token_that_may_not_read_is_asked_for_again_and_curly_quotes_are_dropped(page, serve, memory):
    page.goto(serve(memory).url)
    sign_in(page, issue_token(memory, "blind", rights=["write"]).token)
    expect(page.get_by_role("alert")).to_contain_text("read")
    sign_in(page, "sf_ab…")
    expect(page.get_by_role("alert")).to_contain_text("characters that no token has")
    sign_in(page, f"“{issue_token(memory, 'quoted', rights=['read']).token}” ")
    expect(page.locator(".identity")).to_have_text("quoted")


def test_undo_outlasts_a_failure_and_a_restart_and_takes_back_what_it_names(page, visit, memory, tmp_path):
    memory.backup(path := tmp_path / "a.db")
    with Memory.open(path, replica_id="lead") as stored:
        hub = visit(stored, "inbox?order=key&resolver=majority", own_port=True)
        press(page, "a", "1")
        press(page, "b", "a")
        page.get_by_label("Least confidence").fill("0")
        click(page, "Accept 4 suggestions")
        told(page, "Resolved 4 conflicts")
        hub.stop()
        page.keyboard.press("u")
        told(page, "Not undone. The server did not answer")
        expect(page.locator("#toast").get_by_role("button", name="Undo")).to_be_visible()
    with Memory.open(path, replica_id="lead") as stored:
        hub = visit(stored, own_port=True)
        click(page, "Undo…")
        expect(page.get_by_role("dialog")).to_contain_text("Accepted 4 suggestions in bulk")
        click(page, "Undo")
        told(page, "Undone: 4 decisions")
        assert statuses(stored) == {"a": "resolved"} | dict.fromkeys("bcde", "open")
        page.keyboard.press("u")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile('Chosen by lead.*n / a / p = "red"'))
        hub.stop()


def test_a_colleagues_new_value_is_shown_on_the_same_key(page, visit, memory):
    visit(memory, "inbox?order=key")
    press(page, "a", "j")
    press(page, "b")
    memory.resolve(memory.get("n", "b", "p").conflicts[0], value="blue", actor_id="colleague")
    expect(page.get_by_role("alert")).to_contain_text("Given a new value by colleague")
    click(page, "Show it as it is now")
    press(page, "b")
    expect(page.locator(".side", has_text="blue")).to_contain_text("kept")


class TestWithTheClockStopped:
    @pytest.fixture
    def tab(self, browser):
        with browser.new_context() as context:  # Its clock cannot be given back.
            yield context.new_page()

    def test_a_second_choice_within_350_ms_decides_nothing(self, page, visit, memory):
        page.clock.install(time=(start := datetime(2030, 1, 1)))
        visit(memory, "inbox?order=key")
        press(page, "a")
        page.clock.pause_at(start + timedelta(days=1))
        page.keyboard.press("1")
        expect(page.locator(".case h2")).to_contain_text("/ b /")
        page.clock.run_for(350)
        expect(page.get_by_role("button", name="Choose").first).to_be_disabled()
        page.keyboard.press("1")
        page.clock.resume()
        press(page, "b", "2")
        told(page, 'Chose "green" for b')
        assert [memory.get("n", subject, "p").values for subject in "abc"] == [
            ["red"],
            ["green"],
            ["red", "green"],
        ]


def test_typing_12_chooses_side_12_also_straight_after_a_click_on_a_link(page, visit):
    (memory := Voting()).vote("a", **{f"s{number}": number for number in range(1, 14)})
    visit(memory, "overview")
    page.get_by_role("link", name="Inbox").click()
    press(page, "a", "1", "2")
    expect(page.get_by_role("alert")).to_contain_text("Side 12: Enter chooses 12")
    page.keyboard.press("Enter")
    told(page, "Chose 12")
    assert memory.get("n", "a", "p").values == [12]


def test_enter_leaves_a_decided_conflict_as_it_is(page, visit, memory):
    memory.resolve(memory.conflicts()[0], outcome="preserve")
    visit(memory, "inbox?status=resolved&resolver=majority")
    expect(page.locator(".side meter")).to_have_count(3)  # The advice has come.
    press(page, "a", "Enter")
    click(page, "Reopen")
    told(page, "Reopened")
    assert [op.record.outcome for op in memory.ops() if op.kind == "resolution"] == ["preserve", "reopen"]


def test_a_new_value_is_never_blank_and_outlasts_a_refusal_a_rival_and_a_lost_reply(page, visit):
    (memory := Voting()).declare_predicate("n", "p", compare="time")
    memory.vote("a", x="15:10", y="15:20")
    visit(memory)
    press(page, "a", "e", " ", "Enter")
    box, alert = page.get_by_role("textbox", name="New value"), page.get_by_role("alert")
    expect(alert).to_contain_text("is blank")
    box.fill("0.6")
    click(page, "Resolve")
    expect(alert).to_contain_text("the rule for p cannot read '0.6'")
    expect(box).to_have_value("0.6")
    box.fill("15:45")
    memory.vote("a", z="15:30")
    expect(alert).to_contain_text("15:30")
    click(page, "Show it as it is now")
    expect(box).to_have_value("15:45")
    page.route("**/api/decide", lambda route: (route.fetch(), route.abort()), times=1)
    click(page, "Resolve")
    told(page, "Set 15:45 for a / p")
    expect(page.locator(".case")).to_contain_text("All clear")
    assert memory.get("n", "a", "p").values == ["15:45"]
    assert sum(op.kind == "resolution" for op in memory.ops()) == 1


def test_in_a_narrow_window_with_29_sides_the_actions_are_in_view_and_nothing_covers_accept(page, visit):
    memory = Voting()
    for subject in "ab":
        memory.vote(subject, **{f"s{number}": number for number in range(29)}, again=0)
    page.set_viewport_size({"width": 390, "height": 800})
    visit(memory, "inbox?order=key&resolver=majority")
    press(page, "a", "d")
    press(page, "b")
    told(page, "Put off")
    is_on_top = """button => {
        const { x, y, width, height } = button.getBoundingClientRect();
        return button.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }"""
    for name in "Accept", "New value", "Keep all", "Put off":
        assert page.get_by_role("button", name=name, exact=True).evaluate(is_on_top), name


def test_a_dispute_wholly_in_the_past_is_left_out_until_it_is_asked_for(page, visit):
    memory = Memory()
    for value in 1, 2:
        memory.add_claim("n", "a", "p", value, validity=ValidityInterval(valid_until="2020-01-01T00:00Z"))
    visit(memory)
    expect(page.locator(".case")).to_contain_text("All clear")
    click(page, "Also show disputes wholly in the past")
    press(page, "a")
    for value in 1, 2:
        memory.add_claim("n", "b", "p", value, validity=ValidityInterval(valid_until="2999-01-01T00:00Z"))
        memory.add_claim("n", "c", "p", value)
    show(page, "overview")
    expect(page.locator(".count")).to_have_text("2")
    expect(page.locator(".figure")).to_contain_text(["2conflicts to review", "1more, wholly in the past"])
    expect(page.locator(".overview td:nth-child(2)")).to_have_text(["2", "0", "0", "0", "0", "2"])


def test_a_suspect_shows_its_sides_and_what_a_merge_would_dispute_and_each_verdict_is_undone(page, visit):
    add_customers(memory := Memory())
    visit(memory, "suspects")
    page.locator(".rows button", has_text="Acme Corporation").filter(has_text="same subject").click()
    expect(page.locator(".clashes")).to_contain_text("Merging would put 1 key in dispute")
    expect(page.locator(".clashes tbody")).to_contain_text(re.compile("Ghent.*Porto|Porto.*Ghent"))
    expect(page.locator(".side", has_text="support")).to_contain_text("head office in Ghent")
    click(page, "Merge the names y")
    told(page, "Merged")
    assert memory.get("crm", "Acme Corp", "city").status == "conflicted"
    click(page, "Undo u")
    told(page, "Undone.")
    assert memory.get("crm", "Acme Corp", "city").values == ["Porto"]

    row = page.locator(".rows button", has_text="Acme Corporation").filter(has_text="same subject")
    row.click()
    expect(page.locator(".ready .clashes")).to_contain_text("Ghent")
    page.keyboard.press("n")
    told(page, "Dismissed")
    expect(row).to_have_count(0)
    page.reload()
    click(page, "Undo…")
    click(page, "Undo")
    expect(row).to_have_count(1)


def test_a_doubted_value_shows_its_rival_and_a_dispute_across_keys_shows_each_key(page, visit):
    add_customers(memory := Memory())
    visit(memory, "key?namespace=crm&subject=Acme+Corp&predicate=payment_terms")
    expect(page.locator(".fact .doubt")).to_contain_text('crm / Acme Corp / paymentTerms = "Net 60"')
    page.locator(".fact .doubted").click()
    click(page, "Put them in dispute y")
    told(page, "Disputed")
    show(page, "key?namespace=crm&subject=Acme+Corp&predicate=payment_terms")
    expect(page.locator(".answer")).to_contain_text(re.compile("conflicted.*In dispute with.*paymentTerms"))
    click(page, "Open the conflict")
    expect(page.locator(".side", has_text="Net 30")).to_contain_text("crm / Acme Corp / payment_terms")
    expect(page.locator(".side", has_text="Net 60")).to_contain_text("crm / Acme Corp / paymentTerms")
    page.locator(".side", has_text="Net 60").get_by_role("button", name="Choose").click()
    told(page, "Chose")
    assert memory.get("crm", "Acme Corp", "payment_terms").values == []
