"""Putting memory into words, alike for terminals, reports and prompts. No I/O."""
