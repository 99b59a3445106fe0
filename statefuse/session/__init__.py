"""Who acts on a replica, and the only ways in for a feature: a read view and a transaction."""

from statefuse.session._points import Point, Tag, drop_tag, position_of, set_tag, tags_of
from statefuse.session._read_view import ReadView
from statefuse.session._session import Session, SessionHolder, restricted, session_of, whole_log, with_session

__all__ = [
    "Point",
    "ReadView",
    "Session",
    "SessionHolder",
    "Tag",
    "drop_tag",
    "position_of",
    "restricted",
    "session_of",
    "set_tag",
    "tags_of",
    "whole_log",
    "with_session",
]
