"""What callers pass in, checked: JSON values, names, times and their limits. No I/O."""

from statefuse.values._json import (
    canonical,
    clean_mapping,
    clean_optional_text,
    clean_text,
    clean_value,
    to_json,
)
from statefuse.values._limits import MAX_BATCH_BYTES, MAX_BATCH_OPS, MAX_DEPTH, MAX_NAME_BYTES, MAX_OP_BYTES
from statefuse.values._names import check_name, clean_name, optional_name
from statefuse.values._progress import Progress
from statefuse.values._quoting import glimpse
from statefuse.values._schemas import Schema, read_as
from statefuse.values._times import (
    EARLIEST,
    LATEST,
    Duration,
    Time,
    ValidityInterval,
    check_interval,
    duration_micros,
    parse_iso,
    to_datetime,
    to_micros,
    to_optional_datetime,
    to_optional_micros,
)

__all__ = [
    "EARLIEST",
    "LATEST",
    "MAX_BATCH_BYTES",
    "MAX_BATCH_OPS",
    "MAX_DEPTH",
    "MAX_NAME_BYTES",
    "MAX_OP_BYTES",
    "Duration",
    "Progress",
    "Schema",
    "Time",
    "ValidityInterval",
    "canonical",
    "check_interval",
    "check_name",
    "clean_mapping",
    "clean_name",
    "clean_optional_text",
    "clean_text",
    "clean_value",
    "duration_micros",
    "glimpse",
    "optional_name",
    "parse_iso",
    "read_as",
    "to_datetime",
    "to_json",
    "to_micros",
    "to_optional_datetime",
    "to_optional_micros",
]
