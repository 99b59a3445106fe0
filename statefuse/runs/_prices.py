"""Prices, which are the reader's: no event stores a cost."""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase

import msgspec

from statefuse._yaml import Node, at, document, fields_of
from statefuse.errors import ValidationError
from statefuse.runs._kinds import MODEL_CALL, TOOL_CALL
from statefuse.stores import StorePath
from statefuse.trust import read_settings
from statefuse.values import glimpse

FORMAT = 1

_SECTIONS = {"models": MODEL_CALL, "tools": TOOL_CALL}
_MAX_PRICE = 1e15


class Price(msgspec.Struct, frozen=True, kw_only=True):
    """What a million tokens cost, or a call, in any one currency.

    Attributes:
        input, output: Give both, or only `per_call`.
        cached_input, cache_write: For input that was read from a cache or written to one. By default `input`.
        cache_write_1h: For input that was cached for an hour. By default twice `input`, as at Anthropic.
        per_call: Added for each call.
        per_web_search: Added for each search that the provider ran for the model.
    """

    input: float | None = None
    output: float | None = None
    cached_input: float | None = None
    cache_write: float | None = None
    per_call: float | None = None
    cache_write_1h: float | None = None
    per_web_search: float | None = None

    def __post_init__(self) -> None:
        given = {name: amount for name, amount in msgspec.structs.asdict(self).items() if amount is not None}
        for name, amount in given.items():
            if (
                isinstance(amount, bool)
                or not isinstance(amount, int | float)
                or not 0 <= amount < _MAX_PRICE
            ):
                raise ValidationError(name, f"must be a number, 0 or more, not {glimpse(amount)}")
        if set(given) != {"per_call"} and not given.keys() >= {"input", "output"}:
            raise ValidationError("price", "needs both input and output, or only per_call")


class PriceList:
    """Prices by the kind of call and the name of what is called."""

    def __init__(self) -> None:
        self._prices: dict[str, dict[str, Price]] = {MODEL_CALL: {}, TOOL_CALL: {}}

    def register(self, kind: str, name: str, price: Price) -> None:
        """Set the price of a name, in which `*` stands for any text."""
        if kind == TOOL_CALL and price.input is not None:
            raise ValidationError("price", "of a tool is only per_call")
        self._prices[kind] = self._prices[kind] | {name: price}  # A reader in another thread keeps its own.

    def find(self, kind: str, name: str) -> Price | None:
        """Return the price of the name itself, or else of the longest pattern that matches it."""
        prices = self._prices[kind]
        if name in prices:
            return prices[name]
        matching = [each for each in prices if "*" in each and fnmatchcase(name, _only_stars(each))]
        return prices[max(matching, key=lambda each: (len(each), each))] if matching else None

    def load(self, path: StorePath) -> None:
        """Register the prices of a YAML file."""
        text = read_settings(path, "prices")
        try:
            with document(text, "prices", FORMAT, "for no prices, write models: {}") as root:
                for section, node in fields_of(root, ["version", *_SECTIONS], required=[]).items():
                    if section in _SECTIONS:
                        self._load_section(_SECTIONS[section], node)
        except ValidationError as error:
            raise ValidationError("prices", f"{path}, {error.problem}") from None

    def _load_section(self, kind: str, node: Node) -> None:
        if node.id != "mapping":
            raise at(node, "expected names, each with its price")
        for key, value in node.value:
            if key.id != "scalar" or not (name := key.value.strip()):
                raise at(key, "expected a name")
            if set("‘’“”") & {name[0], name[-1]}:
                raise at(key, "has curly quotes; use straight ones")
            if name in self._prices[kind]:
                raise at(key, f"{name!r:.60} is given twice")
            amounts = _amounts(fields_of(value, Price.__struct_fields__, required=[]))
            try:
                self.register(kind, name, Price(**amounts))
            except ValidationError as error:
                raise at(value, f"{error.field} {error.problem}") from None


def _only_stars(pattern: str) -> str:
    return pattern.replace("[", "[[]").replace("?", "[?]")


def _amounts(fields: Mapping[str, Node]) -> dict[str, float]:
    amounts = {}
    for name, node in fields.items():
        try:
            amounts[name] = float(node.value)
        except (TypeError, ValueError):
            amounts[name] = math.nan
        if math.isnan(amounts[name]):
            raise at(node, f"{name} must be a plain number, such as 2.5")
    return amounts
