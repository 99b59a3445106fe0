"""The size limits of format 1. They hold for local writes and for peers alike."""

MAX_OP_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 64
MAX_NAME_BYTES = 800
MAX_BATCH_OPS = 100_000
MAX_BATCH_BYTES = 64 * 1024 * 1024
