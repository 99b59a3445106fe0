"""The waterfall in a browser, and who may read the events behind it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from examples.console_demo import add_runs
from statefuse import AccessError, Memory, ValidationError
from statefuse.cli._main import run
from statefuse.runs import Runs
from statefuse.server import create_app, issue_token
from statefuse.server._routes import ROUTES
from statefuse.server.console._site import CALLS
from tests.policy.kit import POLICY
from tests.server.kit import ALL, problem

API = "/console/api/"
PRICES = Path(__file__).parents[2] / "examples" / "console_prices.yaml"
NAME = {"namespace": "ours", "agent": "a", "thread": "t"}


@pytest.fixture
def memory():
    add_runs(memory := Memory(replica_id="hub"))
    return memory


def test_a_run_is_drawn_with_its_cost_and_moves_with_the_slider(page, visit, memory):
    visit(memory, "runs", prices=PRICES)
    steps, slider = page.locator("button.step"), page.get_by_label("Position in the log")
    expect(steps.locator(".cost")).to_have_text(
        ["", "0.00696", "0.002", "no price", "no price", "no usage", "0.01254", ""]
    )
    expect(page.locator(".summary")).to_contain_text("at least 0.0215")
    expect(page.get_by_role("row", name="small")).to_contain_text("no usage")
    expect(page.locator(".step.failed")).to_contain_text("Error: timed out")
    model, short, long = (steps.nth(at).locator(".bar").bounding_box() for at in (1, 2, 3))
    assert model["x"] + model["width"] == pytest.approx(short["x"], abs=1) == long["x"]
    assert long["width"] / short["width"] == pytest.approx(3000 / 1200, rel=0.05)

    steps.nth(2).click()
    expect(page.locator(".details")).to_contain_text('"id": 4112')
    for key in "jjj":
        page.keyboard.press(key)
    expect(page.locator(".details")).to_contain_text("small")
    page.keyboard.press("k")
    expect(page.locator(".details")).to_contain_text("Antwerp")
    page.get_by_text("Rewind the run to here").click()
    expect(slider).to_have_value("5")
    expect(steps).to_have_count(5)
    page.reload()
    expect(page.locator(".details")).to_contain_text("Antwerp")
    slider.fill("0")
    expect(page.locator(".case")).to_contain_text("Not begun yet")
    slider.fill("2")
    expect(page.locator(".summary strong").first).to_have_text("0.00696")
    page.get_by_text("Memory at this point").click()
    expect(page.locator(".timeline .caption")).to_contain_text("Position 2 of")
    page.get_by_text("Runs at this point").click()
    expect(steps).to_have_count(2)


def test_opening_a_step_keeps_the_later_ones_and_the_count_of_failures_leads_to_them(page, visit, memory):
    visit(memory, "runs")
    page.locator("button.step").nth(1).click()
    expect(page.locator(".details")).to_contain_text("1840")
    expect(page.locator("button.step")).to_have_count(8)
    page.get_by_role("button", name="1 failed").click()
    expect(page.locator(".details")).to_contain_text("timed out")


def test_the_lines_of_a_fork_are_apart_also_in_a_narrow_window(page, visit, memory):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(memory, "runs")
    expect(page.locator(".rows .forked")).to_have_count(1)
    expect(page.locator("button.step")).to_have_count(8)
    page.keyboard.press("]")
    expect(page.locator(".part .badge")).to_have_text(["shared", "line", "line"])
    expect(page.locator(".branch.line .seq")).to_have_text(["7", "8", "7", "8"])
    assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    stream = Runs(memory).stream("logistics", "tracer", "shipment-4113")
    stream.resolve(stream.heads()[0])
    expect(page.locator(".part .badge")).to_have_text(["shared", "set aside", "line"])
    expect(page.locator(".forked")).to_have_count(0)
    stream.fork("again", at=2)
    page.get_by_label("Search runs").fill("tracer / again")
    expect(page.locator(".rows li")).to_have_count(1)
    page.locator(".rows button").click()
    page.locator(".branch.inherited .step").first.click()
    expect(page.locator(".details")).to_contain_text("Where is shipment 4113?")


def test_hostile_text_stays_text_and_a_limited_token_has_no_slider(page, visit, memory):
    markup = '<img src=x onerror="document.title=1">\u202e'
    stream = Runs(memory).stream(markup, markup, markup)
    stream.append("tool_call", {"tool": markup, "error": markup})
    stream.append("model_call", {"model": "__proto__", "started_at": "0001-01-01T00:00+23:00"})
    odd = {"latency_ms": [], "started_at": 5, "error": {}, "content": markup, "big": 2**63 - 1}
    stream.append(markup, odd)
    visit(memory, "runs?as_of=1", issue_token(memory, "a", namespaces=[markup]).token)
    page.locator("button.step").nth(2).click()
    expect(page.locator(".details")).to_contain_text("9223372036854775807")
    text = page.locator("main").inner_text()
    assert "<img src=x" in text and not any(each in text for each in ("\u202e", "logistics", "NaN"))
    assert (page.locator("main img, [type=range]").count(), page.title()) == (0, "statefuse")


def test_long_streams_and_lists_come_in_pages_and_a_step_of_a_batch_leads_to_its_end(serve):
    runs = Runs(memory := Memory())
    stream = runs.stream(**NAME)
    with memory.batch():
        events = [
            stream.append("tool_call", {"tool": f"{n % 60}", "x": "y" * 30_000 * (not n)})
            for n in range(10_000)
        ]
    for number in range(60):
        runs.stream("more", "a", f"{number}").append("message")
    hub = serve(memory)
    listed = hub.get(API + "runs", search="MORE/a", offset=50).json()
    assert (listed["total"], len(listed["rows"])) == (60, 10)
    reply = hub.get(API + "run", **NAME, event=events[5_020].event_id)
    told = reply.json()
    assert (told["total"], told["offset"], told["usage"]["calls"]) == (10_000, 5_000, 10_000)
    assert (told["by_tool"]["total"], told["next"]) == (60, events[5_021].event_id)
    assert len(reply.content) < 50_000
    first = hub.get(API + "event", event_id=events[0].event_id).json()
    assert (first["position"], len(first["data"])) == (10_000, 20_000) and first["more"] > 10_000


def test_a_limited_token_gets_no_position_and_nothing_of_other_namespaces(serve):
    runs = Runs(memory := Memory())
    ours = runs.stream(**NAME).append("message")
    hub, token = serve(memory), issue_token(memory, "a", namespaces=["ours"]).token
    reads = {"runs": {}, "run": NAME, "event": {"event_id": ours.event_id}}

    def told():
        return [
            hub.get(API + name, token, **query).raise_for_status().json() for name, query in reads.items()
        ]

    before = told()
    theirs = runs.stream("ours-too", "a", "t").append("message")
    assert told() == before and before[1]["position"] is before[2]["position"] is None
    assert problem(hub.get(API + "run", token, **NAME, as_of=1))[0] == 403
    assert problem(hub.get(API + "run", token, **NAME | {"namespace": "ours-too"}))[0] == 403
    assert problem(hub.get(API + "event", token, event_id=theirs.event_id))[0] == 404
    claim = memory.add_claim("ours", "s", "p", 1)
    runs.stream(**NAME).erase()
    for op_id in claim, ours.event_id:
        assert problem(hub.get(API + "event", token, event_id=op_id))[0] == 404
    assert hub.get(API + "runs", token).json() == {"total": 0, "rows": []}


@pytest.mark.parametrize("is_restricted", [False, True], ids=["limited", "restricted"])
def test_no_route_gives_an_event_to_a_caller_who_may_not_read_it(serve, is_restricted):
    stream = Runs(memory := Memory(replica_id="hub")).stream("theirs", "a", "t")
    event = stream.append("message", {"content": "classified"})
    quote = stream.cite(event)
    claim = memory.add_claim("ours", "s", "p", 1, evidence_ids=[stream.cite(event, "an excerpt")])
    hub = serve(memory, policy=POLICY if is_restricted else None)
    token = issue_token(memory, "bot", rights=ALL, namespaces=None if is_restricted else ["ours"]).token
    known = {"namespace": "theirs", "subject": "a", "predicate": "t", "agent": "a", "thread": "t"}
    known |= {"query": "classified", "search": "classified", "as_of": 4, "before": 0, "after": 4}
    answered = set()
    for route in (each for each in (*ROUTES, *CALLS) if each.method == "GET"):
        for op_id in event.event_id, quote, claim:
            given = known | dict.fromkeys(["event_id", "claim_id", "receipt_id", "op_id"], op_id)
            query = {name: given[name] for name in route.types[0].__struct_fields__ if name in given}
            reply = hub.get(route.path, token, **query)
            assert "classified" not in reply.text and reply.status_code < 500, route.path
            answered |= {route.path} if reply.is_success else set()
    assert "/v1/evidence" in answered and (API + "graph" in answered) != is_restricted
    assert "classified" in hub.get(API + "event", event_id=event.event_id).text  # To the root token.

    peer = Memory(replica_id="bot")
    if is_restricted:
        assert problem(hub.get("/v1/events", token))[0] == 403
        with pytest.raises(AccessError):
            peer.sync(hub.url, token=token)
        return
    peer.sync(hub.url, token=token)
    assert peer.evidence(claim)[0].content == "an excerpt" and "classified" not in repr(peer.log())
    with hub.tail(token) as changes:
        stream.append("message", {"content": "classified"})
        memory.add_claim("ours", "s", "q", 1)
        assert "theirs" not in repr(next(changes))


@pytest.mark.parametrize("command", ["ui", "serve"])
def test_a_bad_file_of_prices_is_refused_at_the_start(tmp_path, capsys, command):
    Memory.open(store := tmp_path / "a.db").close()
    (prices := tmp_path / "prices.yaml").write_text("models:\n  large: {input: free, output: 1}\n")
    assert run([command, str(store), "--port", "0", "--prices", str(prices)]) == 2
    assert "--prices: " in (line := capsys.readouterr().err) and "must be a plain number" in line
    with pytest.raises(ValidationError, match="prices"):
        create_app(Memory(), prices={"large": 1})
