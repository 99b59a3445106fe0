"""How long work reports on itself."""

from collections.abc import Callable

# Called with the work done and the work in all.
Progress = Callable[[int, int], object]
