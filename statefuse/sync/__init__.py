"""Sync: the protocol, its two ends, and how they find what differs."""

from statefuse.sync._access import RIGHTS, Access
from statefuse.sync._bundle_file import OPENING
from statefuse.sync._bundles import (
    Bundle,
    Check,
    apply_bundles,
    bookmark_of,
    create_bundle,
    opened,
    write_bundle,
)
from statefuse.sync._channel import Channel
from statefuse.sync._filtering import visible
from statefuse.sync._http import HttpTransport, Remote, is_url
from statefuse.sync._messages import Cursor, Granted, Rights
from statefuse.sync._receiver import Bookmark, Pull, Transfer, bookmark_key
from statefuse.sync._remote_sink import RemoteSink
from statefuse.sync._sender import respond
from statefuse.sync._serving import serve_frame
from statefuse.sync._sink import Sink
from statefuse.sync._store_sink import StoreSink
from statefuse.sync._veil import Veil

__all__ = [
    "OPENING",
    "RIGHTS",
    "Access",
    "Bookmark",
    "Bundle",
    "Channel",
    "Check",
    "Cursor",
    "Granted",
    "HttpTransport",
    "Pull",
    "Remote",
    "RemoteSink",
    "Rights",
    "Sink",
    "StoreSink",
    "Transfer",
    "Veil",
    "apply_bundles",
    "bookmark_key",
    "bookmark_of",
    "create_bundle",
    "is_url",
    "opened",
    "respond",
    "serve_frame",
    "visible",
    "write_bundle",
]
