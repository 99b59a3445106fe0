"""A step of an agent: tagged before it starts, and perhaps rolled back if it raises."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any, TypeVar, cast

from statefuse.errors import ValidationError
from statefuse.session import Tag

F = TypeVar("F", bound=Callable[..., Any])


class Step:
    """What `Memory.step` returns. It is a decorator, and gives its tag to a `with` or an `async with`."""

    def __init__(
        self, name: str | None, begin: Callable[[str | None], Tag], undo: Callable[[Tag, str], object] | None
    ) -> None:
        self._name = name
        self._begin = begin
        self._undo = undo
        self._tags: list[Tag] = []

    def __enter__(self) -> Tag:
        self._tags.append(self._begin(self._name))
        return self._tags[-1]

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        tag = self._tags.pop()
        # The error's own text stays out, as the reason is stored and sent to peers.
        if self._undo and kind and kind is not GeneratorExit:
            self._undo(tag, f"the step {tag.name} raised {kind.__name__}")

    async def __aenter__(self) -> Tag:
        import asyncio

        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.__exit__, kind)

    def __call__(self, function: F) -> F:
        """Make each call of a function a step, by default under the function's name."""
        if not callable(function) or isgeneratorfunction(function) or isasyncgenfunction(function):
            raise ValidationError(
                "step", "decorates a plain or an async function; in a generator, use `with`"
            )
        step = partial(Step, self._name or getattr(function, "__name__", None), self._begin, self._undo)

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with step():
                return function(*args, **kwargs)

        @wraps(function)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            async with step():
                return await function(*args, **kwargs)

        return cast(F, awaited if iscoroutinefunction(function) else call)
