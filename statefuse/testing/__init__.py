"""Contract suites for other people's stores."""

try:
    import pytest
except ImportError as error:
    raise ImportError("statefuse.testing needs pytest: pip install 'statefuse[testing]'") from error

# Without this, a failing check in an installed package would not show its values.
pytest.register_assert_rewrite(
    "statefuse.testing._reading", "statefuse.testing._writing", "statefuse.testing._replica"
)

from statefuse.testing._contract import OpStoreContract  # noqa: E402

__all__ = ["OpStoreContract"]
