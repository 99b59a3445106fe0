"""The pure fold: ops in, answers and conflicts out. No I/O."""
