"""The parts of Agno's `BaseDb` that stay out of the log. Each says so, and answers as an empty table."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from statefuse.integrations._keyed import report_not_carried


def _reporting(what: str, empty: object = None) -> Callable[..., Any]:
    def method(*_: object, **__: object) -> Any:
        report_not_carried(f"Agno's {what}")
        return deepcopy(empty)

    return method


class NotCarried:
    """The methods that Agno requires. Its optional ones raise `NotImplementedError`, as they are."""

    get_metrics = _reporting("daily metrics", ([], None))
    calculate_metrics = _reporting("daily metrics")

    get_knowledge_contents = _reporting("knowledge", ([], 0))
    get_knowledge_content = upsert_knowledge_content = delete_knowledge_content = _reporting("knowledge")

    create_eval_run = get_eval_run = rename_eval_run = delete_eval_runs = _reporting("evals")

    get_traces = get_trace_stats = _reporting("traces", ([], 0))
    get_spans = _reporting("traces", [])
    upsert_trace = get_trace = create_span = create_spans = get_span = _reporting("traces")

    get_learnings = _reporting("learnings", [])
    delete_learning = _reporting("learnings", False)
    get_learning = upsert_learning = _reporting("learnings")

    def get_eval_runs(self, *_: object, deserialize: bool | None = True, **__: object) -> Any:
        """Return no evals."""
        return _reporting("evals", [] if deserialize else ([], 0))()

    def create_approval(self, *_: object, **__: object) -> Any:
        """Refuse, as Agno's own method does. Agno passes over that refusal without a word."""
        report_not_carried("Agno's approvals")
        raise NotImplementedError("statefuse does not carry Agno's approvals")
