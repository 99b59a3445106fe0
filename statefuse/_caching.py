"""A `cached_property` that takes no lock.

Before Python 3.12 the standard one holds a lock that all instances share. A thread that reads a store
inside it then deadlocks with one that holds the store and wants the same property.
"""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Works a value out on first use. Two threads may both do so, and get the same one."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))
