"""The browser console: static files, and the calls that they make. Those calls are not a public API."""
