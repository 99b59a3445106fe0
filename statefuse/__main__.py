"""`python -m statefuse`."""

from statefuse.cli import main

main()
