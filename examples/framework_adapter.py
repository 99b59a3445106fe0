"""A template for a framework's adapter. This framework has chat-completion dicts, and notes by key."""

import json

from statefuse import Memory
from statefuse.conversations import Message, Part
from statefuse.integrations import ChatHistory, Delete, KeyedMemory, Put


class Chat(ChatHistory):
    """The framework's chat history. `read`, `append` and `replace` come from the base."""

    framework = "chat_completions"

    def dump(self, item):
        return item  # All of it, as JSON.

    def load(self, native):
        return {**native}

    def to_common(self, item):
        if item["role"] == "tool":
            return Message("tool", [Part.result(item["tool_call_id"], item["content"])])
        content = item.get("content") or []
        parts = (
            [Part.text(content)]
            if isinstance(content, str)
            else [Part(each["type"], each.get("text")) for each in content]
        )
        for call in item.get("tool_calls") or ():
            parts.append(Part.call(call["id"], call["function"]["name"], call["function"]["arguments"]))
        return Message(item["role"], parts)

    def from_common(self, message):
        if message.results:
            return [
                {"role": "tool", "tool_call_id": each.id, "content": each.response}
                for each in message.results
            ]
        item = {
            "role": message.role,
            "content": message.text,
        }  # The base reports the attachments that this drops.
        for each in message.calls:
            function = {"name": each.name, "arguments": json.dumps(each.arguments)}
            item.setdefault("tool_calls", []).append(
                {"id": each.id, "type": "function", "function": function}
            )
        return [item]


class Notes:
    """The framework's key-value memory."""

    def __init__(self, memory, **options):
        self._keys = KeyedMemory(memory, **options)

    def set(self, key, value):
        self._keys.write([Put("notes", KeyedMemory.name_for(key), value)])

    def get(self, key):
        held = self._keys.read("notes", KeyedMemory.name_for(key))
        return held and held.value  # In a dispute, a mark with every candidate.

    def delete(self, key):
        self._keys.write([Delete("notes", KeyedMemory.name_for(key))])


if __name__ == "__main__":
    memory = Memory()
    Chat(memory, "trip").append([{"role": "user", "content": "An aisle seat, please."}])
    Notes(memory).set("seat", "aisle")
    print(Chat(memory, "trip").read(), Notes(memory).get("seat"))
