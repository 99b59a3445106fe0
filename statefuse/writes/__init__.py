"""Turning calls into ops, and committing them."""
