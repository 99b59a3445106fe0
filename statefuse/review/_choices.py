"""What the marks on one conflict's rows mean. Anything unclear is refused, and never guessed."""

import re
from typing import Any

from statefuse.access import masked
from statefuse.errors import ValidationError
from statefuse.materialize import Conflict
from statefuse.memory import Memory
from statefuse.ops import Outcome
from statefuse.review._cells import read_id, value_cell
from statefuse.review._marks import Mark
from statefuse.review._typed import typed_value
from statefuse.wording import short

_RANKS = dict.fromkeys(["x", "×", "yes", "y", "true", "✓", "✔"], 1) | {str(n): n for n in range(1, 100)}
_OUTCOMES = {
    **dict.fromkeys(["all", "keep all", "both", "preserve"], Outcome.PRESERVE),
    **dict.fromkeys(["later", "put off", "abstain"], Outcome.ABSTAIN),
}
# What a spreadsheet makes of a formula that fails, and of a long number.
_REWRITTEN = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:\d+|-?\d([.,]\d+)?E\+\d+")
# And of a date: 4/20/26, 20 Apr 2026 or 46132.
_LOCAL_DATE = re.compile(r"(?!\d{4}-\d\d-\d\d)([^\W\d]+[ .-]+)?\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class UnclearError(Exception):
    """A row that the reviewer has to correct."""

    def __init__(self, mark: Mark, problem: str) -> None:
        super().__init__(problem)
        self.row = mark.row


def keywords_of(memory: Memory, marks: list[Mark], conflict: Conflict) -> dict[str, Any]:
    """Return the keywords for `Memory.resolve`, or raise `UnclearError`."""
    for mark in marks:
        if mark.choice and mark.choice not in _RANKS and mark.choice not in _OUTCOMES:
            remedy = "type x, all or later, or put a value under new value"
            raise UnclearError(mark, f"{mark.choice!r:.60} is not a choice; {remedy}")
    ranked = [mark for mark in marks if mark.choice in _RANKS]
    outcomes = {_OUTCOMES[mark.choice] for mark in marks if mark.choice in _OUTCOMES}
    typed = {mark.new_value: mark for mark in marks if mark.new_value}
    count = bool(ranked) + len(outcomes) + len(typed)
    if not count:
        raise UnclearError(marks[0], "it has a reason but no choice")
    if count > 1:
        deciding = [mark for mark in marks if mark.choice or mark.new_value]
        raise UnclearError(
            deciding[0], f"there is more than one decision{_in_rows(deciding)}; leave just one"
        )
    reason = {"reason": "; ".join(dict.fromkeys(mark.reason for mark in marks if mark.reason))}
    if ranked:
        return reason | {"select": _selection(ranked, conflict)}
    if outcomes:
        return reason | {"outcome": outcomes.pop()}
    return reason | {"value": _new_value(memory, typed.popitem()[1], conflict)}


def _selection(marks: list[Mark], conflict: Conflict) -> list[str]:
    ranking = sorted({(_RANKS[mark.choice], _claim_id(mark, conflict)) for mark in marks})
    if [rank for rank, _ in ranking] != list(range(1, len(ranking) + 1)):
        problem = "more than one value is chosen" if len(ranking) > 1 else "a ranking has no 1"
        raise UnclearError(marks[0], f"{problem}{_in_rows(marks)}; leave one x, type all, or rank them 1, 2")
    return [claim_id for _, claim_id in ranking]


def _claim_id(mark: Mark, conflict: Conflict) -> str:
    row_id = read_id(mark.id)
    for claim in conflict.candidates:
        if row_id and short(claim.claim_id) == row_id.short_claim_id:
            if _was_edited(mark.value, claim.value):
                remedy = "restore it, or remove the choice and type under new value"
                raise UnclearError(mark, f"its value was changed from {claim.value!r:.60}; {remedy}")
            return claim.claim_id
    raise UnclearError(mark, "its id names none of the candidates; copy the id from a new export")


def _was_edited(cell: str, value: object) -> bool:
    """Tell whether someone typed over a value. Mere saving can respell numbers, and what is not ASCII."""
    if not cell or not isinstance(value, str) or not value.isascii():
        return False
    written = value_cell(value)
    now, *forms = (re.findall(r"[a-z0-9]+", text.lower()) for text in (cell, written, masked(written)))
    return now not in forms


def _new_value(memory: Memory, mark: Mark, conflict: Conflict) -> Any:
    text = mark.new_value
    among_dates = any(isinstance(each, str) and _ISO_DATE.match(each) for each in conflict.values)
    if _REWRITTEN.fullmatch(text) or (among_dates and _LOCAL_DATE.match(text)):
        problem = f"the spreadsheet seems to have rewritten the new value as {text!r:.60}"
        raise UnclearError(mark, f"{problem}; type it again in double quotes")
    try:
        return typed_value(memory, conflict, text)
    except ValidationError as error:
        raise UnclearError(mark, str(error)) from None


def _in_rows(marks: list[Mark]) -> str:
    return f" in rows {', '.join(str(mark.row) for mark in marks)}" if len(marks) > 1 else ""
