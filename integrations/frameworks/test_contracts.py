"""Our contract suites, Haystack's test kit, and the same calls on the frameworks' own stores."""

import asyncio

import pytest
from agents import Session, SQLiteSession
from autogen_core import FunctionCall, models
from haystack import dataclasses as hay
from haystack.document_stores.errors import DuplicateDocumentError
from haystack.document_stores.types import DuplicatePolicy
from haystack.testing.document_store import DocumentStoreBaseTests
from llama_index.core.llms import ChatMessage, DocumentBlock
from llama_index.core.memory import Memory as ChatMemory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from semantic_kernel import contents

from statefuse import Memory
from statefuse.conversations import Message, Part
from statefuse.integrations import autogen, dspy, haystack, llama_index, openai_agents, semantic_kernel
from statefuse.testing import ChatHistoryContract, KeyedMemoryContract


class TestOpenAiAgents(ChatHistoryContract):
    open = openai_agents.StateFuseSession

    def samples(self):
        return [
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x"},
            {"type": "web_search_call", "id": "w", "status": "completed"},
            {"role": "developer", "content": [{"type": "input_file", "file_id": "f"}]},
        ]

    def test_it_answers_as_the_sdks_own_session_does(self):
        async def answers(session):
            found = [await session.pop_item()]
            await session.add_items([{"role": "user", "content": str(n)} for n in range(4)] + self.samples())
            found += [await session.get_items(limit) for limit in (None, 1, 99)]
            found += [await session.pop_item(), await session.get_items()]
            await session.clear_session()
            return [*found, await session.get_items()]

        ours = self.open(Memory(), "t")
        assert isinstance(ours, Session)
        assert asyncio.run(answers(ours)) == asyncio.run(answers(SQLiteSession("t")))


class TestAutoGen(ChatHistoryContract):
    open = autogen.StateFuseChatContext

    def samples(self):
        return [
            models.AssistantMessage(content=[FunctionCall("1", "{not json", "f")], thought="Hm.", source="a")
        ]

    def test_a_saved_state_comes_back(self):
        (context := self.open(Memory(), "t")).append(self.samples())
        state = asyncio.run(context.save_state())
        asyncio.run(context.clear())
        assert asyncio.run(context.get_messages()) == []
        asyncio.run(context.load_state(state))
        assert asyncio.run(context.get_messages()) == self.samples()


class TestLlamaIndex(ChatHistoryContract):
    open = llama_index.StateFuseChatHistory

    def samples(self):
        return [
            ChatMessage(
                role="model",
                blocks=[{"block_type": "thinking", "content": "Hm."}],
                additional_kwargs={"a": 1},
            )
        ]

    def test_a_file_is_stored_by_its_content_and_a_peers_path_is_not_opened(self, tmp_path):
        (path := tmp_path / "note.txt").write_text("A note.")
        message = ChatMessage(blocks=[DocumentBlock(path=path)])
        (history := self.open(Memory(), "t")).append([message])
        history.conversation.append(
            [Message("user", [Part.text("See")], None, "llama_index", message.model_dump(mode="json"))]
        )
        path.unlink()
        ours, theirs = history.read()
        assert (ours.blocks[0].resolve_document().read(), theirs) == (b"A note.", ChatMessage("See"))

    def test_it_answers_as_llama_indexs_own_store_does(self):
        async def answers(store):
            chat = ChatMemory.from_defaults(
                "t", token_limit=10, token_flush_size=2, tokenizer_fn=str.split, chat_store=store
            )
            for n in range(12):
                await chat.aput(ChatMessage(f"message {n}", role="assistant" if n % 2 else "user"))
            store, found = chat.sql_store, [await chat.aget(), await chat.aget_all(MessageStatus.ARCHIVED)]
            found += [await store.get_messages("t", None, 2, 3), await store.get_keys()]
            found += [await store.delete_oldest_messages("t", 1), await chat.aget(), await chat.aget_all()]
            await chat.areset(MessageStatus.ARCHIVED)
            found += [await chat.aget_all(), await store.count_messages("t")]
            await chat.aset([ChatMessage("anew")])
            return [*found, await chat.aget()]

        ours = asyncio.run(answers(llama_index.StateFuseChatStore(Memory())))
        assert ours[1] and ours == asyncio.run(answers(None))


class TestHaystack(ChatHistoryContract):
    open = haystack.StateFuseChatHistory

    def samples(self):
        result = hay.ChatMessage.from_tool([hay.TextContent("1")], hay.ToolCall("f", {"a": 1}), error=True)
        return [hay.ChatMessage.from_assistant("Hi.", meta={"a": 1}, name="n", reasoning="Hm."), result]


class TestSemanticKernel(ChatHistoryContract):
    open = semantic_kernel.StateFuseAgentThread

    def samples(self):
        items = [
            contents.ImageContent(uri="https://example.org/a.png"),
            contents.FileReferenceContent(file_id="f"),
        ]
        return [contents.ChatMessageContent(role="user", items=items, name="n", metadata={"a": 1})]

    def test_deleting_erases(self):
        asyncio.run((thread := self.open(Memory(), "t")).on_new_message("Hello."))
        assert len(thread) == 1
        asyncio.run(thread.delete())
        assert thread.conversation.stream.history() == []


class TestDspy(ChatHistoryContract):
    open, carries_tools, carries_images = dspy.StateFuseHistory, False, False

    def samples(self):
        return [{"role": "assistant", "fields": {"answer": [1, 2], "reasoning": "Hm."}}]


class TestHaystacksKit(DocumentStoreBaseTests):
    @pytest.fixture
    def document_store(self):
        return haystack.StateFuseDocumentStore(Memory())

    def test_write_documents(self, document_store):
        first, second = hay.Document(content="one"), hay.Document(blob=hay.ByteStream(b"\0"), score=0.5)
        assert document_store.write_documents([first]) == 1
        with pytest.raises(DuplicateDocumentError):
            document_store.write_documents([second, first])
        assert document_store.write_documents([second]) == 1
        assert document_store.filter_documents() == [first, second]


class TestHaystacksDocuments(KeyedMemoryContract):
    open = haystack.StateFuseDocumentStore

    def put(self, store, key, text):
        store.write_documents([hay.Document(id=key, content=text)], DuplicatePolicy.OVERWRITE)

    def get(self, store, key):
        found = store.filter_documents({"field": "id", "operator": "==", "value": key})
        return found[0].content if found else None

    def delete(self, store, key):
        store.delete_documents([key])
