"""The suites that every store, and every adapter, must pass."""

from statefuse.testing._index_items import ItemChecks
from statefuse.testing._index_projection import ProjectionChecks
from statefuse.testing._reading import ReadingChecks
from statefuse.testing._replica import ReplicaChecks
from statefuse.testing._writing import WritingChecks


class OpStoreContract(ReadingChecks, WritingChecks, ReplicaChecks):
    """The tests of a store. Subclass it in a test module, under a name that starts with `Test`.

    Override `open_store`, and set these if the store promises more than the default:

    Attributes:
        durable: What is committed is there when the store is opened again, and shows in others
            that are open on it.
        several_writers: Stores that are open on one log may all write. It implies `durable`.
    """


class AdapterContract(ItemChecks, ProjectionChecks):
    """The tests of an adapter, sync or async. Subclass it under a name that starts with `Test`.

    Override the fixture `adapter`. For async set-up it can use the fixture `run`, which awaits its
    argument on the test's event loop.
    """
