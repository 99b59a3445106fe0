"""The past of a log: tags, diffs, branches and rollback."""
