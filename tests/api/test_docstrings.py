"""All that is public says what it is for, and what each of its arguments is."""

import inspect
import re
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import get_origin

import pytest

from statefuse import Memory

API_PAGE = (Path(__file__).parents[2] / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
MODULES = re.findall(r"^\| `(statefuse[\w.]*)`", API_PAGE, re.MULTILINE)
SHARED = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^ *- (.*?):", Memory.__doc__, re.MULTILINE))))
# Callers are given these, and never make one.
HANDED_OUT = {
    "AsyncState",
    "BackgroundProjection",
    "BackgroundSync",
    "ProposedClaim",
    "State",
    "Stream",
    "Subscription",
}
REFERS_TO_ANOTHER = re.compile(r"^As `|(arguments|options) are (those of|as for) ")


def documented(module):
    """Yield each public function, class and method: its name, its docstring and its parameters."""
    for name in module.__all__:
        item = getattr(module, name)
        if inspect.isfunction(item):
            yield name, item.__doc__, parameters(item)
        elif inspect.isclass(item) and not get_origin(item):  # Python 3.10 takes an alias for a class.
            is_made = name not in HANDED_OUT and not issubclass(item, Enum | Exception)
            yield name, item.__doc__, parameters(item.__init__) if is_made else []
            for each, member in inspect.getmembers(item, is_ours):
                if not each.startswith("_"):  # An override may leave things to its base class's docstring.
                    docstrings = (getattr(base, each).__doc__ for base in item.__mro__ if each in vars(base))
                    yield f"{name}.{each}", "\n".join(filter(None, docstrings)), parameters(member)


def is_ours(member):
    function = member.fget if isinstance(member, property) else member
    return inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith("statefuse")


def parameters(function):
    is_python = inspect.isfunction(function) or inspect.ismethod(function)
    return [name for name in inspect.signature(function).parameters if name != "self"] if is_python else []


def explained(docstring):
    listed = re.findall(r"^ +(\w+(?:, \w+)*):", docstring, re.MULTILINE)
    return {*", ".join(listed).split(", "), *re.findall(r"`(\w+)`", docstring), *SHARED}


# The contract suites' methods are tests and fixtures.
@pytest.mark.parametrize("name", [name for name in MODULES if name != "statefuse.testing"])
def test_every_public_call_has_a_docstring_that_explains_its_arguments(name):
    found = list(documented(import_module(name)))
    assert found
    assert [call for call, docstring, _ in found if not docstring] == []

    unexplained = {
        call: missing
        for call, docstring, names in found
        if not REFERS_TO_ANOTHER.search(" ".join(docstring.split()))
        and (missing := sorted(set(names) - explained(docstring)))
    }
    assert not unexplained, str(unexplained)
