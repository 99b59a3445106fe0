"""One format for conversations, which every framework's adapter reads and writes, kept as run streams."""

from statefuse.conversations._conversation import AGENT as AGENT
from statefuse.conversations._conversation import NAMESPACE as NAMESPACE
from statefuse.conversations._conversation import TRUNCATION as TRUNCATION
from statefuse.conversations._conversation import Conversation
from statefuse.conversations._messages import Message, Part

__all__ = ["Conversation", "Message", "Part"]
