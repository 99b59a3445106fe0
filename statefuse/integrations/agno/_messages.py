"""`StateFuseMessages`: moving messages between an Agno session and a conversation."""

import json
from time import time
from typing import Any
from uuid import uuid4

from statefuse._extras import needing
from statefuse.conversations import Message, Part
from statefuse.errors import ValidationError
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations.agno._events import without_paths
from statefuse.integrations.agno._rows import as_json

with needing("agno"):
    from agno.db.base import SessionType
    from agno.models.message import Message as AgnoMessage
    from agno.run.agent import RunOutput
    from agno.run.base import RunStatus
    from agno.session import AgentSession

_MEDIA = {"image": "images", "audio": "audio", "video": "videos", "document": "files"}


class StateFuseMessages(ChatHistory[Any]):
    """A conversation as Agno's messages. The arguments are those of `Conversation`.

    `load_into` and `save_from` go by the ids of messages, so calling either again adds nothing. They take
    an agent with a `db`, which need not be a `StateFuseDb`, and by default use the agent's own session.
    """

    framework = "agno"

    def load_into(self, agent: Any, session_id: str | None = None) -> None:
        """Add the messages that an agent's session lacks to it, as one run."""
        session = _session_of(agent, session_id)
        known = {each.id for each in session.get_messages()}
        if new := [each for each in self.read() if each.id not in known]:
            owner = {"session_id": session.session_id, "user_id": session.user_id}
            run = RunOutput(
                run_id=str(uuid4()), agent_id=agent.id, messages=new, status=RunStatus.completed, **owner
            )
            agent.db.upsert_session(session)
            agent.db.upsert_run(run, **owner)

    def save_from(self, agent: Any, session_id: str | None = None) -> None:
        """Add the messages of an agent's session that the conversation lacks, less its instructions."""
        messages = _session_of(agent, session_id).get_messages(skip_roles=["system", "developer"])

        def with_new(items: list[Any]) -> list[Any]:
            known = {each.id for each in items}
            return items + [each for each in messages if each.id not in known]

        self.edit(with_new)

    def dump(self, item: Any) -> Any:
        return as_json(item.to_dict(), "message")

    def load(self, native: Any) -> Any:
        return AgnoMessage.from_dict(without_paths(native))

    def to_common(self, item: Any) -> Message:
        said, native = item.get_content_string(), self.dump(item)
        parts = [Part("reasoning", item.reasoning_content)] if item.reasoning_content else []
        parts += [
            Part.result(item.tool_call_id, said, item.tool_call_error)
            if item.role == "tool"
            else Part.text(said)
        ]
        for call in item.tool_calls or ():
            function = call.get("function") or {}
            parts.append(Part.call(call.get("id"), function.get("name", ""), function.get("arguments")))
        for kind, field in _MEDIA.items():
            for each in native.get(field, ()):
                parts.append(
                    Part.attachment(
                        each.get("mime_type") or kind, url=each.get("url"), base64=each.get("content")
                    )
                )
        return Message("system" if item.role == "developer" else item.role, parts, item.name)

    def from_common(self, message: Message) -> list[Any]:
        native: dict[str, Any] = {
            "id": message.id or str(uuid4()),
            "role": message.role,
            "content": message.text or None,
            "created_at": 0,
        }
        for each in message.results:
            native |= {
                "content": each.response,
                "tool_call_id": each.id,
                "tool_name": each.name,
                "tool_call_error": each.is_error,
            }
        for each in message.calls:
            function = {"name": each.name, "arguments": json.dumps(each.arguments)}
            native.setdefault("tool_calls", []).append(
                {"id": each.id, "type": "function", "function": function}
            )
        for at, each in enumerate(message.attachments):
            source = {"url": each.uri} if each.uri else {"content": each.content}
            media = {"id": f"{message.id}-{at}", "mime_type": each.mime_type, **source}
            native.setdefault(_MEDIA.get(each.modality or "", "files"), []).append(media)
        return [AgnoMessage.from_dict(native)]


def _session_of(agent: Any, session_id: str | None) -> Any:
    if agent.db is None or not (name := session_id or agent.session_id):
        raise ValidationError("agent", "needs a db, and a session_id unless one is given")
    agent.set_id()
    found = agent.db.get_session(name, SessionType.AGENT)
    return found or AgentSession(
        name, agent_id=agent.id, user_id=agent.user_id, session_data={}, created_at=int(time())
    )
