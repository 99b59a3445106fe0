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
from statefuse.sync._cursor_cipher import CursorCipher
from statefuse.sync._exchange import Exchanger
from statefuse.sync._filtering import joined, names_in, visible
from statefuse.sync._folder import Folder, FolderFiles, folder_of
from statefuse.sync._folder_sync import FolderSync
from statefuse.sync._http import OPS_HEADER, HttpTransport, Remote, is_url
from statefuse.sync._messages import Cursor, Exchange, Granted, Message, from_frame, tag_of, to_frame
from statefuse.sync._news import PARCEL_BYTES, news_of
from statefuse.sync._receiver import Bookmark, Pull, Transfer, bookmark_key
from statefuse.sync._remote_sink import RemoteSink
from statefuse.sync._sender import respond
from statefuse.sync._served_exchange import ServedExchange, take_pushes
from statefuse.sync._serving import serve
from statefuse.sync._sink import Sink
from statefuse.sync._store_sink import StoreSink

__all__ = [
    "OPENING",
    "OPS_HEADER",
    "PARCEL_BYTES",
    "RIGHTS",
    "Access",
    "Bookmark",
    "Bundle",
    "Channel",
    "Check",
    "Cursor",
    "CursorCipher",
    "Exchange",
    "Exchanger",
    "Folder",
    "FolderFiles",
    "FolderSync",
    "Granted",
    "HttpTransport",
    "Message",
    "Pull",
    "Remote",
    "RemoteSink",
    "ServedExchange",
    "Sink",
    "StoreSink",
    "Transfer",
    "apply_bundles",
    "bookmark_key",
    "bookmark_of",
    "create_bundle",
    "folder_of",
    "from_frame",
    "is_url",
    "joined",
    "names_in",
    "news_of",
    "opened",
    "respond",
    "serve",
    "tag_of",
    "take_pushes",
    "to_frame",
    "visible",
    "write_bundle",
]
