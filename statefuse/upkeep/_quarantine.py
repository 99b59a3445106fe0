"""Discarding what is in the quarantine."""

from collections.abc import Iterable

from statefuse.errors import ValidationError
from statefuse.log import CURSORS, QUARANTINE, REFUSALS, Backend, Commit, notes_in, quarantined_batches
from statefuse.reads import clean_short_id


def drop_quarantined(store: Backend, op_ids: object) -> int:
    """Discard the batches that hold `op_ids`, or all if that is None. Return how many ops went."""
    if op_ids is not None and (isinstance(op_ids, str) or not isinstance(op_ids, Iterable)):
        raise ValidationError("op_ids", "must be a list of ids")
    with store.transaction():
        holds = {
            key: {each.op.op_id: each.hold for each in batch} for key, batch in quarantined_batches(store)
        }
        known = {op_id for batch in holds.values() for op_id in batch}
        named = known if op_ids is None else {_expand(each, known) for each in op_ids}
        dropped = {key: batch for key, batch in holds.items() if not named.isdisjoint(batch)}
        commit = Commit(notes={(QUARANTINE, key): None for key in dropped})
        if any(set(REFUSALS).isdisjoint(batch.values()) for batch in dropped.values()):
            # A good copy may yet turn up behind a cursor, where no sync would look again.
            commit.notes |= {(CURSORS, key): None for key, _ in notes_in(store, CURSORS)}
        if commit.notes:
            store.write(commit)
    return len({op_id for batch in dropped.values() for op_id in batch})


def _expand(text: object, known: set[str]) -> str:
    short = clean_short_id(text, "op_ids")
    matches = [short] if short in known else [i for i in known if i.startswith(short) or i.endswith(short)]
    if len(matches) != 1:
        raise ValidationError("op_ids", f"{short} matches {len(matches)} ops in the quarantine")
    return matches[0]
