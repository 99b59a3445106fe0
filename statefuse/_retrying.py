"""The one back-off, for all that is tried again."""

from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenacity import RetryCallState, Retrying

_FIRST_PAUSE = 0.1


def retrying(
    stop: Event,
    longest: float,
    *,
    on: type[Exception] = Exception,
    retries: float = float("inf"),
    at_least: Callable[[], float] = float,
) -> "Retrying":
    """Return what calls a function until it raises no `on`, with pauses that double up to `longest` seconds.

    The last error is raised once `stop` is set or the retries are spent. `at_least` gives the shortest pause.
    """
    import tenacity  # `import statefuse` must stay fast.

    half = tenacity.wait_exponential(_FIRST_PAUSE, longest / 2)
    jitter = tenacity.wait_random_exponential(_FIRST_PAUSE, longest / 2)

    def pause(state: "RetryCallState") -> float:
        return min(longest, max(at_least(), half(state) + jitter(state)))

    return tenacity.Retrying(
        sleep=stop.wait,  # type: ignore[arg-type]
        stop=lambda state: stop.is_set() or state.attempt_number > retries,
        wait=pause,
        retry=tenacity.retry_if_exception_type(on),
        reraise=True,
    )
