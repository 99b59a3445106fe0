"""`Entities`: objects kept with a claim for each field, so that edits to different fields merge."""

import re
from dataclasses import is_dataclass
from typing import Any, Generic, TypeVar

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize import AnswerStatus
from statefuse.memory import Memory
from statefuse.ops import clean_topic
from statefuse.session import Point, session_of
from statefuse.values import Schema, canonical, clean_name, to_json

__all__ = ["Entities"]

T = TypeVar("T")

_REFERENCE = re.compile(r'"#/\$defs/([^"]+)"')


class Entities(Generic[T]):
    """The objects of a class in a namespace. An object's name is the subject, and its fields are predicates.

    Args:
        model: A Pydantic model, a dataclass or a msgspec `Struct`.

    Raises:
        ValidationError: `model` is none of those, or has a field with no JSON form.
    """

    def __init__(self, memory: Memory, namespace: str, model: type[T]) -> None:
        self._session = session_of(memory)
        self._memory, self._namespace, self._model = memory, clean_name(namespace, "namespace"), model
        self._is_pydantic = hasattr(model, "model_json_schema")
        self._schemas = _field_schemas(model)

    def declare(self) -> None:
        """Declare each field's schema for all writers and peers, keeping how its values compare.

        A field whose type is past what a schema may be, such as a tree, is checked only by `get`.
        """
        rules = {rule.predicate: rule for rule in self._memory.rules(self._namespace)}
        with self._memory.batch():
            for field, schema in self._schemas.items():
                try:
                    Schema(schema).compile()
                except ValidationError:
                    continue
                compare = rules[field].compare if field in rules else None
                self._memory.declare_predicate(self._namespace, field, compare=compare, schema=schema)

    def put(self, subject: str, entity: T, **details: Any) -> list[str]:
        """Write the fields of `entity` that differ from what is held, all or none. Return their names.

        Args:
            details: For each claim, as for `Memory.update_claim`, such as `evidence_ids` or `labels`.

        Raises:
            ConflictError: A field is in dispute. Resolve that first.
            ValidationError: A field breaks its schema or would not read back, or a guard refuses it.
        """
        if not isinstance(entity, self._model):
            raise ValidationError("entity", f"must be a {self._model.__name__}, not {type(entity).__name__}")
        values, changed = to_json(entity, "entity"), []
        if self._is_pydantic:
            if lost := sorted(values.keys() - self._schemas.keys()):
                raise ValidationError(lost[0], "is not a field that the model reads, so it would be lost")
            values = _faithful(entity, values, "entity")
        with self._memory.batch():
            for field in self._schemas:
                answer = self._memory.get(self._namespace, subject, field)
                held = [] if answer.status is AnswerStatus.UNKNOWN else [answer.value]
                if canonical(held) == canonical([values[field]] if field in values else []):
                    continue
                changed.append(field)
                if field in values:
                    replaces = [claim.claim_id for claim in answer.claims]
                    key = self._namespace, subject, field
                    self._memory.update_claim(*key, values[field], replaces=replaces, **details)
                else:  # The class leaves out defaults.
                    for claim in answer.claims:
                        self._memory.retract_claim(claim.claim_id)
        return changed

    def get(self, subject: str, *, as_of: Point | None = None) -> T | None:
        """Read an object, now or at an earlier point. Return None if none of its fields is known.

        Raises:
            ConflictError: A field, which the message names, is in dispute.
            ValidationError: The fields do not make an object of the class.
        """
        name = clean_name(subject, "subject")
        with self._session.view(as_of, self._namespace, name, pending=True) as view:
            answers = {f: view.get(clean_topic(self._namespace, name, f)) for f in self._schemas}
        values = {
            f: answer.value for f, answer in answers.items() if answer.status is not AnswerStatus.UNKNOWN
        }
        if not values:
            return None
        model: Any = self._model
        text = msgspec.json.encode(values)
        try:
            entity: T = (
                model.model_validate_json(text)
                if self._is_pydantic
                else msgspec.json.decode(text, type=model)
            )
        except (ValueError, msgspec.ValidationError) as error:
            raise ValidationError("subject", f"{name} is not a valid {model.__name__}: {error}") from error
        return entity


def _faithful(given: Any, dumped: Any, field: str) -> Any:
    """Mend Pydantic's JSON, which has a set in this process's hash order and a secret as asterisks."""
    if hasattr(given, "get_secret_value") and dumped == "*" * 10:
        raise ValidationError(field, "is a secret, which would be stored as asterisks; exclude the field")
    if fields := getattr(type(given), "model_fields", None):
        given = {each.serialization_alias or name: getattr(given, name) for name, each in fields.items()}
    match given, dumped:
        case set() | frozenset(), list():
            return sorted(dumped, key=msgspec.json.encode)
        case dict(), dict():
            return {name: _faithful(given.get(name), each, name) for name, each in dumped.items()}
        case list() | tuple(), list() if len(given) == len(dumped):
            return [_faithful(one, each, field) for one, each in zip(given, dumped, strict=True)]
    return dumped


def _field_schemas(model: Any) -> dict[str, dict[str, Any]]:
    """Return a schema for each field that stands alone, with the definitions that it needs."""
    try:
        if hasattr(model, "model_json_schema"):
            whole = model.model_json_schema()
        elif isinstance(model, type) and (is_dataclass(model) or issubclass(model, msgspec.Struct)):
            whole = msgspec.json.schema(model)
        else:
            raise TypeError("it is not a Pydantic model, a dataclass or a msgspec Struct")
    except (TypeError, RuntimeError) as error:
        raise ValidationError("model", f"cannot be kept as fields: {error}") from None
    definitions = whole.get("$defs", {})
    fields = (definitions[whole["$ref"].rpartition("/")[2]] if "$ref" in whole else whole).get("properties")
    if not fields:
        raise ValidationError("model", "has no named fields")

    def standalone(schema: dict[str, Any]) -> dict[str, Any]:
        needed: dict[str, Any] = {}
        while new := set(_REFERENCE.findall(msgspec.json.encode([schema, needed]).decode())) - needed.keys():
            needed |= {name: definitions.get(name, {}) for name in sorted(new)}
        return schema | {"$defs": needed} if needed else schema

    return {field: _lenient(standalone(schema)) for field, schema in fields.items()}


def _lenient(schema: Any) -> Any:
    """Drop what the class's own values would break, or no schema may have: zoned times, and look-around."""
    if isinstance(schema, list):
        return list(map(_lenient, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        word: _lenient(each)
        for word, each in schema.items()
        if not (word == "format" and each in ("date-time", "time", "duration"))
        and not (word == "pattern" and isinstance(each, str) and re.search(r"\(\?<?[=!]", each))
    }
