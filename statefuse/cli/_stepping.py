"""Stepping through the queue with single keys."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from statefuse.cli._conflict_views import detail_of, show_detail
from statefuse.cli._keyboard import Keyboard
from statefuse.cli._review_views import SIDES_PER_PAGE, say_wrapped, show_brief
from statefuse.errors import ValidationError
from statefuse.materialize import Conflict
from statefuse.memory import Memory
from statefuse.ops import Outcome
from statefuse.ops.kinds import Claim
from statefuse.review import Brief, Sitting, typed_value
from statefuse.wording import brief as shortened
from statefuse.wording import spelled

_KEYS = {
    "1-9": "Pick that side",
    "a": "Accept the suggestion",
    "v": "Type a new value",
    "k": "Keep all the values",
    "p": "Put it off, and record that",
    "s": "Skip it, and record nothing",
    "u": "Undo the last decision",
    "r": "Give a reason for the decision you are about to make",
    "e": "Show every claim, with its evidence and sources",
    "m": "Show more sides",
    "q": "Quit. Every decision is saved already",
}
_REMINDER = "1-9 pick, a accept, v value, k keep all, p put off, s skip, u undo, ? help, q quit"


def step_through(memory: Memory, sitting: Sitting, brief_of: Callable[[Conflict], Brief]) -> None:
    """Ask about one conflict after another, until there is none left or the person quits."""
    keyboard, again = Keyboard(), None
    with keyboard.listening(), suppress(EOFError):
        while conflict := again or sitting.next():
            step = _Step(memory, sitting, keyboard, brief_of(conflict))
            step.run()
            again = step.again


class _Step:
    """One conflict on the screen. Afterwards, `again` is any conflict that must come next."""

    def __init__(self, memory: Memory, sitting: Sitting, keyboard: Keyboard, brief: Brief) -> None:
        self.again: Conflict | None = None
        self._memory, self._sitting, self._keyboard, self._brief = memory, sitting, keyboard, brief
        self._done = False
        self._start = 0
        self._reason = ""
        self._ranking: list[Claim] = []

    def run(self) -> None:
        left = self._sitting.left()
        self._keyboard.forget()
        show_brief(self._brief, left, self._start)
        say_wrapped(_REMINDER)
        while not self._done:
            try:
                self._act(self._keyboard.key("> "))
            except ValidationError as error:
                say_wrapped(f"Not done: {error.problem}.")

    def _act(self, key: str) -> None:
        conflict, options = self._brief.conflict, self._brief.options
        match key:
            case _ if key in "123456789" and self._start + int(key) <= len(options):
                self._pick(options[self._start + int(key) - 1].claim)
            case "a":
                self._accept()
            case "v":
                if text := self._keyboard.line("New value (empty to go back): "):
                    value = typed_value(self._memory, conflict, text)
                    self._decide(f"Chose the new value {shortened(spelled(value))}.", value=value)
            case "k":
                self._decide("Kept all.", outcome=Outcome.PRESERVE)
            case "p":
                self._decide("Put off.", outcome=Outcome.ABSTAIN)
            case "s":
                self._sitting.skip(conflict)
                self._finish("Skipped.")
            case "u":
                self._finish("Undid the last decision.", self._sitting.undo())
            case "r":
                self._reason = self._keyboard.line("Reason: ")
            case "e":
                show_detail(detail_of(self._memory, conflict))
            case "m":
                following = self._start + SIDES_PER_PAGE
                self._start = following if following < len(options) else 0
                show_brief(self._brief, self._sitting.left(), self._start)
            case "?" | "h":
                for name, meaning in _KEYS.items():
                    say_wrapped(meaning, f"{name:<5}")
            case "q":
                raise EOFError
            case _:
                say_wrapped("That key does nothing here; ? lists the keys.")

    def _accept(self) -> None:
        suggested = [option.claim for option in self._brief.options if option.suggested]
        if not suggested:
            raise ValidationError("accept", "there is no suggestion")
        self._pick(suggested[0])

    def _pick(self, claim: Claim) -> None:
        self._ranking = [*dict.fromkeys([*self._ranking, claim])]
        values = ", otherwise ".join(shortened(spelled(each.value)) for each in self._ranking)
        try:
            self._decide(f"Chose {values}.", select=self._ranking)
        except ValidationError as error:
            if error.field != "select":
                raise
            say_wrapped(f"Choosing {values} {error.problem.rpartition(';')[0]}. Pick a side for there too.")

    def _decide(self, news: str, **keywords: Any) -> None:
        conflict = self._brief.conflict
        if self._sitting.decide(conflict, reason=self._reason, **keywords):
            self._finish(news)
        elif now := self._sitting.successor(conflict):
            self._finish("Not recorded: this conflict changed meanwhile. Here it is again.", now)
        else:
            self._finish("Not recorded: this conflict was settled meanwhile.")

    def _finish(self, news: str, again: Conflict | None = None) -> None:
        say_wrapped(news)
        self._done, self.again = True, again
