"""Where a log has lost content, without reading all of it each time."""

import msgspec

from statefuse.log import NEVER, Backend, header_of, load_derived, save_derived, windows
from statefuse.ops.kinds import CLAIM, ERASURE
from statefuse.stores._branch_store import BranchStore

_SLOT = "losses 1"
_SAVE_EVERY = 1_000
_WINDOW = 20_000


class Losses(msgspec.Struct):
    """What of a log's past cannot be read as it was.

    Attributes:
        horizon: From this position on, no claim that has lost its body was live but for erased ones.
        erasures: The positions of erasures.
    """

    horizon: int = 0
    erasures: list[int] = []


def losses_of(store: Backend) -> Losses:
    """Return the losses of the whole log."""
    head = store.head()
    done, losses = load_derived(store, _SLOT, Losses) or (0, Losses())
    if isinstance(store, BranchStore) and done < store.base:
        done, inherited = store.base, losses_of(store.parent)
        losses = Losses(min(inherited.horizon, done), [each for each in inherited.erasures if each <= done])
    for start, end in windows(done, head.position, _WINDOW):
        counts = store.counts(start, end)
        claims, with_body = counts.get(CLAIM, (0, 0))
        if claims == with_body and ERASURE not in counts:
            continue
        bare = [
            (each, header_of(store, each).kind) for each in store.outline(start, end) if each.topic is None
        ]
        losses.erasures += (each.position for each, kind in bare if kind == ERASURE)
        for row in store.rows([each.id for each, kind in bare if kind == CLAIM]):
            if row.position < row.ended_at < NEVER:
                losses.horizon = max(losses.horizon, row.ended_at)
    if head.position - done >= _SAVE_EVERY:
        save_derived(store, _SLOT, head.position, head.generation, losses)
    return losses
