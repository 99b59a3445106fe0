"""Sync: the protocol, its two ends, and how they find what differs."""
