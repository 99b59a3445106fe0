"""Waiting for what other threads do."""

import threading
import time

DEADLINE = 60
SEAT = "n", "seat", "side"


def until(condition):
    """Return the first true result of `condition`."""
    end = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.005)
    return result


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("statefuse-")}


def keys(changes):
    return [tuple(key) for change in changes for key in change.keys]
