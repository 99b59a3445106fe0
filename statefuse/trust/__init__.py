"""Trust: signing keys, what each key or token may do, and encryption."""
