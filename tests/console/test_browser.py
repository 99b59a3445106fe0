import re
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

from playwright.sync_api import expect
from pycrdt import Text

from examples.console_demo import fill
from statefuse import Memory
from statefuse.review import apply_suggestions, double_booking, suggest
from statefuse.server import issue_token
from tests.console.kit import press, told
from tests.review.votes import Voting
from tests.server.kit import ALL, eventually


def test_conflicts_are_decided_and_undone_by_keyboard_under_the_tokens_name(page, visit, memory):
    visit(memory, "inbox?order=key", issue_token(memory, "lead", rights=ALL).token)
    press(page, "a", "r", "w", "h", "y", "Enter", "2")
    told(page, 'Chose "green" for a / p.')
    expect(page.locator(".advice")).to_contain_text("z was right in 1 of 1")  # It has learnt from that.
    press(page, "b", "Enter")
    press(page, "c", "p")
    told(page, "Kept all sides of c / p.")
    press(page, "d", "d")
    told(page, "Put off d / p.")
    press(page, "e", "e", *"blue", "Enter")
    press(page, "d")
    expect(page.locator(".count")).to_have_text("1")
    assert [memory.get("n", s, "p").values for s in "abce"] == [
        ["green"],
        ["red"],
        ["red", "green"],
        ["blue"],
    ]
    (first,) = memory.get("n", "a", "p").conflicts[0].resolutions
    assert (first.actor_id, first.replica_id, first.reason, first.metadata) == ("lead", "lead", "why", {})
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_contain_text("Undone.")
    press(page, "e")
    assert [(c.status, c.values) for c in memory.conflicts()] == [
        (s, ["red", "green"]) for s in ("deferred", "open")
    ]


def test_a_conflict_that_changes_on_screen_is_not_decided_unseen(page, visit, memory):
    visit(memory, "inbox?order=key")
    press(page, "a")
    memory.vote("a", w="blue")
    memory.vote("f", x=1, y=2)
    expect(page.locator(".case")).to_contain_text("This conflict has changed")
    expect(page.locator(".rows li")).to_have_count(6)
    page.keyboard.press("1")
    page.get_by_text("Show it as it is now").click()
    expect(page.locator(".side")).to_have_count(3)
    assert len(memory.conflicts()) == 6


def test_filters_pages_bulk_acceptance_and_its_undo(page, visit):
    fill(memory := Memory(replica_id="hub"))
    waiting = len(memory.conflicts())
    visit(memory)
    expect(page.locator(".side.suggested")).to_have_count(1)
    expect(page.locator(".advice")).to_contain_text("of 12 reviewed conflicts")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text(f"51–{waiting} of {waiting}")
    page.get_by_label("Status").select_option("resolved")
    expect(page.locator(".rows li")).to_have_count(12)
    page.get_by_label("Source's full name").fill("nobody")
    expect(page.locator(".case")).to_contain_text("Nothing matches")
    page.get_by_label("Source's full name").fill("carrier-api")
    page.get_by_label("Search keys").fill(" ".join(memory.conflicts(status="resolved")[0].key[1:]))
    expect(page.locator(".rows li")).to_have_count(1)
    page.get_by_text("Accept in bulk").click()
    page.get_by_label("Least confidence").fill("70")
    button = page.get_by_role("button", name=re.compile(r"Accept \d+ suggestions"))
    count = int(button.inner_text().split()[1])
    button.click()
    expect(page.locator("#toast")).to_contain_text(f"Resolved {count} conflicts")
    assert len(memory.conflicts()) == waiting - count < waiting
    page.locator("#toast").get_by_text("Undo").click()
    eventually(lambda: len(memory.conflicts()) == waiting)


def test_the_overview_sources_history_and_graph(page, visit, memory, serve):
    memory.sync(serve().url, token="the-root-token")
    memory.pick(memory.get("n", "a", "p").claims[2].claim_id, reason="seen")
    visit(memory, "overview")
    expect(page.locator(".figure").first).to_have_text("4conflicts to review")
    expect(page.locator(".overview")).to_contain_text("http://127.0.0.1")
    page.get_by_role("link", name="Sources").click()
    expect(page.get_by_role("row", name="z site")).to_contain_text("1 of 1")
    page.goto(page.url.replace("sources", "key?namespace=n&subject=a&predicate=p"))
    expect(page.locator(".history li").first).to_contain_text("reason: seen")
    page.locator(".history").get_by_text("Why?").first.click()
    expect(page.locator(".node")).to_have_text(
        [re.compile(each) for each in ("green", "evidence", "select", "z ")]
    )
    page.get_by_text("What rests on it").click()
    expect(page.locator(".role")).to_have_text(["kept by"])


def test_the_slider_rewinds_answers_and_conflicts_and_leads_to_a_diff(page, visit):
    memory = Memory(replica_id="hub")
    memory.add_claim("n", "office", "city", "Porto")
    memory.tag("before-run")
    memory.add_claim("n", "office", "city", "Atlantis")
    with memory.document("n", "plan") as doc:
        doc["text"] = Text("Sail west.")
    visit(memory, "timeline")
    expect(page.locator(".caption")).to_contain_text("1 conflict to review")
    page.get_by_label("Position in the log").fill("0")
    expect(page.locator(".timeline")).to_contain_text("The log was empty")
    page.get_by_text("before-run").click()
    expect(page.get_by_role("row", name="agreed")).to_contain_text("Porto")
    expect(page.locator(".timeline")).not_to_contain_text("Atlantis")
    page.get_by_text("What changed since").click()
    expect(page.locator(".diff")).to_contain_text("Conflicts opened (1)")
    expect(page.locator(".plus")).to_contain_text("Sail west.")


def test_stored_text_stays_text_in_every_view(page, visit):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    memory = Voting(replica_id=markup, conflict_detectors=[double_booking(markup, markup)])
    for subject in markup, "other":
        ids = memory.vote(subject, markup, markup, **{markup: markup + "\u202e", "__proto__": 2**63 - 1})
    memory.pick(ids[markup], reason=markup)
    memory.tag(markup, at=0)
    hub = visit(memory)
    expect(page.locator(".side").last).to_contain_text("9223372036854775807")
    expect(page.locator(".rows li")).to_have_count(2)
    page.keyboard.press("j")
    expect(page.locator(".case .note")).to_contain_text("have the same <img")
    for view in (
        "overview",
        "sources",
        "timeline",
        "diff",
        f"graph?claim_id={ids[markup]}",
        "inbox?status=resolved",
        "browse",
        "search?search=img",
        f"subject?{urlencode({'namespace': markup, 'subject': markup})}",
        f"source?{urlencode({'source_type': 'site', 'actor_id': markup})}",
        f"op?op_id={ids[markup]}",
    ):
        page.goto(f"{hub.url}/console/#/{view}")
        expect(page.locator(f"main > .{view.partition('?')[0]}")).to_contain_text(markup)
        assert (page.locator("main img, main script").count(), page.title()) == (0, "statefuse")
        assert "\u202e" not in page.locator("main").inner_text()


def test_another_site_can_neither_act_nor_frame_it(page, visit, memory):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    hub = visit(memory)
    body = hub.get("/console/api/case", conflict_id=memory.conflicts()[0].conflict_id).json()
    verdict = {"conflict_id": body["conflict_id"], "version": body["version"], "outcome": "preserve"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        attempt = """async ([url, body]) => {
            await fetch(`${url}/console/api/decide`, {
                method: "POST", body: JSON.stringify(body), mode: "no-cors", credentials: "include" });
            const frame = document.body.appendChild(document.createElement("iframe"));
            await new Promise((loaded) => Object.assign(frame, { onload: loaded, src: `${url}/console/` }));
        }"""
        other.evaluate(attempt, [hub.url, verdict])
        site.shutdown()
    assert other.frames[1].locator("#bar").count() == 0 and len(memory.conflicts()) == 5
    other.close()
    assert hub.post("/console/api/decide", **verdict).status_code == 200


def test_a_wrong_token_is_asked_for_again_and_a_reader_gets_no_buttons(page, visit, memory):
    page.goto(f"{visit(memory, 'overview').url}/console/#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("wrong, revoked")
    page.get_by_label("Token").fill(issue_token(memory, "guest", rights=["read"]).token)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".case")).to_contain_text("may read, and not resolve")
    assert page.get_by_text("Choose").count() == 0


def test_the_ui_command_serves_a_store_and_keeps_its_token_out_of_the_address(page, spawn, memory, tmp_path):
    memory.backup(path := tmp_path / "a.db")
    process = spawn("-m", "statefuse", "ui", str(path), "--no-browser", "--replica", "lead")
    page.goto(process.stdout.readline().split()[-1])
    page.get_by_text("conflicts to review").click()
    page.get_by_role("button", name="Choose").first.click()
    expect(page.locator(".count")).to_have_text("4")
    assert "sf_" not in page.url
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    expect(page.locator(".live")).to_have_text("Offline")
    with Memory.open(path) as stored:
        assert stored.log(limit=1)[0].op.record.actor_id == "lead"


def test_the_banner_grows_with_its_text_and_accepts_the_suggestion(page, visit):
    memory, long = Voting(), "word " * 3000
    memory.vote("a", x=long, y=long, z="short")
    page.set_viewport_size({"width": 800, "height": 500})
    visit(memory)
    expect(banner := page.locator(".advice")).to_contain_text(
        re.compile(r'^Suggested: "[word ]{116}\.{3}, \d+%')
    )
    assert banner.evaluate("box => box.clientHeight > 58 && box.scrollHeight === box.clientHeight")
    banner.get_by_role("button", name="Accept").click()
    eventually(lambda: memory.get("n", "a", "p").values == [long])


def test_a_detectors_conflict_is_fixed_by_retracting_and_not_by_choosing(page, visit):
    memory = Voting(conflict_detectors=[double_booking("n", "p")])
    for subject in "ab":
        memory.vote(subject, x="Attic")
    visit(memory, token=issue_token(memory, "lead", rights=ALL).token)
    expect(page.locator(".advice")).to_contain_text("only records a decision, and changes no answer")
    press(page, "a", "1", "e", "r", *"moved", "Enter")
    assert page.get_by_text("Choose").count() == 0
    page.locator(".side", has_text="n / b / p").get_by_text("Retract this claim").click()
    page.get_by_role("button", name="Retract", exact=True).click()
    expect(page.locator(".case")).to_contain_text("All clear")
    assert [memory.get("n", s, "p").values for s in "ab"] == [["Attic"], []]
    last, before = (each.op for each in memory.log(limit=2))
    assert (last.replica_id, last.record.reason, before.kind) == ("lead", "moved", "claim")


def test_a_resolver_is_named_in_the_case_and_the_history(page, visit, memory):
    apply_suggestions(memory, suggest(memory, "majority"), actor_id="lead")
    visit(memory, "inbox?status=resolved")
    expect(page.locator(".note")).to_contain_text("Chosen by the resolver majority, applied by lead")
    page.keyboard.press("h")
    expect(page.locator(".history li").first).to_contain_text(re.compile("majority.* by lead"))


def test_sides_are_ranked_where_one_choice_would_leave_a_dispute(page, visit):
    memory = Memory()
    for value, region in ("closed", "eu"), ("half", "us"), ("open", None):
        memory.add_claim("n", "a", "p", value, context=region and {"region": region})
    visit(memory)
    press(page, "a", "2")
    expect(asking := page.get_by_role("alert")).to_contain_text('Choosing "half" would leave')
    page.get_by_text("Start over").click()
    press(page, "a", "1")
    expect(asking).to_contain_text(re.compile('Choosing "closed" would .* Choose a side for there too'))
    press(page, "a", "3")
    expect(page.locator("#toast")).to_contain_text('Chose "closed", otherwise "open"')
    assert [memory.get("n", "a", "p", context={"region": r}).value for r in ("eu", "us")] == [
        "closed",
        "open",
    ]


def test_search_finds_a_pasted_key_also_if_it_is_resolved_or_a_detectors(page, visit):
    memory = Voting(conflict_detectors=[double_booking("n", "room")])
    memory.pick(memory.vote("AA-1", "act_arr_time", x=1, y=2)["x"])
    for subject in "retro", "standup":
        memory.vote(subject, "room", x="Attic")
    hub = visit(memory)
    for search in "n/AA-1/act_arr_time", "n / AA-1 / act_arr_time", "AA-1 act_arr":
        assert hub.get("/console/api/inbox", search=search, status="resolved").json()["total"] == 1
    for search in "n/retro/room", "n/standup/room":
        assert hub.get("/console/api/inbox", search=search).json()["total"] == 1
    page.get_by_label("Search keys").fill("n / AA-1 / act_arr_time")
    page.get_by_text("Show 1 resolved conflict").click()
    expect(page.locator(".case h2")).to_have_text("n / AA-1 / act_arr_time")


def test_long_values_are_shown_where_they_differ(page, visit):
    memory, long = Voting(), "word " * 3000
    memory.vote("a", x=f"{long}A", y=f"{long}B", z=f"{long[:5000]}C{long}", w=f"D{long}")
    visit(memory)
    marks = ['word A"', 'word B"', "word Cword", '"Dword']
    expect(page.locator(".side .value")).to_contain_text(marks)
    expect(page.locator(".rows code")).to_contain_text(marks)
