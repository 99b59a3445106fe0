import sys

import pytest

from statefuse import UsageError
from statefuse._extras import require


@pytest.mark.parametrize(
    ("extra", "minor", "remedy"),
    [
        ("langgraph", 10, "Python 3.11"),
        ("langmem", 10, "Python 3.11"),
        ("langmem", 11, "pip install"),
        ("mcp", 10, "pip install"),
    ],
)
def test_a_missing_extra_names_the_remedy_that_works_on_this_python(extra, minor, remedy, monkeypatch):
    with pytest.raises(UsageError, match=remedy), monkeypatch.context() as patch:
        patch.setitem(sys.modules, "absent", None)
        patch.setattr(sys, "version_info", (3, minor, 0))
        require("absent", extra)
