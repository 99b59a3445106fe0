"""Timing on a machine whose speed drifts, and running a job in a process of its own."""

import multiprocessing
import re
import resource
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Time one call."""
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def medians(works: dict[str, Callable[[T], object]], inputs: Iterable[T]) -> dict[str, float]:
    """Return each work's median time. They take turns on each input, so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for each in inputs:
        for name, work in works.items():
            times[name].append(seconds(work, each))
    return {name: median(values) for name, values in times.items()}


def in_process(job: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """Run a job in a new process. Return its result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def _with_peak(job: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    result = job(*arguments)
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, `ru_maxrss` starts from the parent's.
        return result, int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) * 1024 / 1e6
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
