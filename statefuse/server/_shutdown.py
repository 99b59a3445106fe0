"""Ending a server in good order when its process is told to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import current_thread, main_thread


@contextmanager
def on_stop_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Have Ctrl-C and SIGTERM call a function. Only the main thread can, so in others it does nothing."""
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield
