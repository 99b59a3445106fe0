"""The labels of claims and evidence: their own, and those that reviewers have given them."""

from collections.abc import Collection

from statefuse.materialize._groups import identities
from statefuse.materialize._log import Log
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import LABEL


def labellings_of(log: Log, entries: Collection[Entry]) -> dict[bytes, list[Entry]]:
    """Return the labellings in force on each op. One from another namespace does not reach a claim."""
    on_target: dict[bytes, list[Entry]] = {}
    for labelling in log.linking({each for entry in entries for each in identities(entry)}, [LABEL]):
        if labelling.live and labelling.is_readable():
            for target in labelling.header.targets(Role.QUOTES):
                on_target.setdefault(target, []).append(labelling)
    return {
        entry.id: [
            labelling
            for each in identities(entry)
            for labelling in on_target.get(each, ())
            if entry.header.namespace in (None, labelling.header.namespace)
        ]
        for entry in entries
    }


def labels_of(log: Log, entries: Collection[Entry]) -> dict[bytes, set[str]]:
    """Return all the labels of some claims and evidence."""
    given = labellings_of(log, entries)
    return {
        entry.id: {
            label
            for each in (entry, *given[entry.id])
            if each.body is not None
            for label in each.content().labels
        }
        for entry in entries
    }
