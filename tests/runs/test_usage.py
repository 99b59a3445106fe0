import pytest

from statefuse import Memory, ValidationError
from statefuse.runs import Price, Runs, Totals
from tests.ops.forging import forge

CALL = {"model": "big-1", "input_tokens": 1000, "output_tokens": 100, "latency_ms": 20}
PRICES = 'models:\n  "big-*": {input: 2, output: 10}\ntools:\n  søk: {per_call: 0.5}\n'


@pytest.fixture
def runs():
    return Runs(Memory())


def test_usage_is_summed_by_model_and_tool_and_priced_when_it_is_read(runs):
    stream = runs.stream("n", "a", "t")
    stream.append("model_call", CALL)
    stream.append("model_call", CALL | {"cached_input_tokens": 600, "cache_write_tokens": 100})
    stream.append("tool_call", {"tool": "big-1", "latency_ms": 2.5, "error": "timeout"})
    stream.append("message", CALL)
    assert stream.usage().total == Totals(3, 1, 2000, 200, 600, 100, 42.5, None, 3, 0)

    runs.register_price(Price(input=2, output=10, cached_input=0), model="big-1")
    usage = stream.usage()
    assert usage.by_model == {"big-1": Totals(2, 0, 2000, 200, 600, 100, 40.0, 0.0048, 0, 0)}
    assert usage.by_tool == {"big-1": Totals(1, 1, latency_ms=2.5, calls_without_price=1)}
    assert stream.usage(as_of=1).total.cost == 0.003

    runs.register_price(Price(input=1, output=1, per_call=1), model="big-1")
    runs.register_price(Price(per_call=0), tool="big-1")
    assert (stream.usage().total.cost, stream.usage().by_tool["big-1"].cost) == (2.0022, 0)


@pytest.mark.parametrize("reported", [{}, {"input_tokens": 5}, {"output_tokens": 5, "input_tokens": None}])
def test_a_call_without_usage_has_no_cost_rather_than_a_cost_of_zero(runs, reported):
    runs.stream("n", "a", "t").append("model_call", {"model": "m"} | reported)
    runs.register_price(Price(input=1, output=1), model="m")
    total = runs.usage().total
    assert (total.cost, total.calls_without_usage, total.calls_without_price) == (None, 1, 0)
    runs.register_price(Price(per_call=3), model="m")
    assert runs.usage().total.cost == 3


def test_a_partial_count_is_priced_and_still_makes_the_total_a_lower_bound(runs):
    runs.stream("n", "a", "t").append("model_call", CALL | {"partial": True})
    runs.register_price(Price(input=2, output=10), model="*")
    assert (runs.usage().total.cost, runs.usage().total.calls_without_usage) == (0.003, 1)


def test_a_name_s_own_price_comes_before_the_longest_pattern(runs):
    for cost, name in enumerate(["*", "big-*", "big-1*", "big-1", "[x]?*"]):
        runs.register_price(Price(per_call=cost), model=name)
    for name in "small", "big-2", "big-1-mini", "big-1", "[x]?y", "xy":
        runs.stream("n", "a", "t").append("model_call", {"model": name})
    costs = {name: each.cost for name, each in runs.usage().by_model.items()}
    assert costs == {"small": 0, "big-2": 1, "big-1-mini": 2, "big-1": 3, "[x]?y": 4, "xy": 0}


def test_calls_on_every_line_count_and_shared_ones_count_once():
    a, b = Memory(), Memory()
    (stream := Runs(a).stream("n", "a", "t")).append("model_call", CALL)
    stream.fork("u").append("model_call", CALL)
    Runs(b).stream("n", "a", "t").append("model_call", CALL)
    Runs(b).stream("other", "a", "t").append("model_call", CALL)
    a.sync(b)
    seen = []
    assert Runs(a).usage(namespace="n", progress=lambda *done: seen.append(done)).total.calls == 3
    assert (stream.usage().total.calls, Runs(a).stream("n", "a", "u").usage().total.calls) == (2, 1)
    assert Runs(a).usage() == Runs(b).usage() and seen == [(1, 2), (2, 2)]


def test_a_peer_s_malformed_call_counts_as_one_without_usage():
    data = {"model": ["x"], "input_tokens": "many", "output_tokens": -1, "latency_ms": {}, "error": 5}
    body = {"a": "a", "t": "t", "n": 1, "k": "model_call", "d": data}
    (memory := Memory()).store.append(forge(body, kind="run_event"))
    assert Runs(memory).usage().by_model == {
        "unknown": Totals(1, calls_without_price=1, calls_without_usage=1)
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_of_prices_reads_alike_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "prices.yaml").write_bytes(PRICES.replace("\n", "\r\n").encode(encoding))
    (stream := Runs(Memory(), prices=path).stream("n", "a", "t")).append("model_call", CALL)
    stream.append("tool_call", {"tool": "søk"})
    assert stream.usage().total.cost == 0.503


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "line 1: is empty"),
        ("version: 2", "upgrade"),
        ("gpt: {input: 1}", "expected one of"),
        ("models:\n  m: {input: 1}", "line 2: price needs both"),
        ("models:\n  m:\n    input: $2\n    output: 1", "line 3: input must be a plain number"),
        ("models:\n  m:\n    input: 2,5\n    output: 1", "line 3: input must be a plain number"),
        ("models:\n  m: {input: -1, output: 1}", "0 or more"),
        ("models:\n  m: {input: inf, output: 1}", "0 or more"),
        ("models:\n  m: {per_call: 1}\n  m: {per_call: 2}", "line 3: 'm' is given twice"),
        ("models:\n  “m”: {per_call: 1}", "curly"),
        ("tools:\n  t: {input: 1, output: 1}", "only per_call"),
        ("models: [", "line 1"),
    ],
)
def test_a_bad_file_of_prices_is_refused_with_its_line(tmp_path, text, said):
    (path := tmp_path / "prices.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ValidationError, match=f"prices: .*prices.yaml, .*{said}"):
        Runs(Memory(), prices=path)


def test_a_bad_price_is_refused(runs):
    free = Price(per_call=0)
    for call in (
        Price,
        lambda: Price(input=True, output=1),
        lambda: runs.register_price(free),
        lambda: runs.register_price(free, model="m", tool="t"),
        lambda: runs.register_price({"per_call": 1}, tool="t"),
        lambda: Runs(Memory(), prices={"m": free}),
    ):
        with pytest.raises(ValidationError):
            call()
