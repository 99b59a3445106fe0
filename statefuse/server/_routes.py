"""The table of the JSON API, from which both its routes and its description are made."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from statefuse.server import _batching, _joining, _reading, _searching, _writing
from statefuse.server._caller import Caller


class Route(NamedTuple):
    """A call, and the right that it needs. The handler's annotations give its request and its reply."""

    method: str
    path: str
    right: str
    handler: Callable[[Caller, Any], object]

    @property
    def types(self) -> tuple[Any, Any]:
        """The types of the request and of the reply."""
        _, request, reply = get_type_hints(self.handler).values()
        return request, reply

    def admit(self, caller: Caller) -> None:
        """Raise unless the caller may use it."""
        caller.access.require(self.right)
        if self.path.startswith("/console/"):
            caller.require_unrestricted("use the console")


ROUTES = (
    Route("GET", "/v1/answer", "read", _reading.get_answer),
    Route("GET", "/v1/find", "read", _reading.find),
    Route("GET", "/v1/namespaces", "read", _reading.list_namespaces),
    Route("GET", "/v1/subjects", "read", _reading.list_subjects),
    Route("GET", "/v1/predicates", "read", _reading.list_predicates),
    Route("GET", "/v1/rules", "read", _reading.list_rules),
    Route("GET", "/v1/history", "read", _reading.get_history),
    Route("GET", "/v1/evidence", "read", _reading.get_evidence),
    Route("GET", "/v1/conflicts", "read", _reading.list_conflicts),
    Route("GET", "/v1/suggestions", "read", _reading.list_suggestions),
    Route("GET", "/v1/status", "read", _reading.get_status),
    Route("GET", "/v1/search", "read", _searching.search),
    Route("POST", "/v1/context", "read", _searching.make_context),
    Route("GET", "/v1/receipts", "read", _searching.list_receipts),
    Route("GET", "/v1/replay", "read", _searching.replay),
    Route("POST", "/v1/ingest", "write", _searching.ingest_text),
    Route("POST", "/v1/sources", "write", _writing.add_source),
    Route("POST", "/v1/evidence", "write", _writing.add_evidence),
    Route("POST", "/v1/batch", "write", _batching.write_batch),
    Route("POST", "/v1/rules", "write", _writing.declare_predicate),
    Route("POST", "/v1/derivations", "write", _writing.add_derivation),
    Route("POST", "/v1/claims", "write", _writing.add_claim),
    Route("POST", "/v1/claims/update", "write", _writing.update_claim),
    Route("POST", "/v1/claims/retract", "write", _writing.retract_claim),
    Route("POST", "/v1/values/retract", "write", _writing.retract_value),
    Route("POST", "/v1/resolve", "resolve", _writing.resolve),
    Route("GET", "/v1/aliases", "read", _joining.list_aliases),
    Route("POST", "/v1/aliases", "resolve", _joining.alias),
    Route("POST", "/v1/unalias", "resolve", _joining.unalias),
    Route("POST", "/v1/disputes", "resolve", _joining.dispute),
    Route("POST", "/v1/namespaces/declare", "write", _joining.declare_namespace),
    Route("GET", "/v1/suspects", "read", _joining.list_suspects),
    Route("POST", "/v1/suspects/confirm", "resolve", _joining.confirm_suspects),
    Route("POST", "/v1/suspects/dismiss", "resolve", _joining.dismiss_suspects),
    Route("POST", "/v1/suspects/undo", "resolve", _joining.undo_confirmation),
    Route("POST", "/v1/erase", "erase", _writing.erase),
)
