"""Recording the calls of model clients. No SDK is imported: each is known by the client that is handed in."""
