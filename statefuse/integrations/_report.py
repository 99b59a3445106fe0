"""What a run of a projection tells its caller."""

from typing import Literal

import msgspec

from statefuse.ops import ClaimKey

Action = Literal["list", "put", "delete", "purge"]


class ProjectionFailure(msgspec.Struct, frozen=True):
    """Something that the index did not do. The next run tries it again.

    Attributes:
        key: The item's key. It is None for `list` and `purge`, and where memory no longer has the key.
    """

    action: Action
    key: ClaimKey | None
    error: str


class ProjectionReport(msgspec.Struct, frozen=True):
    """What a run did to the index, in items.

    Attributes:
        created: Those that were missing.
        updated: Those whose text was out of date, or had drifted.
        deleted: Those that memory no longer has, and spare copies.
        warnings: Where credentials were withheld, and after an erasure where the system keeps deleted text.
    """

    created: int
    updated: int
    deleted: int
    unchanged: int
    failed: list[ProjectionFailure]
    warnings: list[str]
