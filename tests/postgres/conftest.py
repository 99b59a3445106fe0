from tests.services import postgres_url  # noqa: F401
