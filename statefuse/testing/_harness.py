"""The fixtures that open the store under test."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from statefuse.log import Row
from statefuse.stores import OpStore
from statefuse.testing._sample import write_sample

Opener = Callable[[], OpStore]


class Harness:
    """What a store's test class overrides, and the fixtures made from that."""

    durable = False
    several_writers = False

    def open_store(self, folder: Path) -> OpStore:
        """Open the store that belongs to `folder`: an empty one for a new folder, and after that the same.

        A store that keeps no files can name its schema or table after the folder.
        """
        raise NotImplementedError(f"{type(self).__name__} must override open_store")

    @pytest.fixture
    def opener(self, tmp_path: Path) -> Iterator[Opener]:
        """Open the test's store. All that were opened are closed after the test."""
        with ExitStack() as stack:
            yield lambda: stack.enter_context(self.open_store(tmp_path))

    @pytest.fixture
    def store(self, opener: Opener) -> OpStore:
        """An empty store."""
        return opener()

    @pytest.fixture
    def log(self, store: OpStore) -> dict[int, Row]:
        """Write the sample to `store`, and give the rows that it should hold by position."""
        return write_sample(store)

    @pytest.fixture
    def reopen(self, opener: Opener) -> Opener:
        """Open the same store again, or skip the test if it is not durable."""
        if not (self.durable or self.several_writers):
            pytest.skip("the store is not durable")
        return opener

    @pytest.fixture
    def rival(self, store: OpStore, opener: Opener) -> OpStore:
        """A second writer on the log of `store`, or `store` itself if it takes just one."""
        return opener() if self.several_writers else store
