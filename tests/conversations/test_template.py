"""The guide's template passes both contracts."""

from examples.framework_adapter import Chat, Notes
from statefuse.testing import ChatHistoryContract, KeyedMemoryContract


class TestChat(ChatHistoryContract):
    open, carries_images = Chat, False

    def samples(self):
        return [{"role": "assistant", "content": None, "refusal": "No.", "annotations": []}]


class TestNotes(KeyedMemoryContract):
    open = Notes
    put, get, delete = map(staticmethod, (Notes.set, Notes.get, Notes.delete))
