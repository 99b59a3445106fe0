"""A server's log as JSON lines."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone

import msgspec


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, timezone.utc),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        for name in "message", "error":  # A path may hold bytes that are not text.
            if not line.get(name, "").isascii():
                line[name] = line[name].encode(errors="backslashreplace").decode()
        return msgspec.json.encode(line).decode()


@contextmanager
def json_logs() -> Iterator[None]:
    """Write the log to standard error as one object a line, with a line for each request."""
    logger, handler = logging.getLogger("statefuse"), logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    handlers, level = logger.handlers, logger.level
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers = handlers
        logger.setLevel(level)
