"""Contract suites for other people's stores and adapters."""

try:
    import pytest
except ImportError as error:
    raise ImportError(
        "statefuse.testing needs pytest: in a checkout, run: pip install '.[testing]'"
    ) from error

# Without this, a failing check in an installed package would not show its values.
pytest.register_assert_rewrite(
    *(
        f"{__name__}._{name}"
        for name in ("reading", "writing", "replica", "index_items", "index_projection", "chat", "keyed")
    )
)

from statefuse.testing._chat import ChatHistoryContract  # noqa: E402
from statefuse.testing._contract import AdapterContract, OpStoreContract  # noqa: E402
from statefuse.testing._keyed import KeyedMemoryContract  # noqa: E402

__all__ = ["AdapterContract", "ChatHistoryContract", "KeyedMemoryContract", "OpStoreContract"]
