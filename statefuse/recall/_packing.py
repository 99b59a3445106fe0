"""Choosing what goes into a context pack, within its budget."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from statefuse._collections import grouped
from statefuse.access import Visibility
from statefuse.materialize import EVERYWHERE, AnswerStatus, Conflict, Span, by_id, is_dispute, span_of
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import SOURCE, PackBlock, PackLine
from statefuse.recall import _rendering as forms
from statefuse.recall._finding import Found, KeySearch
from statefuse.recall._profiles import cited_by, profile_of, texts_of
from statefuse.recall._rendering import HEADER, render, render_block
from statefuse.recall._scoring import query_of
from statefuse.suspects import Doubt

CountTokens = Callable[[str], int]

_PIECE = re.compile(r"[A-Za-z]{1,5}|[0-9]{1,2}|[^ ]")
_MAX_VALUES = 200
_MAX_RIVALS = 3
_MISSES = 5  # Blocks that did not fit, after which the pack counts as full.


def estimate_tokens(text: str) -> int:
    """Guess high at how many tokens a text is, with no tokenizer."""
    return max(len(_PIECE.findall(text)) + (len(text.encode()) - len(text)) // 2, -(-len(text) // 4))


class Packed(NamedTuple):
    """The blocks of the first `end` answers, but for those that were `too_long`."""

    blocks: list[PackBlock]
    end: int
    too_long: int


class Packer:
    """Lays out what one search found. `ops` collects all that its blocks name."""

    def __init__(
        self, finder: KeySearch, query: str, detected: Sequence[Conflict], doubted: Mapping[str, list[Doubt]]
    ) -> None:
        self.ops: dict[bytes, Entry] = {}
        self._finder, self._screen = finder, finder.view.screen
        self._doubted = doubted
        self._query = query_of(query)
        self._detected: dict[str, list[Conflict]] = {}
        for conflict in detected:
            for claim in conflict.candidates:
                self._detected.setdefault(claim.claim_id, []).append(conflict)

    def pack(self, found: Sequence[Found], max_tokens: int, count: CountTokens, *, paged: bool) -> Packed:
        """Take the fullest form of each answer that still fits.

        A page ends before an answer that the next page has room for. Filling up from behind that answer
        would show some twice.
        """
        chosen: list[tuple[int, list[PackBlock]]] = []
        room = space = max_tokens - count(HEADER)
        end = 0
        for each in found:
            held = [block for _, blocks in chosen for block in blocks if block.form == forms.CLASH]
            fits_a_page = False
            for option in self._options(each):
                blocks = [block for block in option if block not in held]
                cost = count("".join("\n" + render_block(block, self.ops) for block in blocks))
                if cost <= room:
                    chosen.append((end, blocks))
                    room -= cost
                    break
                fits_a_page |= cost <= space
            else:
                if paged and fits_a_page:
                    break
            end += 1
            if end - len(chosen) == _MISSES:
                break
        while True:  # A counter need not add up part by part.
            blocks = [block for _, some in chosen for block in some]
            if not chosen or count(render(blocks, self.ops)) <= max_tokens:
                return Packed(blocks, end, end - len(chosen))
            end = max(chosen.pop()[0], 1)

    def _options(self, found: Found) -> Iterator[list[PackBlock]]:
        """Yield the ways to show an answer, fullest first. None shows only a part of a conflict."""
        play, answer = found.fold.play(self._finder.view.time, EVERYWHERE), found.answer
        shown = {bytes.fromhex(claim.claim_id) for claim in answer.claims}
        standing = [span for span in play.standing if span.claim.id in shown]
        form = forms.PLAIN
        if answer.status is AnswerStatus.CONFLICTED:
            standing = [span for span in play.standing + play.fallen if span.claim.id in shown]
            form = forms.DISPUTED if play.standing else forms.WITHDRAWN
        elif answer.conflicts:
            form = forms.SETTLED if answer.status is AnswerStatus.RESOLVED else forms.KEPT
        if not (lines := self._lines(standing, answer.unsupported, by_match=form == forms.PLAIN)):
            return
        in_clash = dict.fromkeys(c for span in standing for c in self._detected.get(span.claim.id.hex(), ()))
        disputes = [
            each for each in answer.conflicts if is_dispute(each) and each.candidates[1:] and play.disputed
        ]
        clashes = list(map(self._clash, [*disputes, *in_clash]))
        sides = {claim.claim_id for each in disputes for claim in each.candidates}
        is_all = disputes == answer.conflicts and all(span.claim.id.hex() in sides for span in standing)
        if is_all and None not in clashes:  # The key's own lines would only repeat a side.
            yield list(filter(None, clashes))
        elif None not in clashes and (len(lines) <= _MAX_VALUES or form == forms.PLAIN):
            sizes = [min(len(lines), _MAX_VALUES)]
            while form == forms.PLAIN and sizes[-1] > 1:
                sizes.append(sizes[-1] // 2)
            for size in sizes:
                doubts = [] if answer.status is AnswerStatus.CONFLICTED else self._doubts(lines[:size])
                for some in self._supported(lines[:size]), lines[:size]:
                    yield [PackBlock(form, some, len(lines) - size), *doubts, *filter(None, clashes)]
        if clashes or form in (forms.DISPUTED, forms.WITHDRAWN, forms.KEPT):
            yield [PackBlock(forms.LEFT_OUT, [PackLine(lines[0].claims[:1])])]

    def _lines(self, spans: list[Span], unsupported: list[str], *, by_match: bool) -> list[PackLine]:
        """Return a line for each value and scope. Of many values, those that the query names come first."""
        verdicts = self._screen.verdicts(span.claim.id for span in spans)
        self.ops |= {span.claim.id: span.claim for span in spans}
        whole = {span.claim.id: span for span in spans}.values()
        alike = grouped(sorted(whole, key=lambda s: s.claim.id), lambda s: (s.value, *_scope(s.claim)))
        lines = []
        for same in alike.values():
            ids = [span.claim.id for span in same]
            readable = [each for each in ids if not verdicts[each]]
            fallen = all(each.hex() in unsupported for each in ids)
            lines.append(PackLine(readable or ids, not readable, fallen))
        return sorted(lines, key=self._mismatch) if by_match and len(lines) > 1 else lines

    def _doubts(self, lines: list[PackLine]) -> list[PackBlock]:
        """Return a block for each line that is doubted."""
        blocks = []
        for line in lines:
            if found := [doubt for each in line.claims for doubt in self._doubted.get(each.hex(), ())]:
                ids = dict.fromkeys(bytes.fromhex(each.rival.claim_id) for each in found if each.rival)
                held = {each.id: each for each in self._finder.view.log.entries(ids) if each.body}
                self.ops |= held
                rivals = [PackLine([each]) for each in ids if each in held][:_MAX_RIVALS]
                if rivals or not ids:  # A rival may have come since the pack's position.
                    blocks.append(PackBlock(forms.DOUBT, [PackLine(line.claims[:1]), *rivals]))
        return blocks

    def _mismatch(self, line: PackLine) -> int:
        claim = self.ops[line.claims[0]]
        texts = [] if line.redacted else texts_of([claim], {})
        return -len(self._query.found_in(profile_of(self._finder.view.rules, claim.topic or "", texts)))

    def _supported(self, lines: list[PackLine]) -> list[PackLine]:
        """Add to each line the first evidence that the caller may read, and its source."""
        log, claims = self._finder.view.log, [self.ops[line.claims[0]] for line in lines]
        evidence = cited_by(log, claims)
        verdicts = self._screen.verdicts(evidence)
        named = {each for entry in evidence.values() for each in entry.header.targets(Role.CITES)[:1]}
        sources = {e.id: e for e in log.entries(named) if e.header.kind == SOURCE and e.body is not None}
        self.ops |= evidence | sources
        supported = []
        for line, claim in zip(lines, claims, strict=True):
            cited = [
                evidence[e] for e in claim.header.targets(Role.CITES) if verdicts.get(e) is Visibility.ALLOW
            ]
            if cited and not line.redacted:
                first = next((each for each in cited if each.content().content), cited[0])
                source = next(
                    (each for each in first.header.targets(Role.CITES)[:1] if each in sources), None
                )
                line = replace(line, source=source, evidence=first.id if first.content().content else None)
            supported.append(line)
        return supported

    def _clash(self, conflict: Conflict) -> PackBlock | None:
        """Return a conflict across keys, unless the caller may not even know the key of one of its sides."""
        ids = [bytes.fromhex(claim.claim_id) for claim in conflict.candidates]
        verdicts, claims = self._screen.verdicts(ids), sorted(self._finder.view.log.entries(ids), key=by_id)
        if Visibility.DENY in verdicts.values() or {c.header.namespace for c in claims} != {
            self._finder.namespace
        }:
            return None
        self.ops |= {claim.id: claim for claim in claims}
        return PackBlock(forms.CLASH, [PackLine([claim.id], bool(verdicts[claim.id])) for claim in claims])


def _scope(claim: Entry) -> tuple[object, ...]:
    span = span_of(claim)
    return span.context, span.start, span.end
