"""The packages that only the server needs."""

from importlib import import_module

from statefuse.errors import UsageError


def require_extra() -> None:
    """Raise `UsageError` unless FastAPI and uvicorn can be imported."""
    try:
        for name in "fastapi", "uvicorn":
            import_module(name)
    except ImportError as error:
        raise UsageError(
            "the server needs FastAPI and uvicorn; in a checkout, run: pip install '.[server]'"
        ) from error
