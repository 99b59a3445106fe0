"""The Model Context Protocol: the tools, and serving them over stdio and HTTP."""
