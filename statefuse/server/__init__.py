"""The HTTP server: sync, a JSON API and an event tail."""
