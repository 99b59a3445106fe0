"""Reading a store through the fold: cached answers, the conflict index and pinned views."""
