"""Ops: values, records, their encoding, ids and the clock. No I/O."""
