"""Looking after a store: erasure, compaction, verification, repair and backup."""
